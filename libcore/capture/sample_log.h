/*
 * A capture's deltas in memory, in blocks that can each be replayed without the others.
 *
 * The recording's codec does not serve here. It keeps raw readings, whose rates depend on all that
 * the meter has seen before, including the samples that have been drained. Deltas need no history,
 * so a replay shares no state with another, allocates nothing, and cannot fail.
 */
#pragma once

#include "libcore/capture/rdmatop.h"
#include "libcore/counter/meter.h"
#include "libcore/util/bytes.h"

#define RT_LOG_MAX ((size_t)256 << 20)

struct rt_log_block;

/* A zeroed log is empty. */
struct rt_log {
	struct rt_log_block *first, *last;
	uint64_t blocks; /* made so far, including those taken; so it identifies the last block */
	size_t size;
};

/* A port's number within a block. The caller zeroes this when the port is new or renamed. */
struct rt_log_key {
	uint64_t block, number;
};

/* Appends the meter's latest deltas. Returns their number, -ENOSPC at RT_LOG_MAX, or -ENOMEM. */
int rt_log_add(struct rt_log *log, struct rt_log_key *key, const struct rt_meter *meter,
	       uint64_t start_ns);
/* Moves all blocks to the log that is returned. The keys stay usable with `log`. */
struct rt_log rt_log_take(struct rt_log *log);
uint64_t rt_log_replay(const struct rt_log *log, rdmatop_sample_fn fn, void *context);
void rt_log_free(struct rt_log *log);
