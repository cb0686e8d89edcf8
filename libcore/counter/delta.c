#include "libcore/counter/delta.h"

/* Above the packet rate of any card. */
#define MAX_EVENTS_PER_NS 0.5

/*
 * A counter that falls has wrapped or was reset. Calling a reset a wrap invents a spike, while the
 * opposite only leaves one interval unknown, so a wrap must be a short way and physically possible.
 */
static struct rt_delta of_fall(const struct rt_counter *counter, uint64_t before, uint64_t after,
			       uint64_t dt_ns)
{
	uint64_t top = rt_counter_top(counter), steps = (after - before) & top;

	if (counter->kind == RT_KIND_WRAPS && before <= top && steps <= top / 4 &&
	    (double)steps <= 1000 + (double)dt_ns * MAX_EVENTS_PER_NS * counter->scale)
		return (struct rt_delta){ steps * counter->scale, dt_ns, RT_STATUS_WRAPPED };
	return (struct rt_delta){ 0, dt_ns, RT_STATUS_RESET };
}

struct rt_delta rt_delta(const struct rt_counter *counter, uint64_t before, uint64_t after,
			 uint64_t dt_ns)
{
	struct rt_delta delta = { 0, dt_ns, RT_STATUS_OK };

	if (after < before)
		return of_fall(counter, before, after, dt_ns);
	if (__builtin_mul_overflow(after - before, counter->scale, &delta.value))
		return (struct rt_delta){ 0, dt_ns, RT_STATUS_RESET };
	if (rt_counter_saturated(counter, after))
		delta.status = RT_STATUS_SATURATED;
	return delta;
}

const char *rt_status_name(enum rt_status status)
{
	static const char *const names[] = {
		"unknown", "ok", "wrapped", "saturated", "reset", "rebooted", "added", "removed",
	};

	return names[status];
}
