#include "libcore/analysis/snapshot_builder.h"

#include "libcore/counter/identity.h"

enum side {
	FIRST,
	LAST,
	SIDES
};

/* A stream's port in the two snapshots. Entries are in the order of its ids. */
struct built_port {
	struct rt_meter meter;
	struct rt_snapshot_port *stored[SIDES];
	/* Another run of the same port, until the first sample's time decides between them. */
	struct rt_snapshot_port *other_run[SIDES];
	struct rt_snapshot_port *last; /* gets the history, whichever run it shows */
};

struct rt_snapshot_builder rt_snapshot_builder_for(struct rt_snapshot *first,
						   struct rt_snapshot *last)
{
	return (struct rt_snapshot_builder){ first, last,
					     RT_PORT_TABLE(struct built_port, .metered = true) };
}

static int store(struct rt_snapshot_builder *builder, struct built_port *built, enum side side,
		 struct rt_snapshot_port *stored)
{
	struct rt_snapshot *snapshot = side == FIRST ? builder->first : builder->last;
	const struct rt_port *port = built->meter.port;
	int err = stored ? 0 : rt_snapshot_find_or_add(snapshot, port, 0, &stored);

	built->stored[side] = stored;
	for (size_t id = 0; !err && id < port->n_counters; id++) {
		ssize_t counter = rt_snapshot_counter(snapshot, &port->counters[id]);

		err = counter < 0 ?
			      (int)counter :
			      rt_snapshot_port_append(
				      stored, &(struct rt_entry){ .counter = (uint32_t)counter });
	}
	return err;
}

static int add_port(struct rt_snapshot_builder *builder, struct built_port *built)
{
	const struct rt_port *port = built->meter.port;
	int err = 0;

	/* A port that came in mid-stream was not there at first. */
	for (int side = builder->first && !port->joined ? FIRST : LAST; !err && side < SIDES;
	     side++) {
		built->other_run[side] =
			rt_snapshot_find(side == FIRST ? builder->first : builder->last, port);
		if (!built->other_run[side])
			err = store(builder, built, side, NULL);
	}
	built->last = built->other_run[LAST] ? built->other_run[LAST] : built->stored[LAST];
	if (!err && !built->last->history.origin)
		built->last->history.origin = built->stored[FIRST];
	return err;
}

/* Recordings may have been put together in any order. */
static int pick_run(struct rt_snapshot_builder *builder, struct built_port *built,
		    const struct rt_sample *sample, enum side side)
{
	const struct rt_port *port = built->meter.port;
	struct rt_snapshot_port *other_run = built->other_run[side];
	bool same_boot = strcmp(other_run->port.boot_id, port->boot_id) == 0;
	bool earlier = same_boot ? sample->mono_ns < other_run->mono_ns :
				   sample->wall_ns < other_run->wall_ns;

	if (other_run->wall_ns && !same_boot &&
	    rt_boots_overlap((struct rt_instant){ other_run->mono_ns, other_run->wall_ns },
			     (struct rt_instant){ sample->mono_ns, sample->wall_ns }))
		return -EEXIST;
	if (other_run->wall_ns && earlier != (side == FIRST))
		return 0;
	rt_snapshot_port_reset(other_run, port);
	return store(builder, built, side, other_run);
}

static struct rt_entry entry_of(const struct rt_entry *entry, const struct rt_item *item, size_t id)
{
	return (struct rt_entry){ item->sample.values[id],
				  item->sample.stamp[item->port->counters[id].lane], entry->counter,
				  true };
}

/* A value that came too late to be the first is left unknown. */
static void keep_first(struct rt_snapshot_port *stored, const struct rt_item *item,
		       const struct rt_meter *meter)
{
	const struct rt_sample *sample = &item->sample;

	if (!stored->wall_ns)
		rt_snapshot_port_set_time(stored, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, stored->n_entries)
		if (meter->readings[id].delta.status == RT_STATUS_UNKNOWN)
			stored->entries[id] = entry_of(&stored->entries[id], item, id);
}

static void keep_last(struct rt_snapshot_port *stored, const struct rt_item *item)
{
	const struct rt_sample *sample = &item->sample;

	rt_snapshot_port_set_time(stored, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, stored->n_entries)
		stored->entries[id] = entry_of(&stored->entries[id], item, id);
}

static int keep_texts(struct rt_snapshot *snapshot, const struct rt_item *item)
{
	int err = 0;

	rt_bits_for_each(id, item->sample.present, item->port->n_counters)
		if (!err && item->sample.texts[id])
			err = rt_snapshot_add_text(snapshot, item->sample.texts[id]);
	return err;
}

/* In a forged file, another port of the same name may have taken its place. */
static struct rt_snapshot_port *stored_of(const struct built_port *built, enum side side)
{
	struct rt_snapshot_port *stored = built->stored[side];

	return stored && stored->n_entries == built->meter.port->n_counters ? stored : NULL;
}

static int add_sample(struct rt_snapshot_builder *builder, struct built_port *built,
		      const struct rt_item *item)
{
	rt_meter_update(&built->meter, &item->sample);
	for (int side = FIRST; side < SIDES; side++) {
		int err =
			built->other_run[side] ? pick_run(builder, built, &item->sample, side) : 0;
		struct rt_snapshot_port *stored = stored_of(built, side);

		built->other_run[side] = NULL;
		if (err)
			return err;
		if (!stored)
			continue;
		memcpy(stored->port.registration, item->port->registration,
		       sizeof(stored->port.registration));
		stored->port.type = item->port->type;
		stored->port.old_format = item->port->old_format;
		if (side == FIRST)
			keep_first(stored, item, &built->meter);
		else
			keep_last(stored, item);
	}
	return item->sample.texts ? keep_texts(builder->last, item) : 0;
}

static int add_rise(struct rt_history *history, uint32_t counter, size_t guess,
		    const struct rt_delta *delta)
{
	for (size_t step = 0; history->runs && step < history->n_rises; step++) {
		struct rt_rise *rise = &history->rises[(guess + step) % history->n_rises];

		if (rise->counter == counter) {
			rt_delta_add(&rise->delta, delta);
			return 0;
		}
	}
	if (RT_GROW(history->rises, history->n_rises))
		return -ENOMEM;
	history->rises[history->n_rises++] = (struct rt_rise){ counter, *delta };
	return 0;
}

static int add_history(struct rt_snapshot *snapshot, struct rt_history *history,
		       const struct rt_meter *meter)
{
	for (size_t id = 0; id < meter->port->n_counters; id++) {
		ssize_t counter = rt_snapshot_counter(snapshot, &meter->port->counters[id]);
		int err = counter < 0 ? (int)counter :
					add_rise(history, (uint32_t)counter, id,
						 &meter->readings[id].total);

		if (err)
			return err;
	}
	history->first_ns = history->runs++ ? MIN(history->first_ns, meter->asked) : meter->asked;
	history->departures += meter->departures;
	return 0;
}

static int end_port(struct rt_snapshot_builder *builder, struct built_port *built, enum rt_end end)
{
	struct rt_snapshot_port *stored = stored_of(built, LAST);
	struct rt_meter *meter = &built->meter;

	for (size_t id = 0; stored && id < stored->n_entries; id++)
		stored->entries[id].known &= rt_meter_stands_at_end(meter, id, end);
	rt_meter_end(meter, end);
	if (stored && end == RT_END_VANISHED)
		*(builder->first ? &stored->vanished : &stored->gone) = true;
	return add_history(builder->last, &built->last->history, meter);
}

int rt_snapshot_builder_add(struct rt_snapshot_builder *builder, const struct rt_item *item)
{
	void *entry;
	int err = rt_port_table_follow(&builder->ports, item, &entry);
	struct built_port *built = entry;

	if (err || !built)
		return err;
	if (item->type == RT_ITEM_ADDED)
		return add_port(builder, built);
	if (item->type == RT_ITEM_SAMPLE)
		return add_sample(builder, built, item);
	if (item->type == RT_ITEM_REMOVED)
		return end_port(builder, built, item->end);
	if (item->type == RT_ITEM_RENAMED && built->stored[LAST])
		return rt_snapshot_rename(builder->last, built->stored[LAST], item->port->device);
	return 0;
}

void rt_snapshot_builder_free(struct rt_snapshot_builder *builder)
{
	rt_port_table_free(&builder->ports);
}
