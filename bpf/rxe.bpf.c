// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counts the bytes that Soft-RoCE sends and receives, since its driver has no such counters. */
#include "bpf/rdma_types.h"
#include "bpf/rxe.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct rxe_dev {
	struct ib_device ib_dev;
} FROM_KERNEL;

struct rxe_pkt_info {
	struct rxe_dev *rxe;
	__u16 paylen;
} FROM_KERNEL;

struct sk_buff {
	char cb[48];
} FROM_KERNEL;

/* The key is a device's index. User space adds the devices that it reads. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, RXE_MAX_DEVICES);
	__type(key, __u32);
	__type(value, struct rxe_bytes);
} devices SEC(".maps");

static __always_inline void count(const struct rxe_pkt_info *packet, bool sent)
{
	__u32 index = BPF_CORE_READ(packet, rxe, ib_dev.index);
	struct rxe_bytes *bytes = bpf_map_lookup_elem(&devices, &index);

	if (bytes)
		__sync_fetch_and_add(sent ? &bytes->tx : &bytes->rx, BPF_CORE_READ(packet, paylen));
}

/* rxe_xmit_packet(qp, pkt, skb) */
SEC("kprobe")
int rxe_send(struct pt_regs *regs)
{
	count((void *)PT_REGS_PARM2(regs), true);
	return 0;
}

/* rxe_rcv(skb) */
SEC("kprobe")
int rxe_receive(struct pt_regs *regs)
{
	const struct sk_buff *skb = (void *)PT_REGS_PARM1(regs);

	count((const void *)skb->cb, false);
	return 0;
}
