#include "cmd/commands.h"
#include "cmd/cond/fail_if.h"
#include "cmd/proc/process.h"
#include "cmd/stream/live_sampler.h"
#include "cmd/stream/rows.h"
#include "libcore/owner/resource_query.h"

#define UNLISTED "cannot list all queue pairs of %s: %s"

struct ps_options {
	bool qps;
};

#define AT(member) offsetof(struct ps_options, member)

static const struct option_spec own_options[] = {
	{ 0, "qps", NULL, "a row for each queue pair", OPTION_FLAG, AT(qps) },
};

enum {
	PID = COMMON_COLUMNS,
	COMM,
	USER,
	JOB,
	OWN_COLUMNS
};
enum {
	QPS = OWN_COLUMNS,
	CQS,
	MRS,
	MR_BYTES,
	USE_OWNER,
	USE_COLUMNS
};
enum {
	QPN = OWN_COLUMNS,
	TYPE,
	STATE,
	PEER_QPN,
	PEER,
	QP_OWNER,
	QP_COLUMNS
};

enum {
	OWNER_PROCESS,
	OWNER_KERNEL,
	OWNER_HIDDEN
};

static const char *owner_name(uint64_t kind)
{
	static const char *const names[] = { "process", "kernel", "hidden" };

	return RT_NAME_OF(names, kind);
}

#define WHO_COLUMNS                                                                         \
	COMMON_COLUMNS_TITLED(NULL, NULL), { "pid", "PID", COL_UINT, .flags = COLUMN_KEY }, \
		{ "comm", "COMMAND", COL_TEXT }, { "user", "USER", COL_TEXT },              \
	{                                                                                   \
		"job", "JOB", COL_TEXT                                                      \
	}
#define OWNER_COLUMN                                               \
	{                                                          \
		"owner", "OWNER", COL_TEXT, UNIT_PLAIN, owner_name \
	}

static const struct column use_columns[USE_COLUMNS] = {
	WHO_COLUMNS,
	{ "qps", "QPS", COL_UINT },
	{ "cqs", "CQS", COL_UINT },
	{ "mrs", "MRS", COL_UINT },
	{ "mr_bytes", "MEMORY", COL_UINT, UNIT_BYTES },
	OWNER_COLUMN,
};

static const struct column qp_columns[QP_COLUMNS] = {
	WHO_COLUMNS,
	{ "qpn", "QPN", COL_UINT, .flags = COLUMN_KEY },
	{ "type", "TYPE", COL_TEXT },
	{ "state", "STATE", COL_TEXT, UNIT_PLAIN, rt_qp_state_name },
	{ "peer_qpn", "PEER QPN", COL_UINT },
	{ "peer", "PEER", COL_TEXT },
	OWNER_COLUMN,
};

static void put_use(struct rows *rows, const struct rt_process_usage *use, uint64_t wall_ns)
{
	const struct rt_owner *owner = use->owner;
	const struct rt_resource *qp = use->qp;
	struct cell cells[QP_COLUMNS] = {
		cell_uint(wall_ns),	cell_text(own_host_name()), cell_text(use->device),
		cell_maybe(use->port),	cell_maybe(owner->pid),	    cell_text(owner->comm),
		cell_text(owner->user), cell_text(owner->job),
	};

	if (qp) {
		cells[QPN] = cell_maybe(qp->id);
		cells[TYPE] = cell_text(qp->subtype[0] ? qp->subtype :
							 rt_qp_type_name((uint64_t)qp->type));
		cells[STATE] = cell_text(rt_qp_state_name((uint64_t)qp->state));
		cells[PEER_QPN] = qp->peer_qpn > 0 ? cell_maybe(qp->peer_qpn) : ABSENT_CELL;
		cells[PEER] = cell_text(qp->peer);
	} else {
		cells[QPS] = use->more_qps ? cell_at_least(use->qps) : cell_uint(use->qps);
		cells[CQS] = cell_uint(use->cqs);
		cells[MRS] = cell_uint(use->mrs);
		cells[MR_BYTES] = cell_uint(use->mr_bytes);
	}
	cells[qp ? QP_OWNER : USE_OWNER] = cell_text(owner_name(owner->kernel  ? OWNER_KERNEL :
								owner->pid < 0 ? OWNER_HIDDEN :
										 OWNER_PROCESS));
	rows_put(rows, &(struct eval_input){ .cells = cells });
}

static bool is_chosen(const struct options *options, const struct rt_process_usage *use)
{
	return !options->pid || use->owner->pid == (int64_t)options->pid;
}

/* Without --qps every row is still there, and only its `qps` is unknown. */
static void note_unlisted(struct rows *rows, const char *device, int error)
{
	const struct ps_options *own = rows->options->own;

	if (own->qps)
		conditions_undecided(&rows->conditions, UNLISTED, device, strerror(-error));
	else
		log_warn(UNLISTED, device, strerror(-error));
}

static void note_hidden_qps(struct rows *rows, const struct rt_process_usage *use)
{
	if (rt_usage_hides_qps(use) && is_chosen(rows->options, use))
		fail_if_note_gap(&rows->conditions,
				 "%s may have queue pairs on %s that the kernel does not list",
				 use->owner->comm[0] ? use->owner->comm : "a hidden process",
				 use->device);
}

static int query_and_put(struct rows *rows, struct rt_host *host)
{
	const struct options *options = rows->options;
	struct rt_selection selection = options_selection(options);
	uint64_t wall_ns = rt_clock(CLOCK_REALTIME);
	const struct ps_options *own = options->own;
	bool qps = own->qps;
	struct rt_resource_query query;
	int err = rt_resource_query_begin_for(&query, host, &selection, (int64_t)options->pid);

	if (!err)
		err = rt_resource_query_end(&query, rt_now() + options->timeout);
	for (size_t i = 0; !err && i < query.n_devices; i++) {
		const char *name = query.devices[i].addrs->device.name;
		int error = query.devices[i].error;

		if (error == -ETIMEDOUT)
			conditions_undecided(&rows->conditions, "%s " TIMED_OUT, name);
		else if (error)
			conditions_undecided(&rows->conditions, "cannot tell who uses %s: %s", name,
					     error == -ENODEV ? "netlink does not show it here" :
								strerror(-error));
		else if (query.devices[i].resources.qp_error)
			note_unlisted(rows, name, query.devices[i].resources.qp_error);
		else if (GIVEN(options, VERBOSE))
			log_info("%s: %zu resources from netlink", name,
				 query.devices[i].resources.count);
	}
	for (size_t i = 0; !err && qps && i < query.n_usages; i++)
		note_hidden_qps(rows, &query.usages[i]);
	for (size_t i = 0; !err && i < (qps ? query.n_qps : query.n_usages); i++)
		if (is_chosen(options, &(qps ? query.qps : query.usages)[i]))
			put_use(rows, &(qps ? query.qps : query.usages)[i], wall_ns);
	if (rt_resource_query_free(&query))
		process_note_stuck();
	return err ? fail_with(err, "cannot list the ports' users") : EXIT_OK;
}

static int ps_main(const struct options *options)
{
	const struct ps_options *own = options->own;
	struct rt_host host = { .root.fd = -1 };
	struct rows rows;
	int status = rows_open(&rows, options, false);

	rows.conditions.empty_is_fine = true;
	if (!status)
		status = rows_begin(&rows, &(struct name_scope){ own->qps ? TABLE(qp_columns) :
									    TABLE(use_columns) });
	if (!status)
		status = live_open_selected(&host, options);
	if (!status && !host.root.live)
		status = fail("ps asks the running kernel, and %s is a plain tree", options->sysfs);
	if (!status)
		status = query_and_put(&rows, &host);
	rt_host_close(&host);
	return rows_close(&rows, status);
}

const struct command ps_command = {
	.name = "ps",
	.summary = "show which processes use the ports",
	.usage = "  rdmatop ps [PORTS...] [OPTION...]\n",
	.examples = "  rdmatop ps\n"
		    "  rdmatop ps --qps --where 'state==ERR'\n"
		    "  rdmatop ps -q --fail-if 'owner!=kernel'\n",
	.main = ps_main,
	.options = OPTS_ROWS | OPTS_LIVE | OPT(TIMEOUT) | OPT(PID),
	.help = { [OPT_VERBOSE] = "say how many resources each device reported" },
	OWN_OPTIONS(struct ps_options, own_options),
};
