/*
 * The shared memory in which a job's processes count what they post. It outlives them, so a job
 * that is killed keeps its totals. It is a sparse memfd: a header, and blocks of slots that each
 * process takes as it needs them. The reader trusts none of it.
 */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "libcore/util/base.h"

#define RT_QP_STATS_VARIABLE "RDMATOP_VERBS"
#define RT_QP_STATS_MAGIC UINT64_C(0x3164726f62747472)
#define RT_QP_STATS_BLOCK ((size_t)64 << 10) /* a multiple of every page size */
#define RT_QP_STATS_BLOCKS 16384	     /* the first is the header */
#define RT_BLOCK_SLOTS 16
#define RT_SIZE_BUCKETS 124
#define RT_STATUSES 32
#define RT_NO_QPN UINT32_MAX

enum rt_verb {
	RT_VERB_SEND,
	RT_VERB_WRITE,
	RT_VERB_READ,
	RT_VERB_ATOMIC,
	RT_VERBS
};

struct rt_qp_stats_header {
	uint64_t magic;
	/* How many blocks were asked for, including the header's. It can exceed the maximum. */
	_Atomic uint64_t blocks;
	/* Objects that the shim had no room to follow, and long batches that failed part-way. */
	_Atomic uint64_t uncounted;
};

struct rt_posted {
	struct {
		_Atomic uint64_t messages, bytes;
	} verbs[RT_VERBS];
	_Atomic uint64_t sizes[RT_SIZE_BUCKETS];
};

/* A queue pair. With RT_NO_QPN, a device's completion errors that name no queue pair. */
struct rt_qp_slot {
	alignas(4096) _Atomic uint64_t created_ns; /* set last; 0 while the slot is free */
	_Atomic uint64_t destroyed_ns;
	uint32_t pid, qpn, type, port, mtu, peer_qpn, peer_lid;
	uint8_t peer_gid[16];
	char comm[16], device[64];
	uint32_t uncounted; /* the process uses the device, but the shim cannot count there */
	uint8_t on_efa;	    /* where libfabric may post and poll without libibverbs */
	uint8_t vendor_cq;  /* a completion queue came from a vendor's call, and is polled unseen */
	/* The thread that posts first has counters to itself, and needs no atomic additions. */
	alignas(64) struct rt_posted own;
	alignas(64) struct rt_posted shared;
	_Atomic uint32_t largest[RT_SIZE_BUCKETS];
	_Atomic uint64_t errors[RT_STATUSES];
};

static_assert(sizeof(struct rt_qp_slot) * RT_BLOCK_SLOTS == RT_QP_STATS_BLOCK,
	      "the layout is shared");

/* There are four buckets for each power of two. */
static inline unsigned rt_size_bucket(uint32_t size)
{
	unsigned shift = 29 - (unsigned)__builtin_clz(size | 4);

	return 4 * shift + (size >> shift);
}
