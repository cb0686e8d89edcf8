/* The sampler's own state, and when one of its ticks is complete. */
#pragma once

#include "libcore/sample/port_set.h"

enum phase {
	START,
	ANNOUNCE,
	COLLECT,
	EMIT,
	CLOSE_TICK,
	ENDED
};

struct rt_sampler {
	struct rt_stream stream;
	struct rt_port_set port_set;
	enum phase phase;
	size_t cursor; /* the member that the phase has reached */
	uint64_t tick, wall_offset;
	uint64_t started, next_rescan, next_batch;
	uint64_t finish_by; /* 0 until the last tick has been ordered */
	size_t budget;	    /* back to back: bytes left of this member's turn, plus one */
	bool pressed;	    /* back to back: a ring was filling up, so there is no time to nap */
	struct rt_sampled_port *borrowed_from;
	size_t borrowed_bytes; /* the bytes of its ring that the last item points to */
	char old_name[RT_NAME_MAX];
	uint64_t nothing[RT_MAX_COUNTERS / 64];
};

static inline const struct rt_ring_sample *rt_sampled_port_head(struct rt_sampled_port *sampled)
{
	const void *record;

	return rt_spsc_peek(sampled->reader.ring, &record) > 0 ? record : NULL;
}

static inline uint64_t rt_tick_time(const struct rt_sampler *sampler, uint64_t tick)
{
	return sampler->port_set.schedule.origin + tick * sampler->port_set.schedule.interval;
}

static inline bool rt_back_to_back(const struct rt_sampler *sampler)
{
	return !sampler->port_set.schedule.interval && sampler->tick;
}

/* The member's record that the tick in hand should look at, or NULL. */
const struct rt_ring_sample *rt_tick_record(struct rt_sampler *sampler,
					    struct rt_sampled_port *sampled);
/* 0 when there is a tick to emit, 1 for a late baseline of the member at `cursor`, or -EAGAIN. */
int rt_tick_await(struct rt_sampler *sampler, uint64_t deadline);
/* Back to back there are no ticks to miss, so a port that is stuck is late now and again. */
bool rt_sampled_port_overdue(const struct rt_sampled_port *sampled);
bool rt_ticks_ended(const struct rt_sampler *sampler);
