/* Rate math, as pure functions. */
#pragma once

#include "libcore/counter/port.h"

enum rt_status {
	RT_STATUS_UNKNOWN, /* a reading is missing */
	RT_STATUS_OK,
	RT_STATUS_WRAPPED, /* and the value is right */
	RT_STATUS_SATURATED,
	RT_STATUS_RESET,
	RT_STATUS_REBOOTED,
	RT_STATUS_ADDED,
	RT_STATUS_REMOVED,
	RT_STATUS_UNREAD, /* its readings do not reach the start or the end of the window */
};

/* `value` is scaled. Unless the delta is exact, it is only a lower bound. */
struct rt_delta {
	uint64_t value, dt_ns;
	enum rt_status status;
};

static inline bool rt_delta_exact(const struct rt_delta *delta)
{
	return delta->status == RT_STATUS_OK || delta->status == RT_STATUS_WRAPPED;
}

static inline bool rt_delta_has_rate(const struct rt_delta *delta)
{
	return rt_delta_exact(delta) && delta->dt_ns;
}

static inline double rt_delta_per_ns(const struct rt_delta *delta)
{
	return (double)delta->value / (double)delta->dt_ns;
}

static inline double rt_delta_per_sec(const struct rt_delta *delta)
{
	return (double)delta->value * 1e9 / (double)delta->dt_ns;
}

/* Of a count of bytes. */
static inline double rt_delta_gbps(const struct rt_delta *delta)
{
	return (double)delta->value * 8 / (double)delta->dt_ns;
}

static inline uint64_t rt_counter_top(const struct rt_counter *counter)
{
	return UINT64_MAX >> (64 - counter->bits);
}

static inline bool rt_counter_saturated(const struct rt_counter *counter, uint64_t raw)
{
	return counter->kind == RT_KIND_SATURATES && raw == rt_counter_top(counter);
}

/*
 * Not for levels. A counter may turn out wider than it was described, and then counts on.
 * `peak_per_ns` is the highest rate that the counter has been seen to have, or 0.
 */
struct rt_delta rt_delta(const struct rt_counter *counter, uint64_t before, uint64_t after,
			 uint64_t dt_ns, double peak_per_ns);
/* For a counter that has fallen: whether a wrap is possible at all, likely or not. */
bool rt_could_have_wrapped(const struct rt_counter *counter, uint64_t before, uint64_t after,
			   uint64_t dt_ns);
/* Adds a later delta to a total. The first status that is not exact stands. */
void rt_delta_add(struct rt_delta *total, const struct rt_delta *delta);

const char *rt_status_name(enum rt_status status);
