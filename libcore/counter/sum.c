#include "libcore/counter/sum.h"

#include "libcore/counter/catalogue.h"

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
	if (port->role[RT_UNREAD] == (int)id)
		return true;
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

/* Counts the member in, and returns its delta if it has one. One that was missed is a doubt. */
static const struct rt_delta *add_member(struct rt_sum *sum, const struct rt_meter *meter,
					 size_t id)
{
	const struct rt_delta *delta = rt_meter_delta(meter, (int)id);
	const struct rt_counter *counter = &meter->port->counters[id];
	bool missed = rt_meter_misses(meter, id);

	sum->members += delta || missed;
	sum->exact &= !missed && (!delta || rt_delta_exact(delta));
	sum->staggered |= counter->lane == RT_LANE_SLOW && !rt_is_level(counter);
	sum->dt_ns = MAX(sum->dt_ns, delta ? delta->dt_ns : 0);
	return delta;
}

/* Anything may have happened while the device was away. */
static void add_departures(struct rt_sum *sum, const struct rt_meter *meter)
{
	if (meter->departures) {
		sum->members++;
		sum->exact = false;
	}
}

static void add_family(struct rt_sum *sum, const struct rt_meter *meter, int parent)
{
	const struct rt_delta *own = &meter->readings[parent].delta;
	struct rt_sum parts = { 0 };

	rt_bits_for_each(id, meter->fresh, meter->port->n_counters) {
		if (meter->port->counters[id].parent != parent)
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
struct rt_sum rt_class_sum(const struct rt_meter *meter, enum rt_class class)
{
	const struct rt_port *port = meter->port;
	struct rt_sum sum = { .exact = true };

	for (size_t id = 0; id < port->n_counters; id++) {
		const struct rt_delta *delta;

		if (!rt_class_includes(port, class, id))
			continue;
		delta = add_member(&sum, meter, id);
		if (!delta)
			continue;
		if (class == RT_CLASS_LINK_CHANGES) {
			sum.least = MAX(sum.least, delta->value);
			sum.per_sec = MAX(sum.per_sec, rate_of(delta));
		} else if (!rt_meter_delta(meter, port->counters[id].parent)) {
			add_family(&sum, meter, (int)id);
		}
	}
	if (class == RT_CLASS_LINK_CHANGES)
		sum.least += meter->departures;
	add_departures(&sum, meter);
	return sum;
}

struct rt_sum rt_counter_sum(const struct rt_meter *meter, int id)
{
	struct rt_sum sum = { .exact = true };
	const struct rt_delta *delta = id < 0 ? NULL : add_member(&sum, meter, (size_t)id);

	if (delta) {
		sum.least = delta->value;
		sum.per_sec = rate_of(delta);
	}
	add_departures(&sum, meter);
	return sum;
}
