/* Whether two descriptions of a port are of the same machine, and of the same driver instance. */
#pragma once

#include "libcore/counter/port.h"

/* One instant on both of a machine's clocks. */
struct rt_instant {
	uint64_t mono_ns, wall_ns;
};

/*
 * For instants of two boots. One machine's boots follow each other, so these are two machines if
 * both were running a minute before either instant. The minute allows for a clock that was set.
 */
static inline bool rt_boots_overlap(struct rt_instant a, struct rt_instant b)
{
	return MAX(a.wall_ns - a.mono_ns, b.wall_ns - b.mono_ns) + 60 * RT_SEC <
	       MIN(a.wall_ns, b.wall_ns);
}

/* Whether the device is known to have registered anew, within one boot. */
static inline bool rt_port_reloaded(const struct rt_port *a, const struct rt_port *b)
{
	return (a->dev_index >= 0 && b->dev_index >= 0 && a->dev_index != b->dev_index) ||
	       (a->registration[0] && b->registration[0] &&
		strcmp(a->registration, b->registration) != 0);
}
