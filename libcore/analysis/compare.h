/* What changed between two snapshots, port by port. */
#pragma once

#include "libcore/analysis/pair.h"
#include "libcore/counter/meter.h"

enum rt_port_change {
	RT_PORT_KEPT,
	RT_PORT_RELOADED, /* its driver, or the card itself, is a new one */
	RT_PORT_REBOOTED,
	RT_PORT_ADDED,
	RT_PORT_VANISHED,
	RT_PORT_LEFT_OUT_BEFORE, /* a snapshot lacks it, though the host may have had it */
	RT_PORT_LEFT_OUT_AFTER,
};

/* The meter's port has the counters of both sides; `entries` gives each one's two readings. */
struct rt_comparison {
	struct rt_port port;
	struct rt_meter meter;
	const struct rt_entry *(*entries)[2];
	enum rt_port_change change;
	bool answered; /* both times */
	bool has_info; /* likewise */
	bool was_switchdev;
};

/* Whether it is a virtual function that one side lacks because it was in another namespace. */
bool rt_pair_has_moved(const struct rt_pair *pair, const struct rt_side *before,
		       const struct rt_side *after);
/* `comparison` starts as zeros, and is reused. */
int rt_compare(struct rt_comparison *comparison, const struct rt_pair *pair,
	       const struct rt_side *before, const struct rt_side *after);
/*
 * After rt_compare(): gives the later port the earlier values of the counters that it could not
 * read or list, so that the next comparison covers this window too. `after` is its snapshot.
 */
int rt_carry_over(const struct rt_comparison *comparison, const struct rt_pair *pair,
		  struct rt_snapshot *after);
void rt_comparison_free(struct rt_comparison *comparison);
