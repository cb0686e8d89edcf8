#include "libcore/store/gather.h"

#include "libcore/counter/meter.h"

/* A stream's port in the first and in the last snapshot. Entries are in the order of its ids. */
struct rt_gathered {
	struct rt_held_port *held[2];
	struct rt_gathered *next;
};

static int hold(struct rt_snapshot *snapshot, const struct rt_port *port, bool first,
		struct rt_held_port **held)
{
	size_t had = snapshot->n_ports;
	int err = rt_snapshot_port(snapshot, port, first ? 0 : UINT64_MAX, held);

	if (first && snapshot->n_ports == had)
		*held = NULL;
	if (err || !*held)
		return err;
	(*held)->n_entries = 0;
	for (size_t id = 0; !err && id < port->n_counters; id++) {
		ssize_t counter = rt_snapshot_counter(snapshot, &port->counters[id]);

		err = counter < 0 ?
			      (int)counter :
			      rt_held_append(*held,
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
	if (gathering->first && !port->joined)
		err = hold(gathering->first, port, true, &gathered->held[0]);
	return err ? err : hold(gathering->last, port, false, &gathered->held[1]);
}

static void gather_sample(struct rt_held_port *held, const struct rt_port *port,
			  const struct rt_sample *sample, bool first)
{
	uint64_t before = held->mono_ns;

	if (!first || !held->wall_ns)
		rt_held_note_time(held, sample->mono_ns, sample->wall_ns);
	/* Another port of the same name may have taken its place. */
	if (held->n_entries != port->n_counters)
		return;
	rt_bits_for_each(id, sample->present, port->n_counters) {
		struct rt_entry *entry = &held->entries[id];

		if (!first || !entry->known)
			*entry = (struct rt_entry){ sample->values[id],
						    sample->stamp[port->counters[id].lane],
						    entry->counter, true };
	}
	/* That is worth a look only now and then, unless the sample says so. */
	if (first || (!sample->short_end && held->mono_ns >> 27 == before >> 27))
		return;
	for (size_t id = 0; id < held->n_entries; id++)
		if (!rt_bits_test(sample->present, id) &&
		    rt_reading_lapsed(held->entries[id].mono_ns, sample))
			held->entries[id].known = false;
}

int rt_gather(struct rt_gathering *gathering, const struct rt_item *item)
{
	struct rt_gathered *gathered = item->port ? item->port->user : NULL;

	if (item->type == RT_ITEM_ADDED && item->port)
		return gather_port(gathering, item->port);
	if (!gathered || !gathered->held[1])
		return 0;
	if (item->type == RT_ITEM_SAMPLE) {
		for (int side = 0; side < 2; side++)
			if (gathered->held[side])
				gather_sample(gathered->held[side], item->port, &item->sample,
					      !side);
	} else if (item->type == RT_ITEM_RENAMED) {
		RT_COPY(gathered->held[1]->port.device, item->port->device);
	} else if (item->type == RT_ITEM_REMOVED && item->vanished) {
		gathered->held[1]->gone = true;
	}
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
