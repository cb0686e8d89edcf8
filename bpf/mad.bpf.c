// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A driver's process_mad() fetches a whole block of counters for each sysfs read of one. These
 * probes copy the block. Management datagrams are a wire format, so no BTF is needed.
 */
#include "bpf/kprobe.h"
#include "bpf/mad.h"

#define BLOCK_OFFSET 64
#define SUCCESS_AND_REPLY 3

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 namespace_dev, namespace_inode;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);   /* a reader's thread id */
	__type(value, __u32); /* that reader's index in `slots` */
} readers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct mad_slot);
} slots SEC(".maps");

static __always_inline struct mad_slot *own_slot(void)
{
	struct bpf_pidns_info self;
	__u32 *index;

	if (bpf_get_ns_current_pid_tgid(namespace_dev, namespace_inode, &self, sizeof(self)))
		return NULL;
	index = bpf_map_lookup_elem(&readers, &self.pid);
	return index ? bpf_map_lookup_elem(&slots, index) : NULL;
}

SEC("kprobe")
int mad_enter(struct pt_regs *regs)
{
	struct mad_slot *slot = own_slot();

	if (!slot)
		return 0;
	bpf_probe_read_kernel(&slot->request, sizeof(slot->request), (void *)ARG6(regs));
	slot->port = (__u32)PT_REGS_PARM3(regs);
	slot->out = ARG7(regs);
	slot->enter_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("kretprobe")
int mad_leave(struct pt_regs *regs)
{
	__u64 now = bpf_ktime_get_ns();
	struct mad_slot *slot = own_slot();

	if (!slot || !slot->out)
		return 0;
	if ((PT_REGS_RC(regs) & SUCCESS_AND_REPLY) == SUCCESS_AND_REPLY &&
	    !bpf_probe_read_kernel(slot->block, sizeof(slot->block),
				   (void *)(slot->out + BLOCK_OFFSET))) {
		slot->leave_ns = now;
		slot->sequence++;
	}
	slot->out = 0;
	return 0;
}
