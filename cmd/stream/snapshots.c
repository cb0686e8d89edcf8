#include "cmd/stream/snapshots.h"

#include "cmd/stream/counter_filter.h"
#include "libcore/analysis/snapshot_builder.h"

const char *counter_class_name(uint64_t class)
{
	return class < RT_CLASSES && class != RT_CLASS_LINK_CHANGES ? rt_class_name(class) : NULL;
}

#define COLUMN(id, text, kind, required) [SNAP_##id].name = (text), [SNAP_##id].type = COL_##kind,

const struct column snapshot_columns[SNAP_COLUMNS] = {
	[SNAP_DEVICE].title = "DEVICE",	  [SNAP_PORT].title = "PORT",
	[SNAP_COUNTER].title = "COUNTER", [SNAP_COUNTER].flags = COLUMN_KEY | COLUMN_COUNTER_NAME,
	[SNAP_CLASS].title = "CLASS",	  [SNAP_CLASS].value_name = counter_class_name,
	[SNAP_VALUE].title = "VALUE",	  [SNAP_SATURATED].title = "SATURATED",
	[SNAP_TEXT].title = "TEXT",	  [SNAP_KIND].value_name = rt_kind_name,
	RT_SNAPSHOT_FIELDS(COLUMN)
};

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	(void)context;
	(void)counter;
	return RT_READ_TICK;
}

enum rt_cadence recording_cadence(const char *named, const struct rt_counter *counter)
{
	enum rt_role role = rt_role_of(counter->name);

	if (counter->class != RT_CLASS_LINK && counter_filter_matches(named, counter))
		return RT_READ_TICK;
	/* Each of these would cost a command every second, and no gate needs them. */
	if (role == RT_LINK_PHYS_STATE || role == RT_LINK_LID || counter->kind == RT_KIND_REAL)
		return RT_READ_NEVER;
	if (role < RT_TOTALS)
		return role == RT_RX_DROPS ? RT_READ_IF_FREE : RT_READ_TICK;
	return RT_READ_SLOW;
}

struct snapshot_reader {
	struct live live;
	struct rt_snapshot_builder builder;
	struct conditions *conditions;
};

/* A snapshot that lacks values, for any reason but the device's refusal, is exit 3 by itself. */
static void take(void *context, const struct rt_item *item)
{
	struct snapshot_reader *reader = context;
	struct conditions *conditions = reader->conditions;
	const struct rt_port *port = item->port;
	int err;

	die_on_oom(rt_snapshot_builder_add(&reader->builder, item));
	if (item->type != RT_ITEM_SAMPLE)
		return;
	err = rt_sampler_inventory(reader->live.sampler, port)->error;
	if (item->sample.late || err == -ETIMEDOUT)
		conditions_undecided(conditions, "%s/%u " TIMED_OUT, port->device, port->number);
	else if (item->sample.final_incomplete || rt_is_shortage(err))
		conditions_undecided(
			conditions,
			"%s/%u was not read whole, for want of descriptors or memory, or since ethtool did not answer",
			port->device, port->number);
}

/* What the port has turned out not to have gets no row. */
static void settle_unknowns(const struct rt_snapshot *snapshot, struct rt_snapshot_port *stored)
{
	size_t kept = 0;

	for (size_t id = 0; id < stored->n_entries; id++) {
		struct rt_entry entry = stored->entries[id];

		if (!entry.known)
			entry.mono_ns = stored->mono_ns;
		if (entry.known || !snapshot->counters[entry.counter].optional)
			stored->entries[kept++] = entry;
	}
	stored->n_entries = kept;
}

int snapshot_take(struct rt_snapshot *snapshot, const struct options *options,
		  struct snapshot_request asked)
{
	struct snapshot_reader reader = { .live.allow_no_match = asked.allow_no_match,
					  .builder = rt_snapshot_builder_for(NULL, snapshot),
					  .conditions = asked.conditions };
	struct live_request request = { .want = want,
					.once = true,
					.wishes = { !asked.traffic_only, !asked.traffic_only,
						    asked.quality },
					.conditions = asked.conditions,
					.fields = asked.fields };
	int status = live_open(&reader.live, options, &request);

	if (!status)
		status = live_follow(&reader.live,
				     &(struct live_consumer){ take, .context = &reader });
	for (size_t i = 0; i < snapshot->n_ports; i++) {
		struct rt_snapshot_port *stored = snapshot->ports[i];

		stored->host_ports = (int64_t)reader.live.host_ports;
		settle_unknowns(snapshot, stored);
	}
	rt_snapshot_builder_free(&reader.builder);
	rt_snapshot_finish(snapshot);
	live_close(&reader.live);
	return status;
}

int snapshot_keep_own_host(struct rt_snapshot *snapshot, const char *path, bool *had_others)
{
	const char *own = own_host_name(), *other = NULL;
	bool found = !snapshot->n_ports;

	for (size_t i = 0; i < snapshot->n_ports; i++) {
		struct rt_snapshot_port *stored = snapshot->ports[i];

		stored->gone = strcmp(stored->port.host, own) != 0;
		other = stored->gone ? stored->port.host : other;
		found |= !stored->gone;
	}
	*had_others = other;
	if (!found)
		return fail(
			"%s is a snapshot of %s, and this is %s; give diff two files to compare those, "
			"or set RDMATOP_HOST",
			path, other, own);
	rt_snapshot_finish(snapshot);
	return EXIT_OK;
}

const struct rt_counter *snapshots_find(const void *context, const char *name)
{
	for (const struct rt_snapshot *const *snapshot = context; *snapshot; snapshot++) {
		ssize_t at = rt_map_get(&(*snapshot)->counter_index, name, strlen(name));

		if (at >= 0)
			return &(*snapshot)->counters[at];
		for (size_t i = 0; i < (*snapshot)->n_counters; i++)
			if (strcmp(rt_base_name((*snapshot)->counters[i].name), name) == 0)
				return &(*snapshot)->counters[i];
	}
	return NULL;
}

struct cell value_cell(const struct rt_counter *counter, const struct rt_entry *entry)
{
	if (!entry)
		return ABSENT_CELL;
	return entry->known ? cell_of_raw(counter, entry->raw) : UNKNOWN_CELL;
}

void snapshot_fill(struct cell *cells, const struct rt_port *port, const struct rt_counter *counter,
		   const struct rt_entry *entry, uint64_t wall_ns, int64_t host_ports)
{
	struct cell value = value_cell(counter, entry);
	bool known = value.state == CELL_KNOWN;

	cells_of_port(cells, port, wall_ns);
	cells[SNAP_COUNTER] = cell_text(counter->name);
	cells[SNAP_CLASS] = cell_text(rt_class_name(counter->class));
	cells[SNAP_VALUE] = known ? value : ABSENT_CELL;
	cells[SNAP_SATURATED] =
		known ? cell_uint(rt_counter_saturated(counter, entry->raw)) : ABSENT_CELL;
	cells[SNAP_BOOT_ID] = cell_text(port->boot_id);
	cells[SNAP_MONO_NS] = cell_uint(entry->mono_ns);
	cells[SNAP_KIND] = cell_text(rt_kind_name(counter->kind));
	cells[SNAP_BITS] = cell_uint(counter->bits);
	cells[SNAP_SCALE] = cell_uint(counter->scale);
	cells[SNAP_GUID] = cell_text(port->guid);
	cells[SNAP_DEV_INDEX] = cell_maybe(port->dev_index);
	cells[SNAP_HOST_PORTS] = cell_maybe(host_ports);
	cells[SNAP_NETDEV] = cell_text(port->netdev);
	cells[SNAP_VALUE_MOD] = known && !value.is_real && value.uint >= RT_EXACT_IN_DOUBLE ?
					cell_uint(value.uint % RT_VALUE_MODULUS) :
					ABSENT_CELL;
	cells[SNAP_FORMAT] = cell_uint(port->old_format ? 1 : RT_SNAPSHOT_FORMAT);
	cells[SNAP_REGISTRATION] = cell_text(port->registration);
	cells[SNAP_TEXT] = ABSENT_CELL;
}

void snapshot_mark_unknown(struct cell *cells)
{
	cells[SNAP_VALUE] = cells[SNAP_SATURATED] = UNKNOWN_CELL;
}

void snapshot_note_unread(struct conditions *conditions, const struct rt_port *port)
{
	if (conditions_have_scope(conditions, SCOPE_ROW))
		conditions_undecided(
			conditions,
			"%s %s/%u has counters that could not be listed, and so have no row to test",
			port->host, port->device, port->number);
}

void snapshot_fill_held(struct cell *cells, const struct rt_snapshot *snapshot,
			const struct rt_snapshot_port *stored, size_t index)
{
	const struct rt_entry *entry = &stored->entries[index];

	snapshot_fill(cells, &stored->port, &snapshot->counters[entry->counter], entry,
		      stored->wall_ns + (entry->mono_ns - stored->mono_ns), stored->host_ports);
	cells[SNAP_TEXT] = cell_text(rt_snapshot_text(snapshot, entry));
	if (!entry->known && !rt_snapshot_answered(snapshot, stored))
		snapshot_mark_unknown(cells);
}

void snapshot_count(struct port_counts *port_counts, const struct rt_snapshot *snapshot,
		    const struct rt_snapshot_port *stored)
{
	const struct rt_entry *state =
		rt_snapshot_entry(snapshot, stored, rt_role_name(RT_LINK_STATE));

	if (rt_snapshot_left_alone(snapshot, stored))
		return;
	port_counts->ports++;
	if (state && state->known)
		port_counts->active += state->raw == RT_STATE_ACTIVE;
	else
		port_counts->unknown++;
}
