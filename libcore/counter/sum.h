/* The rise and the rate of a class or of one counter, from a meter's latest deltas. Pure. */
#pragma once

#include "libcore/counter/meter.h"

struct rt_sum {
	uint64_t least; /* the rise if it is `exact`, and otherwise a lower bound */
	uint64_t dt_ns;
	size_t members; /* counters that were compared, or that should have been */
	bool exact;
	bool staggered; /* some members are read once a second, at times of their own */
	double per_sec; /* each member over its own interval */
};

/* No event counts twice. */
struct rt_sum rt_class_sum(const struct rt_meter *meter, enum rt_class class);
/*
 * `first` is what rt_port_find_any_leg() gives for `name`. On a bond, a name without a leg stands
 * for that counter of all the legs.
 */
struct rt_sum rt_counter_sum(const struct rt_meter *meter, const char *name, int first);
bool rt_name_includes(const struct rt_port *port, const char *name, int first, size_t id);
/* Whether the card does not count the class for some process that has used the port. */
bool rt_class_is_uncounted(const struct rt_meter *meter, enum rt_class class);
/* Whether link_changes looks at the counter of this name. */
bool rt_witnesses_link(const char *name);
/* Whether counter `id` has a part in the class's sum. */
bool rt_class_includes(const struct rt_port *port, enum rt_class class, size_t id);

/* Part of a class is no rate of the class, nor are rises over different intervals. */
static inline bool rt_sum_has_rate(const struct rt_sum *sum)
{
	return sum->exact && !sum->staggered && sum->dt_ns;
}
