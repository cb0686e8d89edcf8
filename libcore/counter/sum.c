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
	enum rt_role role = rt_role_of(rt_base_name(name));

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
	return port->role[RT_LINK_DOWNED] == (int)id ||
	       (port->counters[id].class == RT_CLASS_LINK &&
		rt_witnesses_link(port->counters[id].name));
}

bool rt_class_is_uncounted(const struct rt_meter *meter, enum rt_class class)
{
	int id = meter->port->role[RT_UNCOUNTED];

	/* A level's delta says whether it has changed, and so was not 0 at one end. */
	return (class == RT_CLASS_RETRANSMITS || class == RT_CLASS_APP_ERRORS) && id >= 0 &&
	       (meter->readings[id].raw || meter->readings[id].delta.value);
}

static uint64_t add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static double rate_of(const struct rt_delta *delta)
{
	return delta->dt_ns ? rt_delta_per_sec(delta) : 0;
}

/* Counts the member in, without its rise. One that was missed is a doubt. */
static void add_member(struct rt_sum *sum, const struct rt_meter *meter, size_t id)
{
	const struct rt_delta *delta = rt_meter_delta(meter, (int)id);
	const struct rt_counter *counter = &meter->port->counters[id];
	bool missed = rt_meter_misses(meter, id);

	sum->members += delta || missed;
	sum->exact &= !missed && (!delta || rt_delta_exact(delta));
	sum->staggered |= counter->lane == RT_LANE_SLOW && !rt_is_level(counter);
	sum->dt_ns = MAX(sum->dt_ns, delta ? delta->dt_ns : 0);
}

/* Anything may have happened while the device was away. */
static void add_departures(struct rt_sum *sum, const struct rt_meter *meter)
{
	if (meter->departures) {
		sum->members++;
		sum->exact = false;
	}
}

static void add_sum(struct rt_sum *sum, struct rt_sum more)
{
	sum->least = add(sum->least, more.least);
	sum->per_sec += more.per_sec;
}

static void keep_larger(struct rt_sum *sum, struct rt_sum other)
{
	sum->least = MAX(sum->least, other.least);
	sum->per_sec = MAX(sum->per_sec, other.per_sec);
}

static struct rt_sum own_rise(const struct rt_meter *meter, size_t id)
{
	const struct rt_delta *delta = rt_meter_delta(meter, (int)id);

	return delta ? (struct rt_sum){ .least = delta->value, .per_sec = rate_of(delta) } :
		       (struct rt_sum){ 0 };
}

/* The larger of a counter's rise and that of its parts together. */
/* NOLINTNEXTLINE(misc-no-recursion): the drivers' tables nest only a few levels deep */
static struct rt_sum family_rise(const struct rt_meter *meter, size_t parent)
{
	const struct rt_port *port = meter->port;
	struct rt_sum sum = { 0 };

	for (size_t id = 0; port->counters[parent].has_parts && id < port->n_counters; id++)
		if (port->counters[id].parent == (int)parent)
			add_sum(&sum, family_rise(meter, id));
	keep_larger(&sum, own_rise(meter, parent));
	return sum;
}

/*
 * Where counters overlap the larger count stands: a whole against the sum of its parts, and the
 * witnesses of a link's changes against each other. So no event counts twice, and none is missed.
 */
struct rt_sum rt_class_sum(const struct rt_meter *meter, enum rt_class class)
{
	const struct rt_port *port = meter->port;
	struct rt_sum sum = { .exact = true }, flaps_of_legs = { 0 };

	for (size_t id = 0; id < port->n_counters; id++) {
		const struct rt_counter *counter = &port->counters[id];

		if (!rt_class_includes(port, class, id))
			continue;
		add_member(&sum, meter, id);
		if (class != RT_CLASS_LINK_CHANGES) {
			if (counter->parent == RT_NO_COUNTER)
				add_sum(&sum, family_rise(meter, id));
		} else if (rt_base_name(counter->name) != counter->name && !rt_is_level(counter)) {
			add_sum(&flaps_of_legs, own_rise(meter, id));
		} else {
			keep_larger(&sum, own_rise(meter, id));
		}
	}
	keep_larger(&sum, flaps_of_legs);
	sum.exact &= !rt_class_is_uncounted(meter, class);
	if (class == RT_CLASS_LINK_CHANGES)
		sum.least += meter->departures;
	add_departures(&sum, meter);
	return sum;
}

bool rt_name_includes(const struct rt_port *port, const char *name, int first, size_t id)
{
	return first == (int)id || (first >= 0 && !rt_same(port->counters[first].name, name) &&
				    rt_same(rt_base_name(port->counters[id].name), name));
}

struct rt_sum rt_counter_sum(const struct rt_meter *meter, const char *name, int first)
{
	struct rt_sum sum = { .exact = true };

	for (size_t id = (size_t)first; first >= 0 && id < meter->port->n_counters; id++) {
		if (!rt_name_includes(meter->port, name, first, id))
			continue;
		add_member(&sum, meter, id);
		add_sum(&sum, own_rise(meter, id));
	}
	add_departures(&sum, meter);
	return sum;
}
