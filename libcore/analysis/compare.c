#include "libcore/analysis/compare.h"

#include "libcore/counter/catalogue.h"
#include "libcore/counter/identity.h"

/* A port that one side lacks did not exist if that side is whole, or its host had fewer ports. */
static bool truly_absent(const struct rt_side *lacking, const struct rt_side *having)
{
	if (!lacking->count)
		return lacking->complete;
	return !rt_side_is_partial(lacking) ||
	       rt_side_host_ports(lacking) < rt_side_host_ports(having);
}

bool rt_pair_has_moved(const struct rt_pair *pair, const struct rt_side *before,
		       const struct rt_side *after)
{
	const struct rt_side *having = pair->before ? before : after;
	const struct rt_side *lacking = pair->before ? after : before;
	const char *address = NULL;

	if (!pair->before != !pair->after)
		address = rt_snapshot_fact(having->snapshot,
					   pair->before ? pair->before : pair->after, "pci");
	for (size_t i = 0; address && i < lacking->count; i++) {
		const char *list =
			rt_snapshot_fact(lacking->snapshot, lacking->ports[i], "vfs_elsewhere");

		if (list && strstr(list, address))
			return true;
	}
	return false;
}

/* Only its parent's rows tell a virtual function that is in a pod from one that is lost. */
static bool may_have_moved(const struct rt_snapshot_port *stored, const struct rt_side *before,
			   const struct rt_side *after)
{
	const char *parent = rt_snapshot_fact(before->snapshot, stored, "parent_pci");
	bool has_facts = false;

	for (size_t i = 0; parent && i < after->count; i++) {
		const char *address = rt_snapshot_fact(after->snapshot, after->ports[i], "pci");

		if (address && rt_same(address, parent))
			return false;
		has_facts |= address != NULL;
	}
	return parent && (!has_facts || rt_side_is_partial(after));
}

static bool differ(const char *a, const char *b)
{
	return a[0] && b[0] && strcmp(a, b) != 0;
}

static enum rt_port_change change_of(const struct rt_pair *pair, const struct rt_side *before,
				     const struct rt_side *after)
{
	const struct rt_port *old, *new;

	if (pair->after && pair->after->vanished)
		return RT_PORT_VANISHED;
	if (!pair->after && may_have_moved(pair->before, before, after))
		return RT_PORT_LEFT_OUT_AFTER;
	if (!pair->after)
		return truly_absent(after, before) ? RT_PORT_VANISHED : RT_PORT_LEFT_OUT_AFTER;
	if (!pair->before)
		return truly_absent(before, after) ? RT_PORT_ADDED : RT_PORT_LEFT_OUT_BEFORE;
	old = &pair->before->port;
	new = &pair->after->port;
	if (differ(old->boot_id, new->boot_id))
		return RT_PORT_REBOOTED;
	if (differ(old->guid, new->guid) || rt_port_reloaded(old, new))
		return RT_PORT_RELOADED;
	return RT_PORT_KEPT;
}

/* Returns whether the list is other than the last port's, which in a fleet it seldom is. */
static bool place(struct rt_comparison *comparison, size_t id, const struct rt_counter *counter)
{
	struct rt_counter *own = &comparison->port.counters[id];
	bool other = strcmp(own->name, counter->name) != 0;
	struct rt_counter last = *own;

	other |= own->class != counter->class;
	*own = *counter;
	own->parent = last.parent;
	own->has_parts = last.has_parts;
	return other;
}

/*
 * Whether the counter's absence from one side says nothing about the port: it depends on the
 * release, or on what was asked for, or on where the port's netdev is.
 */
static bool may_be_one_sided(const struct rt_comparison *comparison, const struct rt_pair *pair,
			     const struct rt_counter *counter, bool in_after)
{
	const struct rt_class_entry *entry = rt_catalogue_entry(counter->name);
	enum rt_role role = rt_role_of(counter->name);

	if (!pair->before || !pair->after)
		return false;
	if (counter->class == RT_CLASS_INFO)
		return !comparison->has_info;
	if (role == RT_LINK_PHYS_STATE || role == RT_LINK_LID ||
	    (role == RT_CARRIER_DOWNS && pair->after->port.type == RT_TYPE_VIRTUAL))
		return true;
	if (!pair->before->port.old_format || pair->after->port.old_format)
		return false;
	return (comparison->was_switchdev && (!in_after || role == RT_CARRIER_DOWNS)) ||
	       (in_after && (counter->kind == RT_KIND_REAL || (entry && entry->in_format_2) ||
			     rt_base_name(counter->name) != counter->name));
}

/* Takes such counters off the list. Returns whether there was any. */
static bool drop_one_sided(struct rt_comparison *comparison, const struct rt_pair *pair,
			   size_t *count)
{
	size_t kept = 0, all = *count;

	for (size_t id = 0; id < all; id++) {
		const struct rt_entry **entries = comparison->entries[id];

		if (!entries[0] != !entries[1] &&
		    may_be_one_sided(comparison, pair, &comparison->port.counters[id], entries[1]))
			continue;
		if (kept != id) {
			comparison->port.counters[kept] = comparison->port.counters[id];
			memcpy(comparison->entries[kept], entries, sizeof(*comparison->entries));
		}
		kept++;
	}
	*count = kept;
	return kept != all;
}

/*
 * Puts an earlier entry beside the later one of its name, which is most likely at `guess`, or else
 * at the end of the list. Returns what place() does.
 */
static bool add_earlier(struct rt_comparison *comparison, const struct rt_side *before,
			const struct rt_entry *entry, size_t guess, size_t n_after, size_t *count)
{
	const struct rt_counter *counter = &before->snapshot->counters[entry->counter];

	for (size_t step = 0; step < n_after; step++) {
		size_t id = (guess + step) % n_after;
		const struct rt_counter *later = &comparison->port.counters[id];

		if (strcmp(later->name, counter->name) != 0)
			continue;
		if (later->scale != counter->scale || later->bits != counter->bits)
			break;
		comparison->entries[id][0] = entry;
		return false;
	}
	comparison->entries[*count][0] = entry;
	comparison->entries[*count][1] = NULL;
	return place(comparison, (*count)++, counter);
}

static bool has(const struct rt_side *side, const struct rt_snapshot_port *stored, const char *name)
{
	return stored && rt_snapshot_entry(side->snapshot, stored, name);
}

/* Format 1 has a switchdev device's counters on its first port. This finds that for the uplink. */
static const struct rt_snapshot_port *
former_holder(const struct rt_pair *pair, const struct rt_side *before, const struct rt_side *after)
{
	for (size_t i = 0; has(after, pair->after, "rx_write_requests") && i < before->count; i++)
		if (rt_same(before->ports[i]->port.device, pair->before->port.device))
			return before->ports[i] == pair->before ? NULL : before->ports[i];
	return NULL;
}

static void merge_counters(struct rt_comparison *comparison, const struct rt_pair *pair,
			   const struct rt_side *before, const struct rt_side *after)
{
	size_t n_after = pair->after ? pair->after->n_entries : 0, count = n_after;
	const struct rt_snapshot_port *first =
		comparison->was_switchdev ? former_holder(pair, before, after) : NULL;
	struct rt_port *port = &comparison->port;
	bool other = false;

	for (size_t id = 0; id < n_after; id++) {
		const struct rt_entry *entry = &pair->after->entries[id];

		other |= place(comparison, id, &after->snapshot->counters[entry->counter]);
		comparison->entries[id][0] = NULL;
		comparison->entries[id][1] = entry;
	}
	for (size_t i = 0; pair->before && i < pair->before->n_entries; i++)
		other |= add_earlier(comparison, before, &pair->before->entries[i], i, n_after,
				     &count);
	for (size_t i = 0; first && i < first->n_entries; i++) {
		const struct rt_counter *counter =
			&before->snapshot->counters[first->entries[i].counter];

		if (counter->class != RT_CLASS_LINK &&
		    !rt_snapshot_entry(before->snapshot, pair->before, counter->name) &&
		    count < 2 * RT_MAX_COUNTERS)
			other |= add_earlier(comparison, before, &first->entries[i], i, n_after,
					     &count);
	}
	other |= drop_one_sided(comparison, pair, &count);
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
	comparison->port.joined = false;
	meter->samples = meter->asked = 0;
	rt_meter_update(meter, &(struct rt_sample){ .mono_ns = mono_ns,
						    .stamp = { mono_ns },
						    .present = present,
						    .values = values });
}

static void settle(struct rt_comparison *comparison, size_t id)
{
	const struct rt_entry *old = comparison->entries[id][0], *new = comparison->entries[id][1];
	struct rt_reading *reading = &comparison->meter.readings[id];
	bool level = rt_is_level(&comparison->port.counters[id]);
	struct rt_delta *delta = &reading->delta;

	if (!known(new)) {
		*delta = (struct rt_delta){ .status = new ? RT_STATUS_UNKNOWN : RT_STATUS_REMOVED };
		/* It counts as always refused only if both sides show it refused. */
		reading->seen |= !(old && new) && !level && comparison->change == RT_PORT_KEPT;
	} else if (comparison->change == RT_PORT_REBOOTED) {
		*delta = (struct rt_delta){ .status = RT_STATUS_REBOOTED };
	} else if (!old) {
		/* One that is new and still 0 has counted nothing, and leaves no gate in doubt. */
		reading->seen = !level && (new->raw || delta->status == RT_STATUS_RESET);
		*delta = (struct rt_delta){ .status = RT_STATUS_ADDED };
		if (!reading->seen)
			rt_bits_clear(comparison->meter.fresh, id);
	} else if (comparison->change == RT_PORT_RELOADED && !level) {
		*delta = (struct rt_delta){ .status = RT_STATUS_RESET };
	} else if (known(old)) {
		delta->dt_ns = new->mono_ns > old->mono_ns ? new->mono_ns - old->mono_ns : 0;
	}
}

/* The two ends of a recording say less than the samples between them. */
static void apply_rise(struct rt_comparison *comparison, size_t id, struct rt_delta rise,
		       bool spans_window)
{
	struct rt_reading *reading = &comparison->meter.readings[id];
	struct rt_delta *delta = &reading->delta;

	if (!rise.status)
		return;
	if (spans_window && comparison->change != RT_PORT_REBOOTED) {
		*delta = rise;
	} else {
		delta->value = MAX(delta->value, rise.value);
		if (!delta->status || (rt_delta_exact(delta) && !rt_delta_exact(&rise)))
			delta->status = rt_delta_exact(&rise) ? RT_STATUS_UNREAD : rise.status;
	}
	reading->seen = true;
	rt_bits_set(comparison->meter.fresh, id);
}

/* For a recording that began before the window: it cannot say on which side a thing happened. */
static struct rt_delta unplaced(const struct rt_counter *counter, const struct rt_delta *rise)
{
	bool hides_something = !rt_delta_exact(rise) || (rt_is_level(counter) && rise->value);

	return (struct rt_delta){ .status = rise->status && hides_something ? RT_STATUS_UNREAD :
									      RT_STATUS_UNKNOWN };
}

/* The later side is a recording, and what it saw on the way counts too. */
static void apply_history(struct rt_comparison *comparison, const struct rt_pair *pair,
			  const struct rt_snapshot *snapshot)
{
	const struct rt_history *history = &pair->after->history;
	const struct rt_port *port = &comparison->port;
	bool own_start = !pair->before || pair->before == history->origin;
	bool within = own_start || comparison->change == RT_PORT_REBOOTED ||
		      pair->before->mono_ns <= history->first_ns;

	for (size_t i = 0; i < history->n_rises; i++) {
		const struct rt_rise *rise = &history->rises[i];
		const char *name = snapshot->counters[rise->counter].name;
		int id = i < port->n_counters && strcmp(port->counters[i].name, name) == 0 ?
				 (int)i :
				 rt_port_find(port, name);
		/* Between recordings that were put together, only the two ends can tell. */
		bool has_gaps = history->runs > 1 && rt_delta_exact(&rise->delta);

		if (id >= 0)
			apply_rise(comparison, (size_t)id,
				   within ? rise->delta :
					    unplaced(&port->counters[id], &rise->delta),
				   own_start && !has_gaps);
	}
	if (within)
		comparison->meter.departures =
			MAX(comparison->meter.departures, history->departures);
}

/* Format 1 has the driver's word for an Ethernet link's rate, and the carrier of its top netdev. */
static void allow_for_old_link(struct rt_comparison *comparison, const struct rt_snapshot *snapshot,
			       const struct rt_snapshot_port *after)
{
	const struct rt_entry *legs_down = rt_snapshot_entry(snapshot, after, "links_down");
	const char *links = rt_snapshot_fact(snapshot, after, "links");
	struct rt_reading *readings = comparison->meter.readings;
	const int16_t *role = comparison->port.role;

	if (role[RT_CARRIER_DOWNS] < 0)
		return;
	if (role[RT_LINK_RATE] >= 0)
		readings[role[RT_LINK_RATE]].delta.value = 0;
	/* There is no telling when that leg went down. */
	if (legs_down && legs_down->raw)
		readings[role[RT_CARRIER_DOWNS]].delta.status = RT_STATUS_UNREAD;
	else if (!legs_down && links && !rt_same(links, after->port.netdev))
		readings[role[RT_CARRIER_DOWNS]].delta =
			(struct rt_delta){ .status = RT_STATUS_OK };
}

int rt_compare(struct rt_comparison *comparison, const struct rt_pair *pair,
	       const struct rt_side *before, const struct rt_side *after)
{
	const struct rt_snapshot_port *newest = pair->after ? pair->after : pair->before;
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
	comparison->change = change_of(pair, before, after);
	comparison->answered =
		(!pair->before || rt_snapshot_answered(before->snapshot, pair->before)) &&
		(!pair->after || rt_snapshot_answered(after->snapshot, pair->after));
	comparison->has_info = has(before, pair->before, "type") && has(after, pair->after, "type");
	comparison->was_switchdev = pair->before && pair->before->port.old_format &&
				    has(before, pair->before, "vport_rx_write_requests");
	merge_counters(comparison, pair, before, after);
	measure(comparison, newest->mono_ns);
	for (size_t id = 0; id < port->n_counters; id++)
		settle(comparison, id);
	if (pair->before && pair->after && pair->before->port.old_format &&
	    !pair->after->port.old_format)
		allow_for_old_link(comparison, after->snapshot, pair->after);
	/* A device that registered anew has been away in between. */
	comparison->meter.departures =
		comparison->change == RT_PORT_VANISHED || comparison->change == RT_PORT_RELOADED;
	if (pair->after && pair->after->history.runs)
		apply_history(comparison, pair, after->snapshot);
	return 0;
}

int rt_carry_over(const struct rt_comparison *comparison, const struct rt_pair *pair,
		  struct rt_snapshot *after)
{
	const struct rt_port *port = &comparison->port;
	struct rt_snapshot_port *stored = pair->after;
	int unread = port->role[RT_UNREAD], err = 0;
	bool newly_unread = unread >= 0 && !comparison->entries[unread][0];
	ptrdiff_t marker;

	if (comparison->change != RT_PORT_KEPT || !stored)
		return 0;
	marker = newly_unread ? comparison->entries[unread][1] - stored->entries : 0;
	for (size_t id = 0; !err && id < port->n_counters; id++) {
		const struct rt_entry *old = comparison->entries[id][0],
				      *new = comparison->entries[id][1];
		struct rt_entry carried;
		ssize_t counter;

		/* A link that is down has no rate, and that is no failure to read it. */
		if (!old || port->counters[id].kind == RT_KIND_TEXT ||
		    (comparison->answered &&
		     rt_role_of(rt_base_name(port->counters[id].name)) == RT_LINK_RATE) ||
		    (new ? new->known || !old->known : !newly_unread))
			continue;
		counter = rt_snapshot_counter(after, &port->counters[id]);
		carried =
			(struct rt_entry){ old->raw, old->mono_ns, (uint32_t)counter, old->known };
		if (counter < 0)
			err = (int)counter;
		else if (new) /* these all come before the first append, which moves the entries */
			stored->entries[new - stored->entries] = carried;
		else
			err = rt_snapshot_port_append(stored, &carried);
	}
	/* Its list of counters is whole again, and is that of the earlier registration. */
	if (newly_unread) {
		stored->entries[marker] = stored->entries[--stored->n_entries];
		stored->port = pair->before->port;
	}
	return err;
}

void rt_comparison_free(struct rt_comparison *comparison)
{
	rt_meter_free(&comparison->meter);
	free(comparison->port.counters);
	free(comparison->entries);
}
