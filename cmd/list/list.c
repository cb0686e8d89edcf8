#include "cmd/commands.h"
#include "cmd/list/prometheus.h"
#include "cmd/stream/snapshots.h"
#include "libcore/device/facts.h"
#include "libcore/util/name_list.h"

struct list_options {
	bool counters, prometheus, quality;
};

#define AT(member) offsetof(struct list_options, member)

static const struct option_spec own_options[] = {
	{ 0, "counters", NULL, "a snapshot: a row for every counter", OPTION_FLAG, AT(counters) },
	{ 0, "prometheus", NULL, "the snapshot, for node_exporter's textfile collector",
	  OPTION_FLAG, AT(prometheus) },
	{ 0, "quality", NULL, "the snapshot, with all that 'rdmatop quality' reads", OPTION_FLAG,
	  AT(quality) },
};

enum {
	STATE = COMMON_COLUMNS,
	PHYS_STATE,
	LINK_LAYER,
	RATE,
	NETDEV,
	DRIVER,
	FIRMWARE,
	GUID,
	LID,
};

static const char *link_layer_name(uint64_t number)
{
	static const char *const names[] = { "InfiniBand", "Ethernet", "Unknown" };

	return RT_NAME_OF(names, number);
}

/* The columns after `lid` are filled in by name, from the port's facts or counters. */
static const struct column columns[] = {
	COMMON_COLUMNS_TITLED(NULL, NULL),
	{ "state", "STATE", COL_TEXT, UNIT_PLAIN, rt_state_name },
	{ "phys_state", NULL, COL_TEXT, UNIT_PLAIN, rt_phys_state_name },
	{ "link_layer", "LINK", COL_TEXT, UNIT_PLAIN, link_layer_name },
	{ "rate_gbps", "Gb/s", COL_REAL },
	{ "netdev", "NETDEV", COL_TEXT },
	{ "driver", "DRIVER", COL_TEXT },
	{ "firmware", "FIRMWARE", COL_TEXT },
	{ "guid", NULL, COL_TEXT },
	{ "lid", NULL, COL_UINT },
	{ "pci", NULL, COL_TEXT },
	{ "numa_node", NULL, COL_UINT },
	{ "pcie_gts", NULL, COL_REAL },
	{ "pcie_width", NULL, COL_UINT },
	{ "pcie_gts_max", NULL, COL_REAL },
	{ "pcie_width_max", NULL, COL_UINT },
	{ "type", "TYPE", COL_TEXT, UNIT_PLAIN, rt_type_name },
	{ "parent_pci", NULL, COL_TEXT },
	{ "board_id", NULL, COL_TEXT },
	{ "hca_type", NULL, COL_TEXT },
	{ "lanes", NULL, COL_UINT },
	{ "mtu", NULL, COL_UINT },
	{ "sm_lid", NULL, COL_UINT },
	{ "gids", NULL, COL_TEXT },
	{ "pkeys", NULL, COL_TEXT },
	{ "netdev_state", NULL, COL_TEXT },
	{ "netdev_mtu", NULL, COL_UINT },
	{ "links", NULL, COL_TEXT },
	{ "links_down", NULL, COL_UINT },
	{ "down_reason", NULL, COL_TEXT },
};

#define COLUMNS RT_COUNT(columns)

struct listed {
	struct rt_meter meter;
	const char *const *texts;
	uint64_t wall_ns;
	bool late;
};

static bool needs(const struct rows *rows, int column)
{
	return column >= 0 && rows_need(rows, columns[column].name, columns[column].title);
}

/* Each of these is a query to the card, so only those that are shown or tested are made. */
static enum rt_cadence want(void *rows, const struct rt_counter *counter)
{
	static const int column_of[RT_ROLES + 1] = {
		[RT_LINK_RATE] = RATE,
		[RT_LINK_PHYS_STATE] = PHYS_STATE,
		[RT_LINK_LID] = LID,
	};
	enum rt_role role = rt_role_of(counter->name);
	bool wanted = role == RT_LINK_STATE || (column_of[role] && needs(rows, column_of[role]));

	if (role == RT_LINK_RATE)
		wanted |= needs(rows, table_find(TABLE(columns), "lanes"));
	/* The facts are read apart, so that even a stuck card has them. */
	if (counter->class == RT_CLASS_INFO && !rt_list_has(RT_FACT_NAMES, counter->name))
		wanted = needs(rows, table_find(TABLE(columns), rt_base_name(counter->name)));
	return wanted ? RT_READ_TICK : RT_READ_NEVER;
}

static struct cell level_cell(const struct rt_meter *meter, enum rt_role role)
{
	uint64_t level;

	if (!rt_meter_level(meter, role, &level))
		return meter->port->role[role] < 0 ? ABSENT_CELL : UNKNOWN_CELL;
	if (role == RT_LINK_RATE)
		return level ? cell_real((double)level / 1000) : UNKNOWN_CELL;
	if (role == RT_LINK_LID) /* 0 is no address: the port has none, or has not been given one */
		return level ? cell_uint(level) : ABSENT_CELL;
	return cell_state_name(role == RT_LINK_STATE ? rt_state_name(level) :
						       rt_phys_state_name(level));
}

struct row {
	struct cell cells[COLUMNS];
	char *texts[COLUMNS];
};

static void take_fact(void *context, const char *name, const char *text, double number)
{
	int at = table_find(TABLE(columns), name);
	struct row *row = context;

	if (at >= 0 && text)
		row->cells[at] = cell_text(row->texts[at] = xcheck(strdup(text)));
	else if (at >= 0)
		row->cells[at] = columns[at].type == COL_REAL ? cell_real(number) :
								cell_uint((uint64_t)number);
}

static void fill_facts(struct row *row, const struct live *live, const struct rt_port *port)
{
	const struct rt_inventory *inventory = rt_sampler_inventory(live->sampler, port);
	int device = rt_dir_open(live->host.root.fd, RT_CLASS_DIR "/%s", port->device);

	if (!inventory->addr.error)
		rt_facts_read(&(struct rt_fact_request){ &live->host.root, device, &inventory->addr,
							 port->link_layer, inventory->driver,
							 take_fact, row });
	rt_close(&device);
}

static struct cell info_cell(const struct listed *listed, const char *name)
{
	const struct rt_meter *meter = &listed->meter;
	int id = rt_port_find_any_leg(meter->port, name);

	if (id < 0 || !meter->readings[id].seen)
		return id >= 0 && (rt_meter_silent(meter) || !meter->port->counters[id].optional) ?
			       UNKNOWN_CELL :
			       ABSENT_CELL;
	if (meter->port->counters[id].kind == RT_KIND_TEXT)
		return cell_text(listed->texts[id]);
	return meter->readings[id].raw ? cell_uint(meter->readings[id].raw) : ABSENT_CELL;
}

static void put_port(struct rows *rows, struct live *live, const struct listed *listed,
		     struct port_counts port_counts)
{
	const struct rt_meter *meter = &listed->meter;
	const struct rt_port *port = meter->port;
	struct row row = { 0 };
	struct cell *cells = row.cells;

	for (size_t column = LID + 1; column < COLUMNS; column++)
		cells[column] = info_cell(listed, columns[column].name);
	fill_facts(&row, live, port);
	cells_of_port(cells, port, listed->wall_ns);
	cells[STATE] = level_cell(meter, RT_LINK_STATE);
	cells[PHYS_STATE] = level_cell(meter, RT_LINK_PHYS_STATE);
	cells[RATE] = level_cell(meter, RT_LINK_RATE);
	cells[NETDEV] = cell_text(port->netdev);
	cells[GUID] = cell_text(port->guid);
	cells[LID] = level_cell(meter, RT_LINK_LID);
	/* What a port that cannot be listed seems to lack is unknown. */
	for (size_t column = STATE; column < COLUMNS; column++)
		if (port->role[RT_UNREAD] >= 0 && rt_meter_silent(meter) &&
		    cells[column].state == CELL_ABSENT)
			cells[column] = UNKNOWN_CELL;
	if (listed->late)
		conditions_undecided(&rows->conditions, "%s/%u " TIMED_OUT, port->device,
				     port->number);
	rows_put(rows, &(struct eval_input){ .cells = cells, .port_counts = port_counts });
	for (size_t column = 0; column < COLUMNS; column++)
		free(row.texts[column]);
}

struct listing {
	struct listed *ports;
	size_t count;
	struct port_counts counts;
};

static void take(void *context, const struct rt_item *item)
{
	struct listing *listing = context;
	struct listed *listed;

	if (item->type != RT_ITEM_SAMPLE)
		return;
	XGROW(listing->ports, listing->count);
	listed = &listing->ports[listing->count++];
	die_on_oom(rt_meter_init(&listed->meter, item->port));
	rt_meter_update(&listed->meter, &item->sample);
	listed->wall_ns = item->sample.wall_ns;
	listed->texts = item->sample.texts;
	listed->late = item->sample.late;
	port_counts_add(&listing->counts, &listed->meter);
}

static int list_ports(struct rows *rows, struct live *live)
{
	struct listing listing = { 0 };
	int status = live_follow(live, &(struct live_consumer){ take, .context = &listing });

	for (size_t i = 0; i < listing.count; i++) {
		put_port(rows, live, &listing.ports[i], listing.counts);
		rt_meter_free(&listing.ports[i].meter);
	}
	conditions_test(&rows->conditions, &(struct eval_input){ .port_counts = listing.counts },
			SCOPE_HOST, live->host.name);
	free(listing.ports);
	return status;
}

static void put_snapshot(struct rows *rows, const struct rt_snapshot *snapshot)
{
	const struct list_options *own = rows->options->own;
	bool prometheus = own->prometheus, *keep = NULL;
	struct cell cells[SNAP_COLUMNS];
	struct eval_input eval_input = { .cells = cells };
	size_t count = 0;

	for (size_t port = 0; port < snapshot->n_ports; port++) {
		const struct rt_snapshot_port *stored = snapshot->ports[port];

		snapshot_count(&eval_input.port_counts, snapshot, stored);
		if (rt_snapshot_entry(snapshot, stored, rt_role_name(RT_UNREAD)))
			snapshot_note_unread(&rows->conditions, &stored->port);
	}
	rows->writer.quiet |= prometheus;
	rows->writer.header &= !prometheus;
	for (size_t port = 0; port < snapshot->n_ports; port++) {
		for (size_t i = 0; i < snapshot->ports[port]->n_entries; i++) {
			snapshot_fill_held(cells, snapshot, snapshot->ports[port], i);
			rows_put(rows, &eval_input);
			XGROW(keep, count);
			keep[count++] = conditions_keeps(&rows->conditions, &eval_input);
		}
	}
	if (prometheus && !GIVEN(rows->options, QUIET))
		prometheus_write(&rows->out, snapshot, keep);
	eval_input.cells = NULL;
	conditions_test(&rows->conditions, &eval_input, SCOPE_HOST, own_host_name());
	free(keep);
}

static int list_counters(const struct options *options)
{
	const struct list_options *own = options->own;
	struct rt_snapshot snapshot = { 0 };
	struct rows rows;
	int status = rows_open(&rows, options, false);

	if (!status && own->prometheus && options->given & (OPT(JSON) | OPT(TSV) | OPT(FIELDS)))
		status = fail("--prometheus excludes --json, --tsv and --fields");
	if (!status)
		status = snapshot_take(&snapshot, options,
				       (struct snapshot_request){ &rows.conditions,
								  TABLE(snapshot_columns),
								  .quality = own->quality });
	if (!status)
		status = rows_begin(
			&rows, &(struct name_scope){ TABLE(snapshot_columns), .port_counts = true,
						     .find_counter = snapshots_find,
						     .context = (const struct rt_snapshot *[]){
							     &snapshot, NULL } });
	if (!status)
		put_snapshot(&rows, &snapshot);
	rt_snapshot_free(&snapshot);
	return rows_close(&rows, status);
}

static int list_links(const struct options *options)
{
	struct live live = { 0 };
	struct rows rows;
	int status = rows_open(&rows, options, false);

	if (!status)
		status = rows_begin(&rows,
				    &(struct name_scope){ TABLE(columns), .port_counts = true });
	if (!status)
		status = live_open(&live, options,
				   &(struct live_request){ .want = want,
							   .context = &rows,
							   .once = true,
							   .wishes.info = true });
	live.quiet = true;
	if (!status)
		status = list_ports(&rows, &live);
	status = rows_close(&rows, status);
	live_close(&live);
	return status;
}

static int list_main(const struct options *options)
{
	const struct list_options *own = options->own;

	return own->counters || own->prometheus || own->quality ? list_counters(options) :
								  list_links(options);
}

const struct command list_command = {
	.name = "list",
	.summary = "show the ports, or a snapshot of their counters",
	.usage = "  rdmatop list [PORTS...] [OPTION...]\n",
	.examples =
		"  rdmatop list\n"
		"  rdmatop list --fields device,state,rate_gbps --json\n"
		"  rdmatop list -q --fail-if 'active_ports<2' --fail-if 'rate_gbps<200'\n"
		"  rdmatop list --counters --json -o %h.json\n"
		"  rdmatop list --counters --prometheus -o /var/lib/prometheus/node-exporter/rdma.prom\n",
	.main = list_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(TIMEOUT),
	OWN_OPTIONS(struct list_options, own_options),
	.class_hint = ". For one class, use --where class==NAME with --counters",
};
