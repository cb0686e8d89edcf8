// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writes numbered records when run by BPF_PROG_TEST_RUN. It is never attached. */
#include "bpf/kprobe.h"

#define LONGEST 1024

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 next, drops, flags;
__u32 least, spread, discard_every; /* a record has `least` bytes, plus up to `spread` words */
bool use_perf;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} perf_rings SEC(".maps");

static __u64 record[LONGEST / 8];

/* The first word is its number and length; the rest count up from that. */
SEC("tc")
int fill(struct __sk_buff *packet)
{
	__u64 length = least + ((next + 1) * 0x9e3779b97f4a7c15 >> 20) * 0xbf58476d1ce4e5b9 %
				       1000003 % (spread + 1) * 8;
	void *discarded = discard_every && next % discard_every == 0 ?
				  bpf_ringbuf_reserve(&ring, 16, 0) :
				  NULL;
	long err;

	if (discarded)
		bpf_ringbuf_discard(discarded, flags);
	if (length > LONGEST)
		return 0;
	for (unsigned i = 0; i < LONGEST / 8 && i < length / 8; i++)
		record[i] = (next << 16 | length) + i;
	err = use_perf ? bpf_perf_event_output(packet, &perf_rings, BPF_F_CURRENT_CPU, record,
					       length) :
			 bpf_ringbuf_output(&ring, record, length, flags);
	if (err)
		drops++;
	else
		next++;
	return 0;
}
