#include "libcore/store/gather.h"

#include "libcore/counter/window.h"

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
	uint64_t levels[2];	   /* state and rate, plus one */
	struct rt_outset outset;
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

	if (!gathered)
		return -ENOMEM;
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
	struct rt_held_port old = *rival;

	if (rival->wall_ns && earlier != (side == FIRST))
		return 0;
	rt_held_restart(rival, port);
	rival->returned = old.returned || old.gone;
	memcpy(rival->changes, old.changes, sizeof(old.changes));
	return hold(gathering, port, side, rival);
}

static struct rt_entry entry_of(const struct rt_entry *entry, const struct rt_item *item, size_t id)
{
	return (struct rt_entry){ item->sample.values[id],
				  item->sample.stamp[item->port->counters[id].lane], entry->counter,
				  true };
}

static void keep_first(struct rt_held_port *held, const struct rt_item *item,
		       const struct rt_outset *outset)
{
	const struct rt_sample *sample = &item->sample;

	if (!held->wall_ns)
		rt_held_note_time(held, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, held->n_entries)
		if (!held->entries[id].known && !rt_reading_tardy(outset, item->port, sample, id))
			held->entries[id] = entry_of(&held->entries[id], item, id);
}

static void keep_last(struct rt_held_port *held, const struct rt_item *item)
{
	const struct rt_sample *sample = &item->sample;
	uint64_t before = held->mono_ns;

	rt_held_note_time(held, sample->mono_ns, sample->wall_ns);
	rt_bits_for_each(id, sample->present, held->n_entries)
		held->entries[id] = entry_of(&held->entries[id], item, id);
	/* Age is worth a look only now and then. */
	if (!sample->short_end && !sample->late && held->mono_ns >> 27 == before >> 27)
		return;
	for (size_t id = 0; id < held->n_entries; id++)
		if (!rt_bits_test(sample->present, id) &&
		    rt_reading_lapsed(held->entries[id].mono_ns, sample))
			held->entries[id].known = false;
}

static void count_changes(struct rt_gathered *gathered, const struct rt_item *item)
{
	for (int i = 0; i < 2; i++) {
		int id = item->port->role[RT_LINK_STATE + i];

		if (id < 0 || !rt_bits_test(item->sample.present, (size_t)id))
			continue;
		gathered->last->changes[i] +=
			gathered->levels[i] && gathered->levels[i] != item->sample.values[id] + 1;
		gathered->levels[i] = item->sample.values[id] + 1;
	}
}

static int gather_sample(struct rt_gathering *gathering, struct rt_gathered *gathered,
			 const struct rt_item *item)
{
	if (!gathered->outset.mono_ns)
		gathered->outset = rt_outset_of(&item->sample);
	for (int side = FIRST; side < SIDES; side++) {
		int err = gathered->rival[side] ?
				  contend(gathering, item->port, &item->sample, side) :
				  0;
		struct rt_held_port *held = gathered->held[side];

		gathered->rival[side] = NULL;
		if (err)
			return err;
		/* In a forged file, another port of the same name may have taken its place. */
		if (!held || held->n_entries != item->port->n_counters)
			continue;
		if (side == FIRST)
			keep_first(held, item, &gathered->outset);
		else
			keep_last(held, item);
	}
	if (gathering->first)
		count_changes(gathered, item);
	return 0;
}

int rt_gather(struct rt_gathering *gathering, const struct rt_item *item)
{
	struct rt_gathered *gathered = item->port ? item->port->user : NULL;

	if (item->type == RT_ITEM_ADDED && item->port)
		return gather_port(gathering, item->port);
	if (gathered && item->type == RT_ITEM_SAMPLE)
		return gather_sample(gathering, gathered, item);
	if (!gathered || !gathered->held[LAST])
		return 0;
	if (item->type == RT_ITEM_RENAMED)
		return rt_snapshot_rename(gathering->last, gathered->held[LAST],
					  item->port->device);
	gathered->held[LAST]->gone |= item->type == RT_ITEM_REMOVED && item->vanished;
	return 0;
}

void rt_gathering_free(struct rt_gathering *gathering)
{
	while (gathering->ports) {
		struct rt_gathered *gathered = gathering->ports;

		gathering->ports = gathered->next;
		free(gathered);
	}
}
