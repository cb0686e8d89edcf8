#include "cmd/commands.h"
#include "cmd/proc/child.h"
#include "cmd/proc/orphans.h"
#include "cmd/proc/preload.h"
#include "cmd/proc/stragglers.h"
#include "cmd/stream/snapshots.h"
#include "libcore/analysis/unseen_traffic.h"

#define MIN_INTERVAL_NS RT_MS

enum {
	PID = COMMON_COLUMNS,
	COMM,
	QPN,
	MESSAGES,
	TX_BYTES,
	READ_BYTES,
	SIZE_P50,
	SIZE_P99,
	SIZE_MAXIMUM,
	ERRORS,
	STATUSES,
	TYPE,
	PEER,
	PEER_QPN,
	BY_VERB,
	SEND_BYTES = BY_VERB + RT_VERBS,
	WRITE_BYTES,
	DT,
	TX_GBPS,
	READ_GBPS,
	TOTAL,
	COLUMNS,
};

static const struct column columns[COLUMNS] = {
	COMMON_COLUMNS_TITLED(NULL, NULL),
	{ "pid", "PID", COL_UINT, .flags = COLUMN_KEY },
	{ "comm", "COMMAND", COL_TEXT },
	{ "qpn", "QPN", COL_UINT, .flags = COLUMN_KEY },
	{ "messages", "MESSAGES", COL_UINT, UNIT_COUNT },
	{ "tx_bytes", "SENT", COL_UINT, UNIT_BYTES },
	{ "read_bytes", "READ", COL_UINT, UNIT_BYTES },
	{ "size_p50_bytes", "P50", COL_UINT, UNIT_BYTES },
	{ "size_p99_bytes", "P99", COL_UINT, UNIT_BYTES },
	{ "size_max_bytes", "MAX", COL_UINT, UNIT_BYTES },
	{ "completion_errors", "ERRORS", COL_UINT },
	{ "error_statuses", NULL, COL_TEXT },
	{ "type", NULL, COL_TEXT },
	{ "peer", "PEER", COL_TEXT },
	{ "peer_qpn", NULL, COL_UINT },
	{ "sends", NULL, COL_UINT },
	{ "writes", NULL, COL_UINT },
	{ "reads", NULL, COL_UINT },
	{ "atomics", NULL, COL_UINT },
	{ "send_bytes", NULL, COL_UINT, UNIT_BYTES },
	{ "write_bytes", NULL, COL_UINT, UNIT_BYTES },
	{ "dt_ns", NULL, COL_UINT, UNIT_NS },
	{ "tx_gbps", "TX Gb/s", COL_REAL, UNIT_DECIMAL },
	{ "read_gbps", NULL, COL_REAL, UNIT_DECIMAL },
	{ "total", NULL, COL_BOOL },
};

struct run {
	struct rows rows;
	struct preload preload;
	struct rt_qp_counts **last; /* by slot, as of the last interval */
	size_t n_last, seen;
	bool uncounted; /* some process used a selected port, and could not be counted */
	size_t n_direct, n_vendor_cq; /* queue pairs with unknown counts, and with unknown errors */
	uint64_t last_ns, wall_offset;
	struct rt_snapshot before; /* of the selected ports */
};

static uint64_t sum(const uint64_t *counts, size_t length)
{
	uint64_t total = 0;

	while (length--)
		total += counts[length];
	return total;
}

static struct cell number_cell(uint32_t number, uint32_t none)
{
	return number == none ? ABSENT_CELL : cell_uint(number);
}

static struct cell gbps_cell(uint64_t bytes, uint64_t dt_ns)
{
	return dt_ns ? cell_real(rt_delta_gbps(&(struct rt_delta){ bytes, dt_ns })) : UNKNOWN_CELL;
}

static bool chosen(const struct run *run, const struct rt_qp_info *info)
{
	for (size_t i = 0; i < run->before.n_ports; i++) {
		const struct rt_port *port = &run->before.ports[i]->port;

		if (strcmp(port->device, info->device) == 0 &&
		    (!info->port || info->port == port->number))
			return true;
	}
	return !run->rows.options->ports && !run->rows.options->exclude;
}

/*
 * On EFA, libfabric writes a queue pair's requests to the card itself by default. It then does so
 * for all of them, so a queue pair that was seen to post was counted whole.
 */
static bool may_be_direct(const struct rt_qp_slot *slot, const struct rt_qp_info *info)
{
	struct rt_qp_counts counts;

	if (!info->on_efa || info->qpn == RT_NO_QPN)
		return false;
	rt_slot_counts(slot, &counts);
	return !sum(counts.messages, RT_VERBS);
}

/* Makes unknown what may have gone around the shim. */
static void withhold(struct run *run, const struct rt_qp_slot *slot, const struct rt_qp_info *info,
		     struct cell *cells, bool total)
{
	bool direct = may_be_direct(slot, info);

	if (direct || info->vendor_cq) {
		cells[ERRORS] = cell_at_least(cells[ERRORS].uint);
		cells[STATUSES] = UNKNOWN_CELL;
	}
	for (int column = MESSAGES; direct && column < TOTAL; column++)
		if (column < ERRORS || (column >= BY_VERB && column != DT))
			cells[column] = UNKNOWN_CELL;
	for (int column = QPN; info->uncounted && column < TOTAL; column++)
		cells[column] = UNKNOWN_CELL;
	run->n_direct += total && direct;
	run->n_vendor_cq += total && !direct && info->vendor_cq;
}

static void put_row(struct run *run, const struct rt_qp_slot *slot,
		    const struct rt_qp_counts *counts, uint64_t now, bool total)
{
	uint64_t sent = counts->bytes[RT_VERB_SEND] + counts->bytes[RT_VERB_WRITE],
		 dt_ns = now - run->last_ns;
	struct rt_qp_info info;
	struct cell cells[COLUMNS];
	char statuses[512];

	rt_slot_describe(slot, &info);
	if (!chosen(run, &info))
		return;
	run->seen += total && !info.uncounted;
	run->uncounted |= info.uncounted;
	if (total)
		dt_ns = (info.destroyed_ns ? info.destroyed_ns : now) - info.created_ns;
	rt_qp_counts_errors(counts, statuses, sizeof(statuses));
	cells[COL_TS] = cell_uint(now + run->wall_offset);
	cells[COL_HOST] = cell_text(own_host_name());
	cells[COL_DEVICE] = cell_text(info.device);
	cells[COL_PORT] = number_cell(info.port, 0);
	cells[PID] = cell_uint(info.pid);
	cells[COMM] = cell_text(info.comm);
	cells[QPN] = number_cell(info.qpn, RT_NO_QPN);
	cells[MESSAGES] = cell_uint(sum(counts->messages, RT_VERBS));
	cells[TX_BYTES] = cell_uint(sent);
	cells[READ_BYTES] = cell_uint(counts->bytes[RT_VERB_READ]);
	cells[SIZE_P50] = cell_maybe(rt_qp_counts_size(counts, slot, 0.5));
	cells[SIZE_P99] = cell_maybe(rt_qp_counts_size(counts, slot, 0.99));
	cells[SIZE_MAXIMUM] = cell_maybe(rt_qp_counts_size(counts, slot, 1));
	cells[ERRORS] = cell_uint(sum(counts->errors, RT_STATUSES));
	cells[STATUSES] = cell_text(statuses);
	cells[TYPE] = cell_text(rt_qp_type_name(info.type));
	cells[PEER] = cell_text(info.peer);
	cells[PEER_QPN] = number_cell(info.peer_qpn, RT_NO_QPN);
	for (int verb = 0; verb < RT_VERBS; verb++)
		cells[BY_VERB + verb] = cell_uint(counts->messages[verb]);
	cells[SEND_BYTES] = cell_uint(counts->bytes[RT_VERB_SEND]);
	cells[WRITE_BYTES] = cell_uint(counts->bytes[RT_VERB_WRITE]);
	cells[DT] = cell_uint(dt_ns);
	cells[TX_GBPS] = gbps_cell(sent, dt_ns);
	cells[READ_GBPS] = gbps_cell(counts->bytes[RT_VERB_READ], dt_ns);
	cells[TOTAL] = cell_uint(total);
	withhold(run, slot, &info, cells, total);
	rows_put(&run->rows, &(struct eval_input){ .cells = cells });
}

/* Leaves in `counts` what is new since the last interval, and says whether that is anything. */
static bool advance(struct run *run, size_t index, struct rt_qp_counts *counts)
{
	struct rt_qp_counts now = *counts;

	for (; run->n_last <= index; run->last[run->n_last++] = NULL)
		XGROW(run->last, run->n_last);
	if (run->last[index])
		rt_qp_counts_subtract(counts, run->last[index]);
	if (!sum(counts->messages, RT_VERBS) && !sum(counts->bytes, RT_VERBS) &&
	    !sum(counts->errors, RT_STATUSES))
		return false;
	if (!run->last[index])
		run->last[index] = xcalloc(1, sizeof(now));
	*run->last[index] = now;
	return true;
}

static void put_rows(struct run *run, bool total)
{
	const struct rt_qp_slot *slot;
	uint64_t now = rt_now();
	struct rt_qp_counts counts;

	run->wall_offset = rt_wall_offset();
	for (size_t index = 0; (slot = rt_qp_stats_next(&run->preload.qp_stats, &index)); index++) {
		rt_slot_counts(slot, &counts);
		if (total || advance(run, index, &counts))
			put_row(run, slot, &counts, now, total);
	}
	run->last_ns = now;
	if (!total)
		writer_flush(&run->rows.writer);
}

static pid_t find_holder(void *context)
{
	const struct run *run = context;
	const struct rt_qp_slot *slot;
	uint32_t last_pid = 0;

	for (size_t index = 0; (slot = rt_qp_stats_next(&run->preload.qp_stats, &index)); index++) {
		struct rt_qp_info info;

		rt_slot_describe(slot, &info);
		if (info.destroyed_ns || info.qpn == RT_NO_QPN || info.pid == last_pid ||
		    !chosen(run, &info))
			continue;
		if (orphans_include((pid_t)info.pid))
			return (pid_t)info.pid;
		last_pid = info.pid;
	}
	return 0;
}

static void follow(struct run *run, uint64_t interval)
{
	uint64_t origin = run->last_ns = rt_now();

	child_release();
	for (uint64_t due = origin + interval; interval && child_running();) {
		uint64_t now;

		rt_sleep_until(MIN(due, rt_now() + 200 * RT_MS));
		now = rt_now();
		if (now < due)
			continue;
		put_rows(run, false);
		due = origin + ((now - origin + interval / 2) / interval + 1) * interval;
	}
	child_wait();
	stragglers_check(&run->rows.conditions, &(struct straggler_ops){ find_holder }, run);
	if (interval)
		put_rows(run, false);
	put_rows(run, true);
	if ((run->uncounted || run->preload.qp_stats.header->uncounted) &&
	    run->rows.conditions.n_gates)
		conditions_undecided(&run->rows.conditions,
				     "what was not counted cannot be judged");
	if (run->n_direct)
		log_warn(
			"the counts of %zu queue pairs on EFA are unknown: they were idle, or went "
			"around the shim, as libfabric's do unless FI_EFA_USE_DATA_PATH_DIRECT=0",
			run->n_direct);
	if (run->n_vendor_cq)
		log_warn(
			"the completion errors of %zu queue pairs are unknown: a vendor's own call "
			"made their completion queues",
			run->n_vendor_cq);
	if (!run->seen)
		conditions_undecided(&run->rows.conditions,
				     "no queue pair was seen: the job made none on these ports, is "
				     "linked statically, or lost LD_PRELOAD on the way");
}

/* The ports' counters are only for comparison, so their troubles are none of the job's. */
static int read_ports(struct rt_snapshot *snapshot, const struct options *options,
		      bool allow_no_match)
{
	struct conditions ignored = { 0 };
	int status;

	log_mute_warnings(true);
	status =
		snapshot_take(snapshot, options,
			      (struct snapshot_request){ &ignored, .allow_no_match = allow_no_match,
							 .traffic_only = true });
	log_mute_warnings(GIVEN(options, NO_WARN));
	conditions_free(&ignored);
	return status;
}

static void warn_of_unseen(const struct rt_unseen_traffic *unseen)
{
	bool bytes = unseen->sent_bytes >= 0;
	char sent[NUMBER_MAX], posted[NUMBER_MAX];

	*put_human(sent, bytes ? unseen->sent_bytes : unseen->sent_packets,
		   bytes ? UNIT_BYTES : UNIT_COUNT) = '\0';
	*put_human(posted, unseen->posted_bytes, UNIT_BYTES) = '\0';
	log_warn("%s/%u sent %s%s, and the job was seen to post %s: the rest went around the shim "
		 "(direct verbs, GPU-initiated, reads by peers, or another job)",
		 unseen->port->device, unseen->port->number, sent, bytes ? "" : " packets", posted);
}

static int run_main(const struct options *options)
{
	struct rt_snapshot after = { 0 };
	struct run run = { 0 };
	int status;

	if (!options->command)
		return fail("run takes a command after --; see 'rdmatop run --help'");
	status = rows_open(&run.rows, options, GIVEN(options, INTERVAL));
	run.rows.conditions.empty_is_fine = true;
	if (!status)
		status = read_ports(&run.before, options, false);
	if (!status)
		status = rows_begin(&run.rows, &(struct name_scope){ TABLE(columns) });
	if (!status)
		status = preload_open(&run.preload);
	if (!status)
		follow(&run,
		       GIVEN(options, INTERVAL) ? MAX(options->interval, MIN_INTERVAL_NS) : 0);
	if (!status && !read_ports(&after, options, true))
		rt_find_unseen_traffic(&run.preload.qp_stats, &run.before, &after, warn_of_unseen);
	preload_close(&run.preload);
	rt_snapshot_free(&run.before);
	rt_snapshot_free(&after);
	while (run.n_last)
		free(run.last[--run.n_last]);
	free(run.last);
	return rows_close(&run.rows, status);
}

const struct command run_command = {
	.name = "run",
	.summary = "count a job's messages and bytes, by process and queue pair",
	.usage = "  rdmatop run [OPTION...] -- CMD...   rows go to -o, or else to stderr\n",
	.examples = "  rdmatop run -- torchrun --nproc-per-node 8 train.py\n"
		    "  rdmatop run --json -o %h.json --fail-if 'completion_errors>0' -- ./job\n"
		    "  rdmatop run -i 1s --fields pid,qpn,tx_gbps -- ./job\n",
	.main = run_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(INTERVAL) | OPT(TIMEOUT),
	.runs = true,
	.adopts_orphans = true,
};
