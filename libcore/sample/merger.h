/* The merger runs on the consumer's thread, and makes one stream of the readers' rings. */
#pragma once

#include "libcore/sample/port_set.h"

#define RT_GRACE_NS (100 * RT_MS) /* a port is never late sooner than this */
#define RT_BATCH_NS (10 * RT_MS)  /* samples that come faster than this are collected together */

enum rt_merger_phase {
	RT_PHASE_START,
	RT_PHASE_ANNOUNCE, /* ports that have come, gone or been renamed */
	RT_PHASE_COLLECT,  /* wait for the tick's samples */
	RT_PHASE_EMIT,
	RT_PHASE_CLOSE_TICK,
	RT_PHASE_ENDED,
};

/* The consumer has asked for a tick of every counter, which has until `deadline`. */
struct rt_full_request {
	enum {
		RT_REQUEST_NONE,
		RT_REQUEST_SAMPLE,
		RT_REQUEST_FINISH,
	} type;
	uint64_t tick, deadline;
};

struct rt_sampler {
	struct rt_stream stream;
	struct rt_port_set port_set;
	const struct rt_merge_ops *ops;
	enum rt_merger_phase phase;
	size_t cursor; /* the port that the phase has reached */
	uint64_t tick, wall_offset;
	uint64_t started, next_rescan;
	struct rt_full_request request;
	int timer_fd; /* -1 until rt_sampler_fd() is called */

	/* Back to back. */
	uint64_t next_batch;
	size_t turn_bytes; /* what is left of the turn of the port at `cursor` */
	bool in_turn;
	bool filling; /* a ring was over half full, so the next batch must not wait */

	/* What the latest item points to. */
	struct rt_spsc *borrowed_from;
	size_t borrowed_bytes;
	char old_name[RT_NAME_MAX];
	uint64_t nothing[RT_MAX_COUNTERS / 64];
};

/* Look again at `until`, or as soon as `sampled`, if it is not NULL, has a sample. */
struct rt_wait {
	uint64_t until;
	struct rt_sampled_port *sampled;
	const struct rt_ring_sample *record; /* the oldest that `sampled` has already, or NULL */
};

enum rt_collected {
	RT_TICK_COMPLETE,
	RT_TICK_WAITING,       /* for what `wait` says */
	RT_TICK_LATE_BASELINE, /* `wait->record` is a port's first, to be given out of turn */
};

/* One way to merge the rings. Neither function ever blocks. */
struct rt_merge_ops {
	enum rt_collected (*collect)(struct rt_sampler *sampler, struct rt_wait *wait);
	/* Gives the tick's next item, or returns false if there is no more. */
	bool (*emit)(struct rt_sampler *sampler, struct rt_item *item);
};

/* The baseline of every mode is merged as a periodic tick is. */
extern const struct rt_merge_ops rt_merge_periodic, rt_merge_back_to_back;

static inline const struct rt_ring_sample *rt_sampled_port_head(struct rt_sampled_port *sampled)
{
	const void *record;

	return rt_spsc_peek(sampled->reader.ring, &record) > 0 ? record : NULL;
}

/* These fill in `item`. The record stays in its ring until the next call of next(). */
void rt_yield_sample(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
		     const struct rt_ring_sample *record, struct rt_item *item);
void rt_yield_late(struct rt_sampler *sampler, struct rt_sampled_port *sampled, uint64_t asked_ns,
		   struct rt_item *item);
bool rt_yield_fault(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
		    struct rt_item *item);
