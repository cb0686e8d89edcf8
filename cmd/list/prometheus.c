#include "cmd/list/prometheus.h"

#include "cmd/stream/snapshots.h"
#include "libcore/util/name_list.h"

#define LABEL_MAX 256
#define MAX_LABELS 16
/* These texts are labels of port_info. The GIDs are left out, as too long and too changeable. */
#define PORT_LABELS "type,driver,firmware,board_id,hca_type,pci"
#define WITHOUT_SAMPLE PORT_LABELS ",link_layer,gids,vfs_elsewhere"

enum family {
	TX_BYTES, /* the first seven are those of the roles */
	RX_BYTES,
	TX_PACKETS,
	RX_PACKETS,
	RX_DROPS,
	LINK_STATE,
	LINK_RATE,
	EVENTS,
	LEVEL,
	TEXT,
	SATURATED,
	UNREADABLE,
	FAMILIES,
};

static const struct {
	const char *name, *help;
} families[FAMILIES] = {
	{ "tx_bytes_total", "Bytes sent by the port." },
	{ "rx_bytes_total", "Bytes received by the port." },
	{ "tx_packets_total", "Packets sent by the port." },
	{ "rx_packets_total", "Packets received by the port." },
	{ "rx_drops_total", "Packets that the port received and dropped." },
	{ "link_state", "State of the port: 1 down, 2 init, 3 armed, 4 active." },
	{ "link_rate_bytes_per_second", "Nominal rate of the link." },
	{ "events_total",
	  "A native counter. With part_of, that counter has counted the same events." },
	{ "level", "A native gauge or setting." },
	{ "text", "A setting that is a text, which is in the label; always 1." },
	{ "saturated", "1 if the counter has stopped at its top, and so has no other sample." },
	{ "unreadable", "1 if the counter could not be read, and so has no other sample." },
};

static void put_heading(struct output *out, const char *name, const char *help)
{
	output_printf(out, "# HELP rdmatop_%s %s\n# TYPE rdmatop_%s %s\n", name, help, name,
		      strstr(name, "_total") ? "counter" : "gauge");
}

static char *put_label(char *to, const char *name, const char *value)
{
	char cut[LABEL_MAX], text[LABEL_MAX * ESCAPE_GROWTH];

	RT_COPY(cut, value ? value : "");
	*put_text(text, cut) = '\0';
	to = stpcpy(stpcpy(to, name), "=\"");
	for (const char *at = text; *at; *to++ = *at++)
		if (*at == '"' || *at == '\\')
			*to++ = '\\';
	return stpcpy(to, "\",");
}

/* Returns the place for more labels, each of which ends in a comma. */
static char *begin_sample(struct output *out, const char *name, const struct rt_port *port)
{
	char *at = output_room(out, MAX_LABELS * LABEL_MAX * 2 * ESCAPE_GROWTH);

	at = put_label(stpcpy(stpcpy(stpcpy(at, "rdmatop_"), name), "{"), "device", port->device);
	return stpcpy(put_uint(stpcpy(at, "port=\""), port->number), "\",");
}

static void end_sample(struct output *out, char *at, struct cell value)
{
	at = put_cell(stpcpy(at - 1, "} "), &snapshot_columns[SNAP_VALUE], &value, FORMAT_TSV);
	*at++ = '\n';
	output_advance(out, at);
	output_flush_if_full(out);
}

static enum family family_of(const struct rt_counter *counter)
{
	int role = (int)rt_role_of(counter->name);

	if (role < EVENTS)
		return role;
	if (counter->kind == RT_KIND_TEXT)
		return rt_list_has(WITHOUT_SAMPLE, counter->name) ? FAMILIES : TEXT;
	return rt_is_level(counter) ? LEVEL : EVENTS;
}

/* Returns whether the entry has a sample in that family. */
static bool value_in(enum family family, const struct rt_counter *counter,
		     const struct rt_entry *entry, struct cell *value)
{
	struct cell cell = value_cell(counter, entry);
	bool known = cell.state == CELL_KNOWN,
	     full = known && rt_counter_saturated(counter, entry->raw);

	*value = cell_uint(family == UNREADABLE || (family == SATURATED && full));
	/* A link that is down has no rate. */
	if (family == UNREADABLE)
		return !known && rt_role_of(rt_base_name(counter->name)) != RT_LINK_RATE;
	if (family == SATURATED)
		return known && counter->kind == RT_KIND_SATURATES;
	*value = family == LINK_RATE ? cell_uint(cell.uint * (1000000 / 8)) : cell;
	return known && !full && family == family_of(counter);
}

struct stored_port {
	const struct rt_snapshot *snapshot;
	const struct rt_snapshot_port *stored;
};

static bool has_counter(const void *port, const char *name)
{
	const struct stored_port *stored = port;

	return rt_snapshot_entry(stored->snapshot, stored->stored, name) != NULL;
}

static void put_family(struct output *out, const struct rt_snapshot *snapshot, const bool *keep,
		       enum family family)
{
	put_heading(out, families[family].name, families[family].help);
	for (size_t port = 0; port < snapshot->n_ports; port++) {
		const struct rt_snapshot_port *stored = snapshot->ports[port];

		for (size_t i = 0; i < stored->n_entries; i++) {
			const struct rt_counter *counter =
				&snapshot->counters[stored->entries[i].counter];
			char parent[RT_NAME_MAX], *at;
			struct cell value;

			if (!*keep++ || !value_in(family, counter, &stored->entries[i], &value))
				continue;
			at = begin_sample(out, families[family].name, &stored->port);
			if (family >= EVENTS)
				at = put_label(put_label(at, "counter", counter->name), "class",
					       rt_class_name(counter->class));
			if (family == TEXT)
				at = put_label(at, "text",
					       rt_snapshot_text(snapshot, &stored->entries[i]));
			if (family == EVENTS &&
			    rt_catalogue_parent(counter->name, has_counter,
						&(struct stored_port){ snapshot, stored }, parent))
				at = put_label(at, "part_of", parent);
			end_sample(out, at, value);
		}
	}
}

static void put_port_info(struct output *out, const struct rt_snapshot *snapshot,
			  const struct rt_snapshot_port *stored)
{
	const struct rt_port *port = &stored->port;
	char *at = put_label(begin_sample(out, "port_info", port), "guid", port->guid);
	const char *list = PORT_LABELS;
	char name[RT_NAME_MAX];

	at = put_label(put_label(at, "link_layer", port->link_layer), "netdev", port->netdev);
	while (rt_list_next(&list, name, sizeof(name)))
		at = put_label(at, name, rt_snapshot_fact(snapshot, stored, name));
	end_sample(out, at, cell_uint(1));
}

void prometheus_write(struct output *out, const struct rt_snapshot *snapshot, const bool *keep)
{
	struct port_counts counts = { 0 };
	size_t physical = 0;

	put_heading(out, "snapshot_timestamp_seconds", "When these values were read.");
	output_printf(out, "rdmatop_snapshot_timestamp_seconds %llu\n",
		      (unsigned long long)(rt_clock(CLOCK_REALTIME) / RT_SEC));
	put_heading(out, "ports", "Selected RDMA ports.");
	for (size_t i = 0; i < snapshot->n_ports; i++) {
		enum rt_port_type type = snapshot->ports[i]->port.type;

		snapshot_count(&counts, snapshot, snapshot->ports[i]);
		physical += type == RT_TYPE_PHYSICAL || type == RT_TYPE_SOFTWARE;
	}
	output_printf(out, "rdmatop_ports %zu\n", counts.ports);
	put_heading(out, "physical_ports", "Those that are no virtual function or representor.");
	output_printf(out, "rdmatop_physical_ports %zu\n", physical);
	put_heading(out, "port_info", "What the port is; always 1.");
	for (size_t i = 0; i < snapshot->n_ports; i++)
		put_port_info(out, snapshot, snapshot->ports[i]);
	put_heading(out, "port_answered",
		    "0 if the port did not answer, so that its values are missing.");
	for (size_t i = 0; i < snapshot->n_ports; i++)
		end_sample(out, begin_sample(out, "port_answered", &snapshot->ports[i]->port),
			   cell_uint(rt_snapshot_answered(snapshot, snapshot->ports[i])));
	for (int family = 0; family < FAMILIES; family++)
		put_family(out, snapshot, keep, family);
}
