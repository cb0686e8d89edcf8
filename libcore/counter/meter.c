#include "libcore/counter/meter.h"

#include "libcore/counter/catalogue.h"

#define MAX_BYTES_PER_NS 200 /* 1.6 Tb/s */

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

/* Whether all of a total's present value could have come about within its last interval. */
static bool could_have_restarted(const struct rt_counter *counter, const struct rt_reading *last)
{
	uint64_t total = last->raw * counter->scale;

	return last->delta.status == RT_STATUS_OK && last->delta.value &&
	       last->delta.value != total && total / MAX_BYTES_PER_NS <= last->delta.dt_ns;
}

/*
 * Counters are cleared together. So where one was, a fall in another is no wrap; and where a
 * traffic total was, the others may merely have climbed past their old values since.
 */
static void spread_reset(struct rt_meter *meter)
{
	const struct rt_port *port = meter->port;
	bool traffic = false;

	for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++) {
		const struct rt_delta *delta = rt_meter_delta(meter, port->role[role]);

		traffic |= delta && delta->status == RT_STATUS_RESET;
	}
	rt_bits_for_each(id, meter->fresh, port->n_counters) {
		struct rt_reading *last = &meter->readings[id];
		bool total = false;

		for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++)
			total |= port->role[role] == (int)id;
		if (last->delta.status == RT_STATUS_WRAPPED ||
		    (traffic && total && could_have_restarted(&port->counters[id], last)))
			last->delta = (struct rt_delta){ 0, last->delta.dt_ns, RT_STATUS_RESET };
	}
}

/* Returns whether the counter was reset. */
static __attribute__((noinline)) bool measure_slowly(struct rt_meter *meter,
						     const struct rt_sample *sample, size_t id)
{
	const struct rt_counter *counter = &meter->port->counters[id];
	struct rt_reading *last = &meter->readings[id];
	uint64_t raw = sample->values[id], stamp = sample->stamp[counter->lane];
	uint64_t dt_ns = stamp > last->stamp ? stamp - last->stamp : 0;

	if (!last->seen)
		last->delta =
			(struct rt_delta){ .status = rt_reading_tardy(&meter->outset, meter->port,
								      sample, id) ?
							     RT_STATUS_ADDED :
							     RT_STATUS_UNKNOWN };
	else if (counter->kind == RT_KIND_LEVEL)
		last->delta = (struct rt_delta){ raw != last->raw, dt_ns, RT_STATUS_OK };
	else
		last->delta = rt_delta(counter, last->raw, raw, dt_ns);
	last->seen = true;
	return last->delta.status == RT_STATUS_RESET;
}

static inline __attribute__((always_inline)) bool measure(struct rt_meter *meter,
							  const struct rt_sample *sample, size_t id)
{
	const struct rt_counter *counter = &meter->port->counters[id];
	struct rt_reading *last = &meter->readings[id];
	uint64_t raw = sample->values[id], stamp = sample->stamp[counter->lane];
	bool reset = false;

	if (rt_likely(last->seen && stamp >= last->stamp &&
		      rt_delta_is_plain(counter, last->raw, raw))) {
		last->delta.value = (raw - last->raw) * counter->scale;
		last->delta.dt_ns = stamp - last->stamp;
		last->delta.status = RT_STATUS_OK;
	} else {
		reset = measure_slowly(meter, sample, id);
	}
	last->raw = raw;
	last->stamp = stamp;
	return reset;
}

void rt_meter_update(struct rt_meter *meter, const struct rt_sample *sample)
{
	size_t n_counters = meter->port->n_counters;
	uint64_t beyond = 0;
	bool reset = false;

	if (rt_unlikely(!meter->outset.mono_ns))
		meter->outset = rt_outset_of(sample);
	for (size_t word = 1; word < rt_bits_words(n_counters); word++)
		beyond |= meter->fresh[word] = sample->present[word];
	meter->fresh[0] = n_counters ? sample->present[0] : 0;
	meter->usual = !beyond && meter->fresh[0] == RT_USUAL_PRESENCE;
	if (rt_likely(meter->usual)) {
#pragma GCC unroll 4
		for (size_t id = 0; id < RT_USUAL_COUNTERS; id++)
			reset |= measure(meter, sample, id);
	} else {
		rt_bits_for_each(id, meter->fresh, n_counters)
			reset |= measure(meter, sample, id);
	}
	if (rt_unlikely(reset))
		spread_reset(meter);
	meter->dt_ns = meter->samples && !sample->late ? sample->mono_ns - meter->answered : 0;
	meter->answered = sample->late ? meter->answered : sample->mono_ns;
	meter->samples += !sample->late;
	meter->now = sample->mono_ns;
}

void rt_meter_vanish(struct rt_meter *meter, uint64_t now)
{
	memset(meter->fresh, 0, rt_bits_words(meter->port->n_counters) * sizeof(*meter->fresh));
	meter->vanished = true;
	meter->dt_ns = 0;
	meter->now = now;
}

static const enum rt_role link_roles[] = {
	RT_LINK_STATE,
	RT_LINK_RATE,
	RT_LINK_DOWNED,
	RT_CARRIER_DOWNS,
};

bool rt_witnesses_link(const char *name)
{
	enum rt_role role = rt_role_of(name);

	for (size_t i = 0; i < RT_COUNT(link_roles); i++)
		if (link_roles[i] == role)
			return true;
	return false;
}

bool rt_class_includes(const struct rt_port *port, enum rt_class class, size_t id)
{
	if (class != RT_CLASS_LINK_CHANGES)
		return port->counters[id].class == class;
	for (size_t i = 0; i < RT_COUNT(link_roles); i++)
		if (port->role[link_roles[i]] == (int)id)
			return true;
	return false;
}

static uint64_t add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static double rate_of(const struct rt_delta *delta)
{
	return delta->dt_ns ? rt_delta_per_sec(delta) : 0;
}

static void add_family(struct rt_sum *sum, const struct rt_meter *meter, int whole)
{
	const struct rt_delta *own = &meter->readings[whole].delta;
	struct rt_sum parts = { 0 };

	rt_bits_for_each(id, meter->fresh, meter->port->n_counters) {
		if (meter->port->counters[id].whole != whole)
			continue;
		parts.least = add(parts.least, meter->readings[id].delta.value);
		parts.per_sec += rate_of(&meter->readings[id].delta);
	}
	sum->least = add(sum->least, MAX(own->value, parts.least));
	sum->per_sec += MAX(rate_of(own), parts.per_sec);
}

/*
 * Where counters overlap the larger count stands: a whole against the sum of its parts, and the
 * witnesses of a link's changes against each other. So no event counts twice, and none is missed.
 */
struct rt_sum rt_meter_sum(const struct rt_meter *meter, enum rt_class class)
{
	const struct rt_port *port = meter->port;
	struct rt_sum sum = { .exact = true };

	if (meter->vanished && class == RT_CLASS_LINK_CHANGES) {
		struct rt_delta once = { 1, meter->now - MIN(meter->now, meter->answered) };

		return (struct rt_sum){ once.value, once.dt_ns, 1, true, rate_of(&once) };
	}
	rt_bits_for_each(id, meter->fresh, port->n_counters) {
		const struct rt_delta *delta = rt_meter_delta(meter, (int)id);

		if (!delta || !rt_class_includes(port, class, id))
			continue;
		sum.members++;
		sum.exact &= rt_delta_exact(delta);
		sum.dt_ns = MAX(sum.dt_ns, delta->dt_ns);
		if (class == RT_CLASS_LINK_CHANGES) {
			sum.least = MAX(sum.least, delta->value);
			sum.per_sec = MAX(sum.per_sec, rate_of(delta));
		} else if (!rt_meter_delta(meter, port->counters[id].whole)) {
			add_family(&sum, meter, (int)id);
		}
	}
	return sum;
}
