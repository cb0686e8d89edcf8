#include "cmd/commands.h"
#include "cmd/proc/child.h"
#include "cmd/proc/orphans.h"
#include "cmd/proc/process.h"
#include "cmd/proc/stragglers.h"
#include "cmd/stream/live_sampler.h"
#include "cmd/stream/rows.h"
#include "cmd/stream/tracing.h"
#include "libcore/owner/resource_query.h"

#define QUERY_TIMEOUT_NS RT_SEC

enum {
	EVENT = COMMON_COLUMNS,
	PID,
	COMM,
	QPN,
	BYTES,
	LATENCY,
	ERROR,
	DETAIL,
	ERRNO,
	COUNT,
	COLUMNS
};

static const struct column columns[COLUMNS] = {
	COMMON_COLUMNS_TITLED("TIME", NULL),
	{ "event", "EVENT     ", COL_TEXT, UNIT_PLAIN, rt_event_name, COLUMN_KEY },
	{ "pid", "    PID", COL_UINT, .flags = COLUMN_KEY },
	{ "comm", "COMMAND        ", COL_TEXT },
	{ "qpn", "   QPN", COL_UINT, .flags = COLUMN_KEY },
	{ "bytes", "BYTES", COL_UINT, UNIT_BYTES },
	{ "latency_ns", "LATENCY", COL_UINT, UNIT_NS },
	{ "error", "ERROR ", COL_TEXT, .flags = COLUMN_ERRNO_NAME },
	{ "detail", "DETAIL", COL_TEXT },
	{ "errno", NULL, COL_UINT },
	{ "count", NULL, COL_UINT },
};

struct trace {
	struct rows rows;
	struct rt_host host;
	struct rt_tracer *tracer;
	const char *host_name;
	uint64_t wall_offset, events, lost;
};

static struct cell unless_zero(uint64_t value)
{
	return value ? cell_uint(value) : ABSENT_CELL;
}

static bool enough(const struct trace *trace)
{
	return trace->rows.options->count && trace->events >= trace->rows.options->count;
}

static void put_event(void *context, const struct trace_event *event)
{
	struct trace *trace = context;
	bool lost = event->kind == TRACE_LOST;
	int error = rt_event_errno(event);
	char detail[DETAIL_MAX], name[16];
	struct cell cells[COLUMNS];

	if (enough(trace))
		return;
	trace->events += !lost;
	trace->lost += lost ? event->bytes : 0;
	rt_event_detail(event, detail, sizeof(detail));
	cells[COL_TS] = cell_uint(event->mono_ns + trace->wall_offset);
	cells[COL_HOST] = cell_text(trace->host_name);
	cells[COL_DEVICE] = cell_text(event->device);
	cells[COL_PORT] = unless_zero(event->port);
	cells[EVENT] = cell_text(rt_event_name(event->kind));
	cells[PID] = unless_zero(event->pid);
	cells[COMM] = cell_text(event->comm);
	cells[QPN] = event->qpn == TRACE_UNKNOWN ? ABSENT_CELL : cell_uint(event->qpn);
	cells[BYTES] = lost ? ABSENT_CELL : unless_zero(event->bytes);
	/* The driver pinned the memory by a function that has no probe. */
	if (event->kind == TRACE_MR_REG && !event->bytes && !error)
		cells[BYTES] = UNKNOWN_CELL;
	cells[LATENCY] = unless_zero(event->latency_ns);
	cells[ERROR] = error ? cell_text(errno_name(error, name, sizeof(name))) : ABSENT_CELL;
	cells[DETAIL] = cell_text(detail);
	cells[ERRNO] = unless_zero((uint64_t)error);
	cells[COUNT] = cell_uint(lost ? event->bytes : 1);
	rows_put(&trace->rows, &(struct eval_input){ .cells = cells });
}

static void put_events(void *context, uint64_t deadline)
{
	struct trace *trace = context;

	trace->wall_offset = rt_wall_offset();
	rt_tracer_poll(trace->tracer, deadline, put_event, trace);
	writer_flush(&trace->rows.writer);
}

/* The kernel is asked, since --failed and lost events hide queue pairs from the trace. */
static pid_t find_holder(void *context)
{
	struct trace *trace = context;
	struct rt_selection selection = options_selection(trace->rows.options);
	struct rt_resource_query query;
	pid_t holder = 0;
	int err = rt_resource_query_begin(&query, &trace->host, &selection);

	if (!err)
		err = rt_resource_query_end(&query, rt_now() + QUERY_TIMEOUT_NS);
	for (size_t i = 0; !err && !holder && i < query.n_usages; i++)
		if ((query.usages[i].qps || query.usages[i].more_qps) &&
		    orphans_include((pid_t)query.usages[i].owner->pid))
			holder = (pid_t)query.usages[i].owner->pid;
	if (rt_resource_query_free(&query))
		process_note_stuck();
	return holder;
}

static void follow(struct trace *trace)
{
	const struct options *options = trace->rows.options;
	uint64_t end = options->duration ? rt_now() + options->duration : RT_NEVER;

	log_info("ready: tracing through %s", rt_tracer_transport(trace->tracer));
	if (options->command)
		child_release();
	do {
		put_events(trace, end);
	} while (rt_now() < end && !enough(trace) &&
		 !rows_give_up(&trace->rows, options_bounded(options)) &&
		 (options->command ? child_running() : !process_stopping()));
	if (options->command && !child_running())
		stragglers_check(&trace->rows.conditions,
				 &(struct straggler_ops){ find_holder, put_events }, trace);
	rt_tracer_finish(trace->tracer, put_event, trace);
	if (trace->lost && trace->rows.conditions.n_gates)
		conditions_undecided(&trace->rows.conditions,
				     "%llu events were lost, and cannot be judged",
				     (unsigned long long)trace->lost);
	if (trace->lost)
		log_warn("%llu events were lost; try a larger --ring-size",
			 (unsigned long long)trace->lost);
}

static int trace_main(const struct options *options)
{
	struct trace trace = { .host.root.fd = -1, .host_name = own_host_name() };
	int status = rows_open(&trace.rows, options, true);

	trace.rows.conditions.empty_is_fine = true;
	if (!options->command)
		process_catch_stop();
	if (!status)
		status = live_open_selected(&trace.host, options);
	if (!status)
		status = tracing_open(&trace.tracer, &trace.host, options, options->own,
				      &trace.rows.conditions);
	if (!status)
		status = rows_begin(&trace.rows, &(struct name_scope){ TABLE(columns) });
	if (!status)
		follow(&trace);
	rt_tracer_close(trace.tracer);
	rt_host_close(&trace.host);
	return rows_close(&trace.rows, status);
}

#define AT(member) offsetof(struct tracing_options, member)

static const struct option_spec own_options[] = {
	{ 0, "failed", NULL, "only calls and connections that failed", OPTION_FLAG, AT(failed) },
	{ 0, "transport", "KIND", "ringbuf or perf (default: ringbuf, if the kernel has it)",
	  OPTION_TEXT, AT(transport) },
	{ 0, "ring-size", "SIZE", "bytes of events in flight, such as 64K (default: 8M)",
	  OPTION_SIZE, AT(ring_size) },
};

const struct command trace_command = {
	.name = "trace",
	.summary = "stream control-path events, and the calls that fail",
	.usage = "  rdmatop trace [PORTS...] [OPTION...] [-- CMD...]\n",
	.examples = "  sudo rdmatop trace --failed\n"
		    "  sudo rdmatop trace --json -o events.json -- ./train.sh\n"
		    "  sudo rdmatop trace mlx5_0 --where 'event==mr_reg && latency_ns>1e6'\n",
	.main = trace_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(DURATION) | OPT(COUNT) | OPT(PID),
	.help = { [OPT_VERBOSE] = "show libbpf's log, which says why a probe does not load" },
	OWN_OPTIONS(struct tracing_options, own_options),
	.runs = true,
	.adopts_orphans = true,
};
