/*
 * Reads a port's side lane on a thread of its own. Those reads take dozens of commands under a lock
 * that all the host's netdevs share, so the port's traffic must never wait for them.
 */
#pragma once

#include "libcore/sample/plan.h"

/* The caller sets `plan` and `sources`. */
struct rt_side_reader {
	struct rt_plan *plan;
	struct rt_sources *sources;
	struct rt_thread thread;
	bool running;	/* until the thread is joined, it owns the lane's groups and the next two */
	bool trusted;	/* the card answered before and after */
	uint64_t stamp; /* of the values */
	uint64_t due;	/* when the next read is */
};

bool rt_plan_has_side_lane(const struct rt_plan *plan);
/* Starts a read, unless one is running. `afresh` also tries what had been failing. */
void rt_side_reader_start(struct rt_side_reader *side, bool afresh);
/* Returns whether a read has ended by `deadline`, with values that can be trusted. */
bool rt_side_reader_collect(struct rt_side_reader *side, uint64_t deadline);
