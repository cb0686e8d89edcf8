/* How one port is read: its counters, and the groups of reads that fetch them. */
#pragma once

#include "libcore/source/source.h"

enum rt_cadence {
	RT_READ_NEVER,
	RT_READ_SLOW,	 /* once a second */
	RT_READ_IF_FREE, /* every tick if it comes with the traffic totals, else slow */
	RT_READ_TICK,
};

/* Asked about every counter that a port has. Its `cost` says what reading it would take. */
typedef enum rt_cadence rt_want_fn(void *context, const struct rt_counter *counter);

struct rt_plan {
	struct rt_inventory inventory;
	const struct rt_mapping *mapping;
	struct rt_port *port;
	struct rt_read_group *groups;
	size_t n_groups;
	const char **texts;	/* as in struct rt_sample */
	bool side_is_asked_for; /* some counter of the side lane is wanted at every tick */
	uint64_t refresh_ns;	/* how often the traffic source moves; 0 if it is always fresh */
};

struct rt_plan_options {
	rt_want_fn *want;
	void *context;
	struct rt_sources *sources; /* opened as their counters are wanted */
};

/* The caller zeroes `plan` and fills in its `inventory`, and frees the plan even after an error. */
int rt_plan_make(struct rt_plan *plan, const struct rt_host *host,
		 const struct rt_plan_options *options);
void rt_plan_free(struct rt_plan *plan);
