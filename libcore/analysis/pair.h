/* Which port of a later snapshot is which of an earlier one. */
#pragma once

#include "libcore/store/snapshot.h"

/* One host's ports in a finished snapshot. */
struct rt_side {
	const struct rt_snapshot *snapshot;
	struct rt_snapshot_port *const *ports;
	size_t count;
	bool complete; /* if it has no port: the host was looked at, and had none */
};

/* How many ports the host had. A side that does not say is taken to have them all. */
static inline size_t rt_side_host_ports(const struct rt_side *side)
{
	return side->ports && side->count && side->ports[0]->host_ports > 0 ?
		       (size_t)side->ports[0]->host_ports :
		       side->count;
}

/* Whether a filter or a cut has left some of them out. */
static inline bool rt_side_is_partial(const struct rt_side *side)
{
	return side->count < rt_side_host_ports(side);
}

/* Either may be NULL. */
struct rt_pair {
	struct rt_snapshot_port *before, *after;
};

/* Pairs by GUID and number, else by name. `pairs` has room for both sides; returns how many. */
size_t rt_pair_ports(struct rt_pair *pairs, const struct rt_side *before,
		     const struct rt_side *after);
