#include "libcore/counter/meter.h"

#include "libcore/counter/catalogue.h"
#include "libcore/counter/clear.h"

int rt_meter_init(struct rt_meter *meter, const struct rt_port *port)
{
	*meter = (struct rt_meter){
		.port = port,
		.readings = calloc(port->n_counters + 1, sizeof(*meter->readings)),
		.fresh = calloc(rt_bits_words(port->n_counters) + 1, sizeof(*meter->fresh)),
	};
	if (meter->readings && meter->fresh)
		return 0;
	rt_meter_free(meter);
	return -ENOMEM;
}

void rt_meter_free(struct rt_meter *meter)
{
	free(meter->readings);
	free(meter->fresh);
	*meter = (struct rt_meter){ 0 };
}

static enum rt_status first_status(const struct rt_meter *meter, const struct rt_sample *sample,
				   size_t id)
{
	if (rt_is_level(&meter->port->counters[id]))
		return RT_STATUS_UNKNOWN;
	if (meter->missed_start)
		return RT_STATUS_UNREAD;
	/* A counter that is still 0 has counted nothing. Any other may have risen before now. */
	if (!sample->values[id])
		return RT_STATUS_UNKNOWN;
	/* What a virtual function has counted elsewhere is not of this window. */
	if (meter->port->joined && (meter->port->type != RT_TYPE_VIRTUAL || meter->samples))
		return RT_STATUS_ADDED;
	return meter->samples ? RT_STATUS_UNREAD : RT_STATUS_UNKNOWN;
}

/* Returns the counter's block if the counter was reset. */
static __attribute__((noinline)) rt_blocks measure_slowly(struct rt_meter *meter,
							  const struct rt_sample *sample, size_t id)
{
	const struct rt_counter *counter = &meter->port->counters[id];
	struct rt_reading *last = &meter->readings[id];
	uint64_t raw = sample->values[id], stamp = sample->stamp[counter->lane];
	uint64_t dt_ns = stamp > last->stamp ? stamp - last->stamp : 0;
	struct rt_reading previous = *last;
	rt_blocks cleared;

	if (!last->seen)
		last->delta = (struct rt_delta){ .status = first_status(meter, sample, id) };
	else if (rt_is_level(counter))
		last->delta = (struct rt_delta){ raw != last->raw, dt_ns, RT_STATUS_OK };
	else
		last->delta = rt_delta(counter, last->raw, raw, dt_ns, last->peak_per_ns);
	rt_delta_add(&last->total, &last->delta);
	last->raw = raw;
	last->stamp = stamp;
	last->seen = true;
	cleared = rt_clear_check(meter, id, &previous);
	if (last->delta.status == RT_STATUS_OK && dt_ns)
		last->peak_per_ns = MAX(last->peak_per_ns, rt_delta_per_ns(&last->delta));
	last->plain = counter->kind == RT_KIND_COUNTS && last->total.status != RT_STATUS_UNKNOWN &&
		      !last->suspect_intervals;
	return cleared;
}

static inline __attribute__((always_inline)) rt_blocks
measure(struct rt_meter *meter, const struct rt_sample *sample, size_t id)
{
	const struct rt_counter *counter = &meter->port->counters[id];
	struct rt_reading *last = &meter->readings[id];
	uint64_t raw = sample->values[id], stamp = sample->stamp[counter->lane];

	/* Below 2^56 steps, no scale can overflow. */
	if (rt_unlikely(!last->plain || stamp < last->stamp || raw < last->raw ||
			(raw - last->raw) >> 56))
		return measure_slowly(meter, sample, id);
	last->total.value += last->delta.value = (raw - last->raw) * counter->scale;
	last->total.dt_ns += last->delta.dt_ns = stamp - last->stamp;
	last->delta.status = RT_STATUS_OK;
	last->raw = raw;
	last->stamp = stamp;
	return 0;
}

void rt_meter_update(struct rt_meter *meter, const struct rt_sample *sample)
{
	size_t n_counters = meter->port->n_counters;
	rt_blocks cleared = 0;
	uint64_t beyond = 0;

	if (rt_unlikely(!meter->samples)) {
		meter->asked = meter->asked ? meter->asked : sample->mono_ns;
		meter->missed_start = sample->mono_ns > meter->asked + RT_MAX_BASELINE_NS;
	}
	for (size_t word = 1; word < rt_bits_words(n_counters); word++)
		beyond |= meter->fresh[word] = sample->present[word];
	meter->fresh[0] = n_counters ? sample->present[0] : 0;
	meter->traffic_only = !beyond && meter->fresh[0] == RT_TRAFFIC_ONLY;
	if (rt_likely(meter->traffic_only)) {
#pragma GCC unroll 4
		for (size_t id = 0; id < RT_TRAFFIC_COUNTERS; id++)
			cleared |= measure(meter, sample, id);
	} else {
		rt_bits_for_each(id, meter->fresh, n_counters)
			cleared |= measure(meter, sample, id);
	}
	if (rt_unlikely(cleared))
		rt_clear_spread(meter, cleared);
	meter->dt_ns = meter->samples && !sample->late ? sample->mono_ns - meter->answered : 0;
	meter->answered = sample->late ? meter->answered : sample->mono_ns;
	meter->samples += !sample->late;
	meter->now = sample->mono_ns;
	meter->late = sample->late;
}

bool rt_meter_stands_at_end(const struct rt_meter *meter, size_t id, enum rt_end end)
{
	if (end == RT_END_WHOLE)
		return rt_bits_test(meter->fresh, id);
	/* A stream that was cut ends, for each counter, at that counter's last turn. */
	return (end == RT_END_CUT || end == RT_END_MOVED) && !meter->late &&
	       meter->now <= meter->readings[id].stamp + RT_SLOW_MAX_AGE_NS +
				     rt_max_age_ns(&meter->port->counters[id]);
}

static enum rt_status final_status(const struct rt_meter *meter, size_t id, enum rt_end end,
				   bool silent)
{
	enum rt_status lost = end == RT_END_VANISHED ? RT_STATUS_REMOVED : RT_STATUS_UNREAD;
	const struct rt_port *port = meter->port;

	if (end == RT_END_MOVED)
		return meter->readings[id].seen ? RT_STATUS_OK : RT_STATUS_UNKNOWN;
	if (silent || port->role[RT_UNREAD] == (int)id)
		return lost;
	/* A link that is down has no rate, so of the levels only the state must be there. */
	if (rt_is_level(&port->counters[id]) && port->role[RT_LINK_STATE] != (int)id)
		return meter->readings[id].seen ? RT_STATUS_OK : RT_STATUS_UNKNOWN;
	/* One that the device has refused from the start to the end is left out. */
	if (!meter->readings[id].seen)
		return end == RT_END_WHOLE || end == RT_END_CUT ? RT_STATUS_UNKNOWN : lost;
	return rt_meter_stands_at_end(meter, id, end) && meter->readings[id].delta.status ?
		       RT_STATUS_OK :
		       lost;
}

void rt_meter_end(struct rt_meter *meter, enum rt_end end)
{
	int state = meter->port->role[RT_LINK_STATE];
	bool silent =
		!meter->samples || meter->missed_start || meter->late || rt_meter_silent(meter) ||
		(end == RT_END_WHOLE && state >= 0 && !rt_bits_test(meter->fresh, (size_t)state));

	for (size_t id = 0; id < meter->port->n_counters; id++) {
		struct rt_reading *reading = &meter->readings[id];

		reading->delta =
			(struct rt_delta){ .status = final_status(meter, id, end, silent) };
		rt_delta_add(&reading->total, &reading->delta);
		rt_bits_set(meter->fresh, id);
	}
	meter->departures += end == RT_END_VANISHED;
	meter->dt_ns = 0;
}

void rt_meter_take_totals(struct rt_meter *meter)
{
	for (size_t id = 0; id < meter->port->n_counters; id++)
		meter->readings[id].delta = meter->readings[id].total;
}
