#include "libcore/analysis/snapshot_builder.h"

#include "libcore/counter/identity.h"
#include "libcore/counter/meter.h"

enum side {
	FIRST,
	LAST,
	SIDES
};

/* A stream's port in the two snapshots. Entries are in the order of its ids. */
struct rt_gathered {
	struct rt_held_port *held[SIDES];
	struct rt_held_port
		*rival[SIDES];	   /* another run of the port, until time decides between them */
	struct rt_held_port *last; /* held or not */
	struct rt_meter meter;
	struct rt_gathered *next;
};

static int hold(struct rt_gathering *gathering, const struct rt_port *port, enum side side,
		struct rt_held_port *held)
{
	struct rt_snapshot *snapshot = side == FIRST ? gathering->first : gathering->last;
	struct rt_gathered *gathered = port->user;
	int err = held ? 0 : rt_snapshot_port(snapshot, port, 0, &held);

	gathered->held[side] = held;
	for (size_t id = 0; !err && id < port->n_counters; id++) {
		ssize_t counter = rt_snapshot_counter(snapshot, &port->counters[id]);

		err = counter < 0 ?
			      (int)counter :
			      rt_held_append(held,
					     &(struct rt_entry){ .counter = (uint32_t)counter });
	}
	return err;
}

static int gather_port(struct rt_gathering *gathering, struct rt_port *port)
{
	struct rt_gathered *gathered = calloc(1, sizeof(*gathered));
	int err = 0;

	if (!gathered || rt_meter_init(&gathered->meter, port)) {
		free(gathered);
		return -ENOMEM;
	}
	gathered->next = gathering->ports;
	port->user = gathering->ports = gathered;
	/* A port that came in mid-stream was not there at first. */
	for (int side = gathering->first && !port->joined ? FIRST : LAST; !err && side < SIDES;
	     side++) {
		gathered->rival[side] =
			rt_snapshot_find(side == FIRST ? gathering->first : gathering->last, port);
		if (!gathered->rival[side])
			err = hold(gathering, port, side, NULL);
	}
	gathered->last = gathered->rival[LAST] ? gathered->rival[LAST] : gathered->held[LAST];
	if (!err && !gathered->last->history.origin)
		gathered->last->history.origin = gathered->held[FIRST];
	return err;
}

/* Recordings may have been put together in any order. */
static int contend(struct rt_gathering *gathering, const struct rt_port *port,
		   const struct rt_sample *sample, enum side side)
{
	struct rt_held_port *rival = ((struct rt_gathered *)port->user)->rival[side];
	bool same_boot = strcmp(rival->port.boot_id, port->boot_id) == 0;
	bool earlier =
		same_boot ? sample->mono_ns < rival->mono_ns : sample->wall_ns < rival->wall_ns;

	if (rival->wall_ns && !same_boot &&
	    rt_boots_overlap((struct rt_instant){ rival->mono_ns, rival->wall_ns },
			     (struct rt_instant){ sample->mono_ns, sample->wall_ns }))
		return -EEXIST;
	if (rival->wall_ns && earlier != (side == FIRST))
		return 0;
	rt_held_restart(rival, port);
	return hold(gathering, port, side, rival);
}

static struct rt_entry entry_of(const struct rt_entry *entry, const struct rt_item *item, size_t id)
{
	return (struct rt_entry){ item->sample.values[id],
				  item->sample.stamp[item->port->counters[id].lane], entry->counter,
				  true };
}

/* A value that came too late to be the first is left unknown. */
static void keep_first(struct rt_held_port *held, const struct rt_item *item,
		       const struct rt_meter *meter)
{
	const struct rt_sample *sample = &item->sample;

	if (!held->wall_ns)
		rt_held_note_time(held, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, held->n_entries)
		if (meter->readings[id].delta.status == RT_STATUS_UNKNOWN)
			held->entries[id] = entry_of(&held->entries[id], item, id);
}

static void keep_last(struct rt_held_port *held, const struct rt_item *item)
{
	const struct rt_sample *sample = &item->sample;

	rt_held_note_time(held, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, held->n_entries)
		held->entries[id] = entry_of(&held->entries[id], item, id);
}

/* In a forged file, another port of the same name may have taken its place. */
static struct rt_held_port *held_of(const struct rt_gathered *gathered, enum side side)
{
	struct rt_held_port *held = gathered->held[side];

	return held && held->n_entries == gathered->meter.port->n_counters ? held : NULL;
}

static int gather_sample(struct rt_gathering *gathering, struct rt_gathered *gathered,
			 const struct rt_item *item)
{
	rt_meter_update(&gathered->meter, &item->sample);
	for (int side = FIRST; side < SIDES; side++) {
		int err = gathered->rival[side] ?
				  contend(gathering, item->port, &item->sample, side) :
				  0;
		struct rt_held_port *held = held_of(gathered, side);

		gathered->rival[side] = NULL;
		if (err)
			return err;
		if (!held)
			continue;
		memcpy(held->port.registration, item->port->registration,
		       sizeof(held->port.registration));
		if (side == FIRST)
			keep_first(held, item, &gathered->meter);
		else
			keep_last(held, item);
	}
	return 0;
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

static int gather_end(struct rt_gathering *gathering, struct rt_gathered *gathered, enum rt_end end)
{
	struct rt_held_port *held = held_of(gathered, LAST);
	struct rt_meter *meter = &gathered->meter;
	int err;

	for (size_t id = 0; held && id < held->n_entries; id++)
		held->entries[id].known &= rt_meter_stands_at_end(meter, id, end);
	rt_meter_end(meter, end);
	if (held && end == RT_END_VANISHED)
		*(gathering->first ? &held->vanished : &held->gone) = true;
	err = add_history(gathering->last, &gathered->last->history, meter);
	rt_meter_free(meter);
	return err;
}

int rt_gather(struct rt_gathering *gathering, const struct rt_item *item)
{
	struct rt_gathered *gathered = item->port ? item->port->user : NULL;

	if (item->type == RT_ITEM_ADDED && item->port)
		return gather_port(gathering, item->port);
	if (gathered && item->type == RT_ITEM_SAMPLE)
		return gather_sample(gathering, gathered, item);
	if (gathered && item->type == RT_ITEM_REMOVED)
		return gather_end(gathering, gathered, item->end);
	if (gathered && item->type == RT_ITEM_RENAMED && gathered->held[LAST])
		return rt_snapshot_rename(gathering->last, gathered->held[LAST],
					  item->port->device);
	return 0;
}

void rt_gathering_free(struct rt_gathering *gathering)
{
	while (gathering->ports) {
		struct rt_gathered *gathered = gathering->ports;

		gathering->ports = gathered->next;
		rt_meter_free(&gathered->meter);
		free(gathered);
	}
}
