/* A capture's deltas, in blocks that each stand alone, so that they can be handed over. */
#pragma once

#include "libcore/capture/rdmatop.h"
#include "libcore/counter/meter.h"
#include "libcore/util/bytes.h"

#define RT_LOG_MAX ((size_t)256 << 20)

struct rt_log_block;

/* All zeros is an empty one. */
struct rt_log {
	struct rt_log_block *first, *last;
	uint64_t blocks; /* ever made */
	size_t size;
};

/* What the log remembers of a port. Zero it when the port is new or renamed. */
struct rt_log_key {
	uint64_t block, number;
};

/* The meter's latest deltas. Returns how many it kept, -ENOSPC at the limit, or -ENOMEM. */
int rt_log_add(struct rt_log *log, struct rt_log_key *key, const struct rt_meter *meter,
	       uint64_t start_ns);
/* Moves the blocks to a log of their own. */
struct rt_log rt_log_take(struct rt_log *log);
uint64_t rt_log_replay(const struct rt_log *log, rdmatop_sample_fn fn, void *context);
void rt_log_free(struct rt_log *log);
