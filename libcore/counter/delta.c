#include "libcore/counter/delta.h"

/* Above the packet rate of any card. */
#define MAX_EVENTS_PER_NS 0.5
/* A counter is very seldom this close to its top just when it is cleared. */
#define NEAR_TOP 65536

bool rt_could_have_wrapped(const struct rt_counter *counter, uint64_t before, uint64_t after,
			   uint64_t dt_ns)
{
	uint64_t top = rt_counter_top(counter), steps = (after - before) & top;

	/* A wrap hardly ever lands on 0, and a clear often does. */
	return counter->kind == RT_KIND_WRAPS && before <= top && after &&
	       (double)steps <= 1000 + (double)dt_ns * MAX_EVENTS_PER_NS * counter->scale;
}

/*
 * A counter that falls has wrapped or was cleared. Taking a clear for a wrap invents the steps from
 * `before` to the top, while the opposite only leaves one interval unknown. So those steps must be
 * few, or in keeping with the steps after 0, or with a rate that the counter has had.
 */
static bool has_wrapped(const struct rt_counter *counter, uint64_t before, uint64_t after,
			uint64_t dt_ns, double peak_per_ns)
{
	uint64_t top = rt_counter_top(counter), steps = (after - before) & top;

	if (!rt_could_have_wrapped(counter, before, after, dt_ns) || steps > top / 4)
		return false;
	return top - before <= NEAR_TOP || (top - before) / 16 <= after ||
	       (double)steps * counter->scale <= 2 * peak_per_ns * (double)dt_ns;
}

struct rt_delta rt_delta(const struct rt_counter *counter, uint64_t before, uint64_t after,
			 uint64_t dt_ns, double peak_per_ns)
{
	struct rt_delta delta = { 0, dt_ns, RT_STATUS_OK };

	if (after < before && has_wrapped(counter, before, after, dt_ns, peak_per_ns))
		return (struct rt_delta){ ((after - before) & rt_counter_top(counter)) *
						  counter->scale,
					  dt_ns, RT_STATUS_WRAPPED };
	if (after < before || __builtin_mul_overflow(after - before, counter->scale, &delta.value))
		return (struct rt_delta){ 0, dt_ns, RT_STATUS_RESET };
	if (rt_counter_saturated(counter, after))
		delta.status = RT_STATUS_SATURATED;
	return delta;
}

void rt_delta_add(struct rt_delta *total, const struct rt_delta *delta)
{
	total->value += delta->value;
	total->dt_ns += delta->dt_ns;
	if (total->status <= RT_STATUS_WRAPPED)
		total->status = MAX(total->status, delta->status);
}

const char *rt_status_name(enum rt_status status)
{
	static const char *const names[] = {
		"unknown",  "ok",    "wrapped", "saturated",	       "reset",
		"rebooted", "added", "removed", "not read throughout",
	};

	return names[status];
}
