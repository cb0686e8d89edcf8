#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/proc/child.h"
#include "cmd/proc/marks.h"
#include "cmd/proc/preload.h"
#include "cmd/proc/process.h"
#include "cmd/stream/counter_filter.h"
#include "cmd/stream/port_entry.h"
#include "cmd/stream/recording_file.h"
#include "cmd/stream/snapshots.h"
#include "cmd/stream/tracing.h"

#define PERIODIC_WORK_NS (20 * RT_MS)
#define PROGRESS_EVERY (250 * RT_MS)
#define ROW_OPTIONS (OPT(FIELDS) | OPT(NO_HEADER) | OPT(QUIET) | OPT(WHERE) | OPT(FAIL_IF))

struct record_options {
	bool events, verbs;
};

#define AT(member) offsetof(struct record_options, member)

static const struct option_spec own_options[] = {
	{ 0, "events", NULL, "also record the events of 'rdmatop trace'", OPTION_FLAG, AT(events) },
	{ 0, "verbs", NULL, "also record each process's bytes, as 'rdmatop run' counts",
	  OPTION_FLAG, AT(verbs) },
};

struct followed {
	uint64_t latest_ns;  /* of its last sample */
	uint64_t unanswered; /* ticks since then */
};

struct record {
	const struct options *options;
	const struct record_options *own;
	struct live live;
	struct available_counters available_counters;
	bool to_rows, progress, released;
	struct rows rows;
	struct recording_file recording_file;
	struct rt_mpsc marks;
	struct preload preload;
	struct rt_tracer *tracer;
	struct rt_port_table ports; /* of struct followed */
	uint64_t intervals, intervals_ns;
	uint64_t samples, missed, first_ns, last_ns, periodic_work_ns, shown;
};

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	struct record *record = context;

	available_counters_add(&record->available_counters, counter);
	return recording_cadence(record->options->counters, counter);
}

/* With `all`, a counter that was not read has a row too, so that no older one passes for it. */
static void put_rows(struct record *record, const struct rt_port *port,
		     const struct rt_sample *sample, bool all)
{
	int state = port->role[RT_LINK_STATE];
	bool silent =
		all && !sample->late && state >= 0 && !rt_bits_test(sample->present, (size_t)state);
	struct cell cells[SNAP_COLUMNS];

	for (size_t id = 0; id < port->n_counters; id++) {
		const struct rt_counter *counter = &port->counters[id];
		struct rt_entry entry = { .mono_ns = sample->mono_ns,
					  .known = rt_bits_test(sample->present, id) };

		if (!entry.known && !all)
			continue;
		if (entry.known)
			entry = (struct rt_entry){ sample->values[id], sample->stamp[counter->lane],
						   0, true };
		snapshot_fill(cells, port, counter, &entry, sample->wall_ns,
			      (int64_t)record->live.host_ports);
		if (silent && !entry.known)
			snapshot_mark_unknown(cells);
		rows_put(&record->rows, &(struct eval_input){ .cells = cells });
	}
}

static void count(struct record *record, struct followed *followed, const struct rt_sample *sample)
{
	followed->unanswered = sample->late ? followed->unanswered + 1 : 0;
	if (sample->late)
		return;
	record->intervals += followed->latest_ns != 0;
	record->intervals_ns += followed->latest_ns ? sample->mono_ns - followed->latest_ns : 0;
	followed->latest_ns = sample->mono_ns;
	record->samples++;
	record->missed += sample->missed;
	record->first_ns = record->first_ns ? record->first_ns : sample->mono_ns;
	record->last_ns = MAX(record->last_ns, sample->mono_ns);
}

static void take(void *context, const struct rt_item *item)
{
	struct record *record = context;
	const struct rt_sample *sample = &item->sample;
	struct followed *followed = port_entry(&record->ports, item);
	bool sampled = item->type == RT_ITEM_SAMPLE;

	if (sampled)
		count(record, followed, sample);
	if (!record->to_rows)
		recording_file_put(&record->recording_file, item);
	else if (sampled)
		put_rows(record, item->port, sample,
			 !sample->tick || sample->final_incomplete || followed->unanswered == 1);
}

static void note_silent_ports(struct record *record)
{
	for (size_t i = 0; i < rt_sampler_ports(record->live.sampler); i++) {
		const struct rt_port *port = rt_sampler_port(record->live.sampler, i);
		const struct followed *followed = rt_port_table_find(&record->ports, port);
		uint64_t unanswered = followed ? followed->unanswered : 0;

		record->missed += unanswered;
		if (unanswered)
			conditions_undecided(&record->rows.conditions,
					     "%s/%u " TIMED_OUT " at the end", port->device,
					     port->number);
	}
}

static void note_event(void *recording_file, const struct trace_event *event)
{
	char name[48], detail[DETAIL_MAX], text[DETAIL_MAX + 128], code[16], qpn[24] = "";
	int error = rt_event_errno(event);

	rt_event_detail(event, detail, sizeof(detail));
	if (event->qpn != TRACE_UNKNOWN)
		snprintf(qpn, sizeof(qpn), " qpn %u", event->qpn);
	snprintf(name, sizeof(name), error ? "%s %s" : "%s", rt_event_name(event->kind),
		 errno_name(error, code, sizeof(code)));
	snprintf(text, sizeof(text), "%s%s%s%s", event->device, qpn,
		 event->device[0] && detail[0] ? ": " : "", detail);
	recording_file_note(
		recording_file,
		&(struct rt_note){ RT_NOTE_EVENT, event->mono_ns, .duration_ns = event->latency_ns,
				   .bytes = event->kind == TRACE_LOST ? 0 : event->bytes,
				   .pid = event->pid, .name = name, .comm = event->comm,
				   .detail = text });
}

static void describe(const struct record *record, char *text, size_t size)
{
	size_t ports = record->samples - record->intervals;
	double ns = (double)(record->last_ns - record->first_ns);
	char span[NUMBER_MAX], interval[NUMBER_MAX] = "unknown";

	*put_human(span, ns, UNIT_NS) = '\0';
	if (record->intervals)
		*put_human(interval, (double)record->intervals_ns / (double)record->intervals,
			   UNIT_NS) = '\0';
	snprintf(text, size,
		 "%llu samples of %zu port%s in %s; interval achieved %s; %llu tick%s missed",
		 (unsigned long long)record->samples, ports, ports == 1 ? "" : "s", span, interval,
		 (unsigned long long)record->missed, record->missed == 1 ? "" : "s");
}

/* What is due between ticks. Returns whether there is any point in going on. */
static bool do_periodic_work(struct record *record, bool last)
{
	uint64_t now = rt_now();
	char text[200];

	if (now - record->periodic_work_ns < PERIODIC_WORK_NS && !last)
		return true;
	record->periodic_work_ns = now;
	if (record->progress && now - record->shown >= PROGRESS_EVERY) {
		describe(record, text, sizeof(text));
		fprintf(stderr, "\r\033[K%.79s\r", text);
		record->shown = now;
	}
	if (record->to_rows) {
		writer_flush(&record->rows.writer);
		return last || !rows_give_up(&record->rows, options_bounded(record->options));
	}
	marks_drain(&record->marks, recording_file_note, &record->recording_file);
	if (record->tracer && last)
		rt_tracer_finish(record->tracer, note_event, &record->recording_file);
	else if (record->tracer)
		rt_tracer_poll(record->tracer, 0, note_event, &record->recording_file);
	preload_series(&record->preload, recording_file_note, &record->recording_file);
	recording_file_flush_if_due(&record->recording_file);
	return !record->recording_file.error;
}

static void release_job(struct record *record)
{
	if (record->options->command && !record->released)
		child_release();
	record->released = true;
}

static bool go_on(void *context, bool idle)
{
	struct record *record = context;

	if (!do_periodic_work(record, false))
		return false;
	/* The job starts once the first tick, the baseline, has been read. */
	if (!idle)
		release_job(record);
	if (record->live.over || (record->options->command ? !child_running() : process_stopping()))
		live_finish(&record->live);
	return true;
}

static int sample(struct record *record)
{
	struct live *live = &record->live;
	int status = live_follow(
		live, &(struct live_consumer){ take, go_on, record, 2 * PERIODIC_WORK_NS });
	char text[200];

	release_job(record);
	if (live->ended)
		note_silent_ports(record);
	record->recording_file.whole = !live_check_scan(live, live->conditions) && live->ended;
	do_periodic_work(record, true);
	if (record->progress)
		fputs("\r\033[K", stderr);
	describe(record, text, sizeof(text));
	if (!GIVEN(record->options, NO_WARN) && !(record->to_rows && rows_broken(&record->rows)))
		log_info("recorded %s", text);
	return status;
}

/* A job that is requeued finds the file of its first run, and needs both. */
static enum output_mode file_mode(const struct options *options)
{
	if (GIVEN(options, FORCE))
		return OUTPUT_STREAM;
	return options->command ? OUTPUT_NEXT_FREE : OUTPUT_NEW;
}

static int open_destination(struct record *record)
{
	const struct options *options = record->options;

	if (record->to_rows && (record->own->events || record->own->verbs))
		return fail_usage(
			"rows hold only counters; --events and --verbs need a recording, with -o FILE");
	if (record->to_rows) {
		record->rows.mode = file_mode(options);
		return rows_begin(&record->rows,
				  &(struct name_scope){ TABLE(snapshot_columns),
							.find_counter = available_counters_find,
							.context = &record->available_counters });
	}
	if (options->given & ROW_OPTIONS)
		return fail_usage(
			"a recording has no rows to shape or judge; use 'rdmatop report' or "
			"'rdmatop export' on it, or add --json or --tsv");
	return recording_file_open(&record->recording_file, options->output, file_mode(options),
				   record->live.config.interval_ns);
}

/* No file is made for a tracer that fails. */
static int open_tracer_and_destination(struct record *record)
{
	const struct options *options = record->options;
	int status = EXIT_OK;

	if (record->own->events && !record->to_rows)
		status = tracing_open(&record->tracer, &record->live.host, options,
				      &(struct tracing_options){ 0 }, &record->rows.conditions);
	return status ? status : open_destination(record);
}

static int record_main(const struct options *options)
{
	struct record record = { .options = options,
				 .own = options->own,
				 .ports = RT_PORT_TABLE(struct followed),
				 .to_rows = !options->output || options_format(options) };
	struct live_request request = { .want = want,
					.context = &record,
					.full_ends = true,
					.wishes.optional = true,
					.conditions = &record.rows.conditions,
					.fields = TABLE(snapshot_columns) };
	int status = rows_open(&record.rows, options, true);

	if (!options->command)
		process_catch_stop();
	if (!status)
		status = live_open(&record.live, options, &request);
	if (!status)
		status = live_require_traffic(&record.live, options->counters);
	record.live.conditions = &record.rows.conditions;
	if (!status)
		status = counter_filter_check(options->counters, &record.available_counters);
	if (!status && options->command && !record.to_rows)
		marks_open(&record.marks);
	if (!status && record.own->verbs)
		status = options->command ? preload_open(&record.preload) :
					    fail("--verbs takes -- CMD");
	if (!status)
		status = open_tracer_and_destination(&record);
	record.progress = isatty(STDERR_FILENO) && !options->command && !record.rows.out.terminal;
	if (!status)
		status = sample(&record);
	rt_tracer_close(record.tracer);
	preload_close(&record.preload);
	marks_close(&record.marks);
	status = rows_close(&record.rows, recording_file_close(&record.recording_file, status));
	live_close(&record.live);
	rt_port_table_free(&record.ports);
	free(record.available_counters.counters);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "keep raw samples, as rows or as a compact recording",
	.usage = "  rdmatop record [PORTS...] [OPTION...] [-- CMD...]\n",
	.examples = "  rdmatop record -i 1ms -o %h.rec -- ./train.sh\n"
		    "  rdmatop record mlx5_0 -d 10s --counters congestion -o burst.rec\n"
		    "  rdmatop record -c 3 --json\n",
	.main = record_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPTS_TICKS | OPT(COUNTERS) | OPT(TIMEOUT) | OPT(FORCE),
	.help = { [OPT_INTERVAL] = "such as 100us, 5ms or 1s (default: 10ms); 0 is back to back" },
	OWN_OPTIONS(struct record_options, own_options),
	.runs = true,
	.default_interval = 10 * RT_MS,
};
