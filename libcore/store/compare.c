#include "libcore/store/compare.h"

enum likeness {
	BY_BOTH,
	BY_GUID,
	BY_NAME,
	LIKENESSES
};

static bool alike(const struct rt_port *a, const struct rt_port *b, enum likeness likeness)
{
	return a->number == b->number &&
	       (likeness == BY_GUID || strcmp(a->device, b->device) == 0) &&
	       (likeness == BY_NAME || (a->guid[0] && strcmp(a->guid, b->guid) == 0));
}

static const struct rt_port *port_of(const struct rt_pair *pair)
{
	return pair->after ? &pair->after->port : &pair->before->port;
}

static int compare_pairs(const void *a, const void *b)
{
	return rt_port_compare(port_of(a), port_of(b));
}

size_t rt_pair_ports(struct rt_pair *pairs, const struct rt_side *before,
		     const struct rt_side *after)
{
	struct rt_pair *old = pairs + after->count;
	size_t count = after->count;

	for (size_t i = 0; i < after->count; i++)
		pairs[i] = (struct rt_pair){ NULL, after->ports[i] };
	for (size_t i = 0; i < before->count; i++)
		old[i] = (struct rt_pair){ before->ports[i], NULL };
	for (int likeness = 0; likeness < LIKENESSES; likeness++) {
		for (size_t i = 0; i < before->count; i++) {
			for (size_t step = 0; old[i].before && step < after->count; step++) {
				struct rt_pair *pair = &pairs[(i + step) % after->count];

				if (!pair->before &&
				    alike(&old[i].before->port, &pair->after->port, likeness)) {
					pair->before = old[i].before;
					old[i].before = NULL;
				}
			}
		}
	}
	for (size_t i = 0; i < before->count; i++)
		if (old[i].before)
			pairs[count++] = old[i];
	if (count > after->count)
		qsort(pairs, count, sizeof(*pairs), compare_pairs);
	return count;
}

/* How many ports the host had; a side that does not say is taken to be whole. */
static int64_t host_ports(const struct rt_side *side)
{
	return side->ports[0]->host_ports < 0 ? (int64_t)side->count : side->ports[0]->host_ports;
}

/* A port that one side lacks did not exist if that side is whole, or its host had fewer ports. */
static bool truly_absent(const struct rt_side *lacking, const struct rt_side *having)
{
	if (!lacking->count)
		return lacking->whole;
	return host_ports(lacking) <= (int64_t)lacking->count ||
	       host_ports(lacking) < host_ports(having);
}

static bool differ(const char *a, const char *b)
{
	return a[0] && b[0] && strcmp(a, b) != 0;
}

static enum rt_fate fate_of(const struct rt_pair *pair, const struct rt_side *before,
			    const struct rt_side *after)
{
	const struct rt_port *old, *new;

	if (!pair->after)
		return truly_absent(after, before) ? RT_FATE_VANISHED : RT_FATE_LEFT_OUT_AFTER;
	if (!pair->before)
		return truly_absent(before, after) ? RT_FATE_ADDED : RT_FATE_LEFT_OUT_BEFORE;
	old = &pair->before->port;
	new = &pair->after->port;
	if (differ(old->boot_id, new->boot_id))
		return RT_FATE_REBOOTED;
	if (pair->after->returned || differ(old->guid, new->guid) ||
	    (old->dev_index >= 0 && new->dev_index >= 0 && old->dev_index != new->dev_index))
		return RT_FATE_RELOADED;
	return RT_FATE_KEPT;
}

/* Returns whether the list is other than the last port's, which in a fleet it seldom is. */
static bool place(struct rt_comparison *comparison, size_t id, const struct rt_counter *counter)
{
	struct rt_counter *own = &comparison->port.counters[id];
	bool other = strcmp(own->name, counter->name) != 0;
	int16_t whole = own->whole;

	*own = *counter;
	own->whole = whole;
	return other;
}

static void merge_counters(struct rt_comparison *comparison, const struct rt_pair *pair,
			   const struct rt_side *before, const struct rt_side *after)
{
	size_t n_after = pair->after ? pair->after->n_entries : 0, count = n_after;
	struct rt_port *port = &comparison->port;
	bool other = false;

	for (size_t id = 0; id < n_after; id++) {
		const struct rt_entry *entry = &pair->after->entries[id];

		other |= place(comparison, id, &after->snapshot->counters[entry->counter]);
		comparison->entries[id][0] = NULL;
		comparison->entries[id][1] = entry;
	}
	for (size_t i = 0; pair->before && i < pair->before->n_entries; i++) {
		const struct rt_entry *entry = &pair->before->entries[i];
		const struct rt_counter *counter = &before->snapshot->counters[entry->counter];
		size_t step = 0, id = count;

		while (step < n_after &&
		       strcmp(port->counters[(i + step) % n_after].name, counter->name) != 0)
			step++;
		if (step < n_after &&
		    port->counters[(i + step) % n_after].scale == counter->scale) {
			id = (i + step) % n_after;
		} else {
			other |= place(comparison, count++, counter);
			comparison->entries[id][1] = NULL;
		}
		comparison->entries[id][0] = entry;
	}
	other |= count != port->n_counters || !count;
	port->n_counters = count;
	if (other)
		rt_port_index(port);
}

static bool known(const struct rt_entry *entry)
{
	return entry && entry->known;
}

/* Puts the earlier readings into the meter, and then gives it the later as a sample. */
static void measure(struct rt_comparison *comparison, uint64_t mono_ns)
{
	uint64_t present[2 * RT_MAX_COUNTERS / 64], values[2 * RT_MAX_COUNTERS];
	size_t count = comparison->port.n_counters;
	struct rt_meter *meter = &comparison->meter;

	memset(present, 0, rt_bits_words(count) * sizeof(*present));
	for (size_t id = 0; id < count; id++) {
		const struct rt_entry *old = comparison->entries[id][0],
				      *new = comparison->entries[id][1];

		meter->readings[id] =
			known(old) ? (struct rt_reading){ old->raw, old->mono_ns, .seen = true } :
				     (struct rt_reading){ 0 };
		if (known(new)) {
			rt_bits_set(present, id);
			values[id] = new->raw;
		}
	}
	meter->vanished = comparison->port.joined = false;
	meter->outset = (struct rt_outset){ 0 };
	rt_meter_update(meter, &(struct rt_sample){ .mono_ns = mono_ns,
						    .stamp = { mono_ns },
						    .present = present,
						    .values = values });
}

static void settle(struct rt_comparison *comparison, size_t id)
{
	const struct rt_entry *old = comparison->entries[id][0], *new = comparison->entries[id][1];
	struct rt_reading *reading = &comparison->meter.readings[id];
	bool level = comparison->port.counters[id].kind == RT_KIND_LEVEL;
	struct rt_delta *delta = &reading->delta;

	if (!known(new)) {
		*delta = (struct rt_delta){ .status = new ? RT_STATUS_UNKNOWN : RT_STATUS_REMOVED };
	} else if (comparison->fate == RT_FATE_REBOOTED) {
		*delta = (struct rt_delta){ .status = RT_STATUS_REBOOTED };
	} else if (!old) {
		/* One that is new and still 0 has counted nothing, and leaves no gate in doubt. */
		*delta = (struct rt_delta){ .status = RT_STATUS_ADDED };
		reading->seen = new->raw && !level;
		if (!reading->seen)
			comparison->meter.fresh[id / 64] &= ~(UINT64_C(1) << id % 64);
	} else if (comparison->fate == RT_FATE_RELOADED && !level) {
		*delta = (struct rt_delta){ .status = RT_STATUS_RESET };
	} else if (known(old)) {
		delta->dt_ns = new->mono_ns > old->mono_ns ? new->mono_ns - old->mono_ns : 0;
	}
}

int rt_compare(struct rt_comparison *comparison, const struct rt_pair *pair,
	       const struct rt_side *before, const struct rt_side *after)
{
	const struct rt_held_port *newest = pair->after ? pair->after : pair->before;
	struct rt_port *port = &comparison->port, last = *port;

	if (!port->counters) {
		last.n_counters = 2 * RT_MAX_COUNTERS;
		last.counters = port->counters = calloc(last.n_counters, sizeof(*last.counters));
		comparison->entries = calloc(last.n_counters, sizeof(*comparison->entries));
		if (!last.counters || !comparison->entries ||
		    rt_meter_init(&comparison->meter, &last))
			return -ENOMEM;
		comparison->meter.port = port;
	}
	*port = newest->port;
	port->counters = last.counters;
	port->n_counters = last.n_counters;
	memcpy(port->role, last.role, sizeof(last.role));
	comparison->fate = fate_of(pair, before, after);
	comparison->answered =
		(!pair->before || rt_snapshot_answered(before->snapshot, pair->before)) &&
		(!pair->after || rt_snapshot_answered(after->snapshot, pair->after));
	merge_counters(comparison, pair, before, after);
	measure(comparison, newest->mono_ns);
	for (size_t id = 0; id < port->n_counters; id++)
		settle(comparison, id);
	for (int i = 0; pair->after && i < 2; i++)
		if (rt_meter_delta(&comparison->meter, port->role[RT_LINK_STATE + i])) {
			struct rt_delta *delta =
				&comparison->meter.readings[port->role[RT_LINK_STATE + i]].delta;

			delta->value = MAX(delta->value, pair->after->changes[i]);
		}
	/* A device that registered anew has been away in between. */
	comparison->meter.vanished =
		comparison->fate == RT_FATE_VANISHED || comparison->fate == RT_FATE_RELOADED;
	return 0;
}

void rt_comparison_free(struct rt_comparison *comparison)
{
	rt_meter_free(&comparison->meter);
	free(comparison->port.counters);
	free(comparison->entries);
}
