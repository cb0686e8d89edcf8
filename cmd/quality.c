#include "cmd/commands.h"
#include "cmd/stream/recording_inputs.h"
#include "cmd/stream/snapshots.h"
#include "libcore/analysis/link_quality.h"

#define DEFAULT_WINDOW_NS RT_SEC
#define BIN_PREFIX "fec_bin_"

struct quality_options {
	const char *since;
};

static const struct option_spec own_options[] = {
	{ 0, "since", "SNAPSHOT", "measure from a snapshot of 'rdmatop list --quality'",
	  OPTION_INPUT, offsetof(struct quality_options, since) },
};

/* X(field, member of struct rt_link_quality, title, type, unit) */
/* clang-format off */
#define FIGURES(X) \
	X("rate_gbps", rate_gbps, NULL, COL_REAL, UNIT_PLAIN) \
	X("raw_ber", raw_ber, "RAW BER", COL_REAL, UNIT_RATIO) \
	X("effective_ber", effective_ber, "EFF BER", COL_REAL, UNIT_RATIO) \
	X("ber_bound", least_ber, NULL, COL_REAL, UNIT_RATIO) \
	X("corrected_bits", corrected_bits, NULL, COL_UINT, UNIT_COUNT) \
	X("symbol_errors", symbol_errors, NULL, COL_UINT, UNIT_COUNT) \
	X("crc_errors", crc_errors, "CRC", COL_UINT, UNIT_COUNT) \
	X("fec_corrected_blocks", fec_corrected_blocks, NULL, COL_UINT, UNIT_COUNT) \
	X("fec_uncorrectable_blocks", fec_uncorrectable_blocks, NULL, COL_UINT, UNIT_COUNT) \
	X("temperature_celsius", temperature, "TEMP C", COL_REAL, UNIT_PLAIN) \
	X("module_temperature_celsius", module_temperature, NULL, COL_REAL, UNIT_PLAIN) \
	X("rx_power_dbm_min", rx_power_min, "RX dBm", COL_REAL, UNIT_PLAIN) \
	X("rx_power_dbm_max", rx_power_max, NULL, COL_REAL, UNIT_PLAIN) \
	X("tx_power_dbm_min", tx_power_min, NULL, COL_REAL, UNIT_PLAIN) \
	X("tx_power_dbm_max", tx_power_max, NULL, COL_REAL, UNIT_PLAIN) \
	X("pcie_stalls", pcie_stalls, NULL, COL_UINT, UNIT_COUNT) \
	X("pcie_signal_errors", pcie_signal_errors, NULL, COL_UINT, UNIT_COUNT) \
	X("pcie_aer_errors", pcie_aer_errors, NULL, COL_UINT, UNIT_COUNT)
/* clang-format on */
#define FIGURE_ID(name, member, title, type, unit) FIGURE_##member,
#define FIGURE_COLUMN(name, member, title, type, unit) { name, title, type, unit },
#define FIGURE_CELL(name, member, title, type, unit) \
	cells[FIGURE_##member] = figure_cell(quality.member, type);

enum {
	LINK = COMMON_COLUMNS,
	STATE,
	WINDOW,
	FIGURES(FIGURE_ID) LANE_ERRORS,
	FEC_HISTOGRAM,
	DOWN_REASON,
	COLUMNS
};

static const struct column columns[COLUMNS] = {
	COMMON_COLUMNS_TITLED(NULL, NULL),
	{ "link", "LINK", COL_TEXT, .flags = COLUMN_KEY },
	{ "state", "STATE", COL_TEXT, UNIT_PLAIN, rt_state_name },
	{ "dt_ns", NULL, COL_UINT, UNIT_NS },
	FIGURES(FIGURE_COLUMN){ "lane_errors", NULL, COL_TEXT },
	{ "fec_histogram", NULL, COL_TEXT },
	{ "down_reason", "WHY DOWN", COL_TEXT },
};

struct measured {
	struct rows rows;
	struct rt_snapshot before, after;
	struct rt_comparison comparison;
};

static struct cell figure_cell(struct rt_figure figure, enum column_type type)
{
	if (figure.certainty == RT_MEASURED)
		return type == COL_UINT ? cell_uint((uint64_t)figure.value) :
					  cell_real(figure.value);
	if (figure.certainty == RT_AT_LEAST)
		return type == COL_UINT ? cell_at_least((uint64_t)figure.value) :
					  cell_real_at_least(figure.value);
	if (figure.certainty == RT_AT_MOST)
		return cell_at_most(figure.value);
	return figure.certainty == RT_IN_DOUBT ? UNKNOWN_CELL : ABSENT_CELL;
}

/* Appends " KEY=COUNT" to a list that the caller frees. */
static void append(char **list, const char *key, struct rt_figure count)
{
	char *before = *list;

	if (count.certainty != RT_MEASURED)
		return;
	*list = xasprintf("%s%s%s=%.0f", before ? before : "", before ? " " : "", key, count.value);
	free(before);
}

static char *histogram_of(const struct rt_comparison *comparison, const char *leg)
{
	const struct rt_port *port = &comparison->port;
	char *list = NULL;

	for (size_t id = 0; id < port->n_counters; id++) {
		const char *name = rt_base_name(port->counters[id].name);

		if (strncmp(name, BIN_PREFIX, strlen(BIN_PREFIX)) == 0 &&
		    rt_leg_counter(port, leg, name) == (int)id)
			append(&list, name + strlen(BIN_PREFIX), rt_rise_of(comparison, (int)id));
	}
	return list;
}

static const struct rt_entry *latest(const struct measured *measured, const struct rt_pair *pair,
				     const char *leg, const char *name)
{
	char full[2 * RT_NAME_MAX];
	const struct rt_entry *entry = rt_snapshot_entry(
		&measured->after, pair->after, rt_name_of_leg(leg, name, full, sizeof(full)));

	return entry && entry->known ? entry : NULL;
}

static void fill_state(struct cell *cells, const struct measured *measured,
		       const struct rt_pair *pair, const char *leg)
{
	const struct rt_entry *state = latest(measured, pair, leg, rt_role_name(RT_LINK_STATE));
	const struct rt_entry *phys_state =
		latest(measured, pair, leg, rt_role_name(RT_LINK_PHYS_STATE));
	const char *reason =
		rt_snapshot_text(&measured->after, latest(measured, pair, leg, "down_reason"));

	cells[STATE] = cell_state_name(state ? rt_state_name(state->raw) : NULL);
	/* InfiniBand gives no reason but the state of its physical layer. */
	if (!reason && state && state->raw == RT_STATE_DOWN && phys_state)
		reason = rt_phys_state_name(phys_state->raw);
	cells[DOWN_REASON] = cell_text(reason);
}

static void put_link(struct measured *measured, const struct rt_pair *pair, const char *netdev,
		     const char *leg)
{
	struct rt_link_quality quality;
	struct cell cells[COLUMNS];
	char *lanes = NULL, *histogram = histogram_of(&measured->comparison, leg);

	rt_link_quality(&quality, &measured->comparison, leg);
	for (int lane = 0; lane < RT_MAX_LANES; lane++)
		append(&lanes, (char[]){ (char)('0' + lane), '\0' }, quality.lane_errors[lane]);
	cells_of_port(cells, &pair->after->port, pair->after->wall_ns);
	cells[LINK] = cell_text(netdev);
	fill_state(cells, measured, pair, leg);
	cells[WINDOW] = quality.window_ns ? cell_uint(quality.window_ns) : UNKNOWN_CELL;
	FIGURES(FIGURE_CELL)
	cells[LANE_ERRORS] = cell_text(lanes);
	cells[FEC_HISTOGRAM] = cell_text(histogram);
	rows_put(&measured->rows, &(struct eval_input){ .cells = cells });
	free(lanes);
	free(histogram);
}

static void put_port(struct measured *measured, const struct rt_pair *pair)
{
	const char *links = rt_snapshot_fact(&measured->after, pair->after, "links");
	char *copy, *rest;

	if (!links || !strchr(links, ' ')) {
		put_link(measured, pair, links, NULL);
		return;
	}
	for (rest = copy = xcheck(strdup(links)); rest;) {
		const char *leg = strsep(&rest, " ");

		put_link(measured, pair, leg, leg);
	}
	free(copy);
}

/* Those have no cable of their own, unless a virtual function is all that can be seen of it. */
static bool has_cable(const struct rt_snapshot *snapshot, const struct rt_snapshot_port *stored)
{
	return stored->port.type != RT_TYPE_REPRESENTOR &&
	       !rt_snapshot_left_alone(snapshot, stored) &&
	       !rt_snapshot_fact(snapshot, stored, "parent_pci");
}

static void put_ports(struct measured *measured)
{
	const struct rt_selection selection = options_selection(measured->rows.options);
	struct rt_side before = { &measured->before, measured->before.ports,
				  measured->before.n_ports };
	struct rt_side after = { &measured->after, measured->after.ports, measured->after.n_ports,
				 true };
	struct rt_pair *pairs = xcalloc(before.count + after.count, sizeof(*pairs));
	size_t count = rt_pair_ports(pairs, &before, &after);

	for (const struct rt_pair *pair = pairs; pair < pairs + count; pair++) {
		const struct rt_snapshot_port *stored = pair->after ? pair->after : pair->before;
		struct rt_port_addr addr = rt_port_addr_of(&stored->port);

		if (!rt_selects(&selection, &addr) ||
		    !(has_cable(pair->after ? after.snapshot : before.snapshot, stored) ||
		      rt_selection_names(&selection, &addr)))
			continue;
		if (!pair->after) {
			fail_if_note_gap(&measured->rows.conditions, "%s/%u has gone",
					 stored->port.device, stored->port.number);
			continue;
		}
		die_on_oom(rt_compare(&measured->comparison, pair, &before, &after));
		put_port(measured, pair);
	}
	free(pairs);
}

static int take(struct measured *measured, struct rt_snapshot *snapshot, bool allow_no_match)
{
	return snapshot_take(snapshot, measured->rows.options,
			     (struct snapshot_request){ &measured->rows.conditions, TABLE(columns),
							allow_no_match, .quality = true });
}

static int load(struct rt_snapshot *snapshot, const char *path)
{
	struct rt_input_buffer input;
	int err = rt_input_open(&input, path), status;

	if (!err)
		err = rt_snapshot_read(snapshot, &input);
	status = err ? input_failure(&input, path, err) : EXIT_OK;
	rt_input_close(&input);
	rt_snapshot_finish(snapshot);
	return status ? status : snapshot_keep_own_host(snapshot, path, &(bool){ false });
}

static int measure(struct measured *measured, const char *since, uint64_t window_ns)
{
	int status =
		since ? load(&measured->before, since) : take(measured, &measured->before, false);
	uint64_t end = rt_now() + window_ns;

	if (!status && !since && !measured->before.n_ports)
		return fail("there is no RDMA device; " NO_DEVICE_HELP);
	while (!status && !since && rt_now() < end)
		rt_sleep_until(end);
	return status ? status : take(measured, &measured->after, !since);
}

static int quality_main(const struct options *options)
{
	const struct quality_options *own = options->own;
	struct measured measured = { 0 };
	int status;

	if (own->since && options->duration)
		return fail("--since and -d exclude each other");
	status = rows_open(&measured.rows, options, false);
	if (!status)
		status = rows_begin(&measured.rows, &(struct name_scope){ TABLE(columns) });
	if (!status)
		status = measure(&measured, own->since,
				 options->duration ? options->duration : DEFAULT_WINDOW_NS);
	if (!status)
		put_ports(&measured);
	status = rows_close(&measured.rows, status);
	rt_comparison_free(&measured.comparison);
	rt_snapshot_free(&measured.before);
	rt_snapshot_free(&measured.after);
	return status;
}

const struct command quality_command = {
	.name = "quality",
	.summary = "measure each cable: bit error rates, light and temperature",
	.usage = "  rdmatop quality [PORTS...] [-d TIME | --since SNAPSHOT] [OPTION...]\n",
	.examples =
		"  rdmatop quality\n"
		"  rdmatop quality -d 1m --fail-if 'effective_ber>1e-12'\n"
		"  rdmatop list --quality -o night.json; sleep 3h; rdmatop quality --since night.json\n",
	.main = quality_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(TIMEOUT) | OPT(DURATION),
	.help = { [OPT_DURATION] = "measure for this long (default: 1s)" },
	OWN_OPTIONS(struct quality_options, own_options),
};
