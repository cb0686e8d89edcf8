#include "cmd/commands.h"
#include "cmd/output/sparkline.h"
#include "cmd/stream/recording_inputs.h"
#include "cmd/stream/rows.h"
#include "libcore/analysis/report.h"

#define STROKES 16

enum {
	BYTES,
	MEAN,
	BUSY,
	P50,
	P99,
	PEAK,
	FLOW_COLUMNS
};

enum {
	SAMPLES = COMMON_COLUMNS,
	MISSED,
	FLOWS,
	BUSY_PCT = FLOWS + 2 * FLOW_COLUMNS,
	BURSTS,
	ERRORS,
	SLOW,
	OTHER_SUMS, /* the classes that follow `errors` */
	LINK_CHANGES = OTHER_SUMS + RT_CLASS_LINK_CHANGES - RT_CLASS_APP_ERRORS,
	PICTURE,
	COLUMNS,
};

static const struct column columns[COLUMNS] = {
	COMMON_COLUMNS_TITLED(NULL, "HOST"),
	{ "samples", NULL, COL_UINT },
	{ "missed_ticks", NULL, COL_UINT },
	{ "tx_bytes", NULL, COL_UINT, UNIT_BYTES },
	{ "tx_gbps_mean", "TX Gb/s", COL_REAL, UNIT_DECIMAL },
	{ "tx_gbps_busy", "TX BUSY", COL_REAL, UNIT_DECIMAL },
	{ "tx_gbps_p50", NULL, COL_REAL, UNIT_DECIMAL },
	{ "tx_gbps_p99", "TX P99", COL_REAL, UNIT_DECIMAL },
	{ "tx_gbps_max", NULL, COL_REAL, UNIT_DECIMAL },
	{ "rx_bytes", NULL, COL_UINT, UNIT_BYTES },
	{ "rx_gbps_mean", "RX Gb/s", COL_REAL, UNIT_DECIMAL },
	{ "rx_gbps_busy", NULL, COL_REAL, UNIT_DECIMAL },
	{ "rx_gbps_p50", NULL, COL_REAL, UNIT_DECIMAL },
	{ "rx_gbps_p99", NULL, COL_REAL, UNIT_DECIMAL },
	{ "rx_gbps_max", NULL, COL_REAL, UNIT_DECIMAL },
	{ "busy_pct", NULL, COL_REAL, UNIT_DECIMAL },
	{ "bursts", "BURSTS", COL_UINT },
	{ "errors", "ERRORS", COL_UINT },
	{ "slow", NULL, COL_BOOL },
	{ "app_errors", NULL, COL_UINT },
	{ "retransmits", NULL, COL_UINT },
	{ "congestion", NULL, COL_UINT },
	{ "link_changes", NULL, COL_UINT },
	{ "picture", "OVER TIME", COL_TEXT }, /* only a terminal's table has it */
};

static int read_all(struct rt_report *report, struct inputs *inputs)
{
	struct rt_item item;

	while (inputs_next(inputs, &item)) {
		int err = rt_report_add(report, &item);

		if (rt_likely(!err))
			continue;
		if (err == -EEXIST)
			return refuse_same_hostname(item.port->host);
		die_on_oom(err != -ERANGE);
		return fail("two recordings of %s %s/%u overlap in time, and would count twice",
			    item.port->host, item.port->device, item.port->number);
	}
	die_on_oom(rt_report_finish(report));
	return inputs->status;
}

static double gbps(uint64_t bytes, uint64_t ns)
{
	return rt_delta_gbps(&(struct rt_delta){ bytes, ns });
}

static struct cell slow_cell(enum rt_pace pace)
{
	if (pace == RT_PACE_IDLE)
		return ABSENT_CELL;
	return pace == RT_PACE_UNKNOWN ? UNKNOWN_CELL : cell_uint(pace == RT_PACE_SLOW);
}

/* Whether some bytes went uncounted. */
static bool is_lossy(const struct rt_flow *flow)
{
	return flow->total.status && !rt_delta_exact(&flow->total);
}

static void fill_flow(struct cell *cells, const struct rt_flow *flow)
{
	for (int column = 0; column < FLOW_COLUMNS; column++)
		cells[column] = is_lossy(flow) ? UNKNOWN_CELL : ABSENT_CELL;
	if (!flow->ns)
		return;
	cells[BYTES] =
		is_lossy(flow) ? cell_at_least(flow->total.value) : cell_uint(flow->total.value);
	cells[MEAN] = cell_real(gbps(flow->bytes, flow->ns));
	cells[BUSY] =
		flow->busy_ns ? cell_real(gbps(flow->busy_bytes, flow->busy_ns)) : ABSENT_CELL;
	cells[P50] = cell_real(rt_histogram_quantile(&flow->gbps, 0.5));
	cells[P99] = cell_real(rt_histogram_quantile(&flow->gbps, 0.99));
	cells[PEAK] = cell_real(flow->gbps.most);
}

static struct cell sum_cell(const struct rt_sum *sum)
{
	if (!sum->members)
		return ABSENT_CELL;
	return sum->exact ? cell_uint(sum->least) : cell_at_least(sum->least);
}

/* Every port's time is cut into the same number of strokes, so that the pictures line up. */
static double stroke_gbps(const struct rt_summary *summary, size_t stroke)
{
	double whole = 0, start = 0, bytes = 0, width;

	for (size_t bin = 0; bin <= summary->bin; bin++)
		whole += (double)summary->bin_ns[bin];
	width = whole / STROKES;
	for (size_t bin = 0; bin <= summary->bin; start += (double)summary->bin_ns[bin++]) {
		double ns = (double)summary->bin_ns[bin];
		double shared = MIN(start + ns, width * (double)(stroke + 1)) -
				MAX(start, width * (double)stroke);

		bytes += shared > 0 ? (double)summary->bin_bytes[bin] * shared / ns : 0;
	}
	return whole > 0 ? bytes * 8 / width : -1;
}

static bool doubtful(const struct rt_summary *summary)
{
	for (int each = RT_CLASS_ERRORS; rt_class_has_sum(each); each++)
		if (summary->classes[each].members && !summary->classes[each].exact)
			return true;
	return is_lossy(&summary->flows[0]) || is_lossy(&summary->flows[1]);
}

static void put_port(struct rows *rows, const struct rt_reported_port *reported, double top)
{
	const struct rt_summary *summary = &reported->summary;
	char picture[STROKES * SPARK_BYTES + 16], *at = picture;
	struct cell cells[COLUMNS];
	struct eval_input eval_input = { .cells = cells };

	cells_of_port(cells, &reported->port, summary->wall_ns);
	if (!summary->samples)
		cells[COL_TS] = UNKNOWN_CELL;
	cells[SAMPLES] = cell_uint(summary->samples);
	cells[MISSED] = cell_uint(summary->missed);
	for (int side = 0; side < 2; side++)
		fill_flow(&cells[FLOWS + side * FLOW_COLUMNS], &summary->flows[side]);
	cells[BUSY_PCT] =
		summary->judged_ns ?
			cell_real(100 * (double)summary->busy_ns / (double)summary->judged_ns) :
			ABSENT_CELL;
	cells[BURSTS] = summary->judged_ns ? cell_uint(summary->bursts) : ABSENT_CELL;
	cells[SLOW] = slow_cell(reported->rail.pace);
	cells[ERRORS] = sum_cell(&summary->classes[RT_CLASS_ERRORS]);
	for (int each = RT_CLASS_APP_ERRORS; rt_class_has_sum(each); each++)
		cells[OTHER_SUMS + each - RT_CLASS_APP_ERRORS] = sum_cell(&summary->classes[each]);
	/* A port that never gave two samples was stuck, and nothing about it can be ruled out. */
	for (int column = FLOWS; summary->samples < 2 && column < PICTURE; column++)
		if (column != LINK_CHANGES || !summary->departures)
			cells[column] = UNKNOWN_CELL;
	*at = '\0';
	for (size_t i = 0; rows->format == FORMAT_TABLE && summary->bin_ns[0] && i < STROKES; i++)
		at = spark_put(at, stroke_gbps(summary, i), top);
	if (reported->rail.pace == RT_PACE_SLOW)
		stpcpy(at, " << SLOW");
	cells[PICTURE] = cell_text(picture);
	if (doubtful(summary))
		eval_input.unknown_reason = "a counter was reset, saturated or not read throughout";
	conditions_test(&rows->conditions, &eval_input, SCOPE_PORT | SCOPE_ROW, NULL);
	/* For a gate there may have been more, but a port that went away must show as a change. */
	if (summary->departures)
		cells[LINK_CHANGES].state = CELL_KNOWN;
	rows_print(rows, &eval_input);
}

static int report_main(const struct options *options)
{
	struct rt_report report = RT_EMPTY_REPORT;
	struct inputs inputs;
	struct rows rows;
	double top = 0;
	int status;

	if (!options->arguments.count)
		return fail("report takes one or more recordings; see 'rdmatop report --help'");
	inputs_open(&inputs, options, options->arguments);
	status = rows_open(&rows, options, false);
	inputs.conditions = &rows.conditions;
	if (!status)
		status = rows_begin(
			&rows,
			&(struct name_scope){
				{ columns, rows.format == FORMAT_TABLE ? COLUMNS : PICTURE } });
	if (!status)
		status = read_all(&report, &inputs);
	for (size_t i = 0; rows.format == FORMAT_TABLE && i < report.count * STROKES; i++)
		top = MAX(top, stroke_gbps(&report.ports[i / STROKES]->summary, i % STROKES));
	for (size_t i = 0; !status && i < report.count; i++)
		put_port(&rows, report.ports[i], top);
	rt_report_free(&report);
	inputs_close(&inputs);
	status = rows_close(&rows, status);
	return inputs.damaged ? EXIT_ERROR : status;
}

const struct command report_command = {
	.name = "report",
	.summary = "sum up recordings: peaks, bursts and the slow rail",
	.usage = "  rdmatop report [OPTION...] FILE...\n",
	.examples =
		"  rdmatop report job.rec\n"
		"  rdmatop report *.rec --where 'slow==true' --fields host,device,tx_gbps_busy\n"
		"  rdmatop report job.rec -q --fail-if 'errors>0'\n",
	.main = report_main,
	.options = OPTS_ROWS,
	.arguments = ARGS_OTHER,
};
