// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A driver's process_mad() fetches a whole block of counters for each sysfs read of one. These
 * probes copy the block. Management datagrams are a wire format, so no BTF is needed.
 */
#include "bpf/kprobe.h"
#include "bpf/mad.h"

#define BLOCK_OFFSET 64
#define SUCCESS_AND_REPLY 3
#define RELEASE_BITS 10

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

struct release {
	__u64 command, at_ns;
};

/* The latest release of each of mlx5's commands, by a hash of its address. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << RELEASE_BITS);
	__type(key, __u32);
	__type(value, struct release);
} releases SEC(".maps");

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
	slot->answer_after_ns = 0;
	slot->enter_ns = bpf_ktime_get_ns();
	return 0;
}

/*
 * mlx5 releases a command twice: in the interrupt that brings the answer, and in the thread that
 * waited for it. The first time leaves out how long the thread took to wake.
 */
SEC("kprobe")
int command_release(struct pt_regs *regs)
{
	__u64 now = bpf_ktime_get_ns(), command = PT_REGS_PARM1(regs);
	__u32 key = (__u32)(command * 0x9e3779b97f4a7c15 >> (64 - RELEASE_BITS));
	struct release *latest = bpf_map_lookup_elem(&releases, &key), previous;
	struct mad_slot *slot = own_slot();

	if (!latest)
		return 0;
	previous = *latest;
	*latest = (struct release){ command, now };
	if (slot && slot->out && previous.command == command &&
	    previous.at_ns - slot->enter_ns <= 0xffffffff)
		slot->answer_after_ns = (__u32)(previous.at_ns - slot->enter_ns);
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
