#include "cmd/commands.h"
#include "cmd/output/sparkline.h"
#include "cmd/stream/port_entry.h"
#include "cmd/stream/recording_inputs.h"
#include "cmd/stream/rows.h"
#include "libcore/analysis/slow_rail.h"
#include "libcore/counter/identity.h"
#include "libcore/util/map.h"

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

/* Of one run of samples. */
struct span {
	uint64_t boot; /* a hash of its id */
	struct rt_instant first, last;
};

struct reported {
	struct rt_port port; /* without counters */
	struct rt_summary summary;
	struct rt_rail rail;
	struct span *spans;
	size_t n_spans, place;
};

struct report {
	struct reported **ports;
	size_t count;
	struct rt_map index;
};

static void index_port(struct report *report, const struct reported *reported)
{
	char key[RT_PORT_KEY_MAX];

	die_on_oom(rt_map_put(&report->index, key, rt_port_key(&reported->port, key),
			      reported->place));
}

/* A port that returns, or is in several files, is one row. The index keeps former names too. */
static struct reported *find(struct report *report, const struct rt_port *port)
{
	char key[RT_PORT_KEY_MAX];
	ssize_t index = rt_map_get(&report->index, key, rt_port_key(port, key));
	struct reported *reported;

	if (index >= 0 && rt_port_compare(&report->ports[index]->port, port) == 0)
		return report->ports[index];
	reported = xcalloc(1, sizeof(*reported));
	reported->port = *port;
	reported->port.counters = NULL;
	reported->rail = (struct rt_rail){ reported->port.link_layer, &reported->summary };
	reported->place = report->count;
	index_port(report, reported);
	XGROW(report->ports, report->count);
	return report->ports[report->count++] = reported;
}

static int refuse_overlap(const struct rt_port *port)
{
	return fail("two recordings of %s %s/%u overlap in time, and would count twice", port->host,
		    port->device, port->number);
}

static int check_span(const struct span *a, const struct span *b, const struct rt_port *port)
{
	if (a->boot == b->boot)
		return a->first.mono_ns < b->last.mono_ns && b->first.mono_ns < a->last.mono_ns ?
			       refuse_overlap(port) :
			       EXIT_OK;
	if (rt_boots_overlap(a->last, b->last) ||
	    (a->first.wall_ns < b->last.wall_ns && b->first.wall_ns < a->last.wall_ns))
		return refuse_same_hostname(port->host);
	return EXIT_OK;
}

/* Refuses a run that cannot be added to the others of its row. */
static int add_span(const struct rt_summary_segment *segment)
{
	struct reported *reported = rt_container_of(segment->summary, struct reported, summary);
	const struct rt_meter *meter = &segment->meter;
	const char *boot = meter->port->boot_id;
	uint64_t wall_ns = segment->summary->wall_ns;
	struct span span = { rt_hash(RT_HASH_START, boot, strlen(boot)),
			     { meter->asked, wall_ns - (meter->answered - meter->asked) },
			     { meter->answered, wall_ns } };
	int status = EXIT_OK;

	if (!meter->samples)
		return status;
	for (size_t i = 0; !status && i < reported->n_spans; i++)
		status = check_span(&reported->spans[i], &span, meter->port);
	XGROW(reported->spans, reported->n_spans);
	reported->spans[reported->n_spans++] = span;
	return status;
}

static int read_all(struct report *report, struct inputs *inputs)
{
	struct rt_port_table segments = RT_SEGMENT_TABLE;
	int status = EXIT_OK;
	struct rt_item item;

	while (inputs_next(inputs, &item)) {
		struct rt_summary_segment *segment = port_entry(&segments, &item);

		if (rt_likely(item.type == RT_ITEM_SAMPLE && segment)) {
			int err = rt_segment_add(segment, &item.sample);

			if (rt_unlikely(err == -ERANGE))
				status = status ? status : refuse_overlap(item.port);
			else if (rt_unlikely(err))
				die_on_oom(err);
		} else if (item.type == RT_ITEM_ADDED && segment) {
			segment->summary = &find(report, item.port)->summary;
		} else if (item.type == RT_ITEM_RENAMED && segment) {
			struct reported *reported =
				rt_container_of(segment->summary, struct reported, summary);

			RT_COPY(reported->port.device, item.port->device);
			index_port(report, reported);
		} else if (item.type == RT_ITEM_REMOVED && segment) {
			status = status ? status : add_span(segment);
			rt_segment_end(segment, item.end);
		}
	}
	rt_port_table_free(&segments);
	return status;
}

static double gbps(uint64_t bytes, uint64_t ns)
{
	return rt_delta_gbps(&(struct rt_delta){ bytes, ns });
}

static int by_name(const void *a, const void *b)
{
	return rt_port_compare(&(*(struct reported *const *)a)->port,
			       &(*(struct reported *const *)b)->port);
}

static void find_slow(struct report *report)
{
	struct rt_rail **rails = xcalloc(report->count, sizeof(*rails));

	for (size_t i = 0; i < report->count; i++)
		rails[i] = &report->ports[i]->rail;
	rt_find_slow_rails(rails, report->count);
	free(rails);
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
	for (int each = RT_CLASS_ERRORS; each < RT_CLASSES; each++)
		if (summary->classes[each].members && !summary->classes[each].exact)
			return true;
	return is_lossy(&summary->flows[0]) || is_lossy(&summary->flows[1]);
}

static void put_port(struct rows *rows, const struct reported *reported, double top)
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
	for (int each = RT_CLASS_APP_ERRORS; each < RT_CLASSES; each++)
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
	struct report report = { 0 };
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
	status = worse(status, inputs.status);
	find_slow(&report);
	if (report.count)
		qsort(report.ports, report.count, sizeof(*report.ports), by_name);
	for (size_t i = 0; rows.format == FORMAT_TABLE && i < report.count * STROKES; i++)
		top = MAX(top, stroke_gbps(&report.ports[i / STROKES]->summary, i % STROKES));
	for (size_t i = 0; i < report.count; i++) {
		if (!status)
			put_port(&rows, report.ports[i], top);
		rt_summary_free(&report.ports[i]->summary);
		free(report.ports[i]->spans);
		free(report.ports[i]);
	}
	free(report.ports);
	rt_map_free(&report.index);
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
