#include "cmd/diff/changes.h"

#include "libcore/analysis/compare.h"

enum {
	COUNTER = COMMON_COLUMNS,
	CLASS,
	BEFORE,
	AFTER,
	DELTA,
	PER_SEC,
	STATUS,
	CHANGED,
	BEFORE_TEXT,
	AFTER_TEXT,
	CHANGE,
	COLUMNS
};

static const char *row_status_name(uint64_t status)
{
	return status >= RT_STATUS_OK && status <= RT_STATUS_REMOVED ? rt_status_name(status) :
								       NULL;
}

static const struct column columns[COLUMNS] = {
	COMMON_COLUMNS_TITLED(NULL, "HOST"),
	{ "counter", "COUNTER", COL_TEXT, .flags = COLUMN_KEY | COLUMN_COUNTER_NAME },
	{ "class", "CLASS", COL_TEXT, UNIT_PLAIN, counter_class_name },
	{ "before", "BEFORE", COL_UINT },
	{ "after", "AFTER", COL_UINT },
	{ "delta", "DELTA", COL_UINT },
	{ "per_sec", "PER SEC", COL_REAL, UNIT_COUNT },
	{ "status", "STATUS", COL_TEXT, UNIT_PLAIN, row_status_name },
	{ "changed", NULL, COL_BOOL },
	{ "before_text", NULL, COL_TEXT },
	{ "after_text", NULL, COL_TEXT },
	{ "change", "CHANGE", COL_TEXT },
};

const struct table changes_fields = { columns, COLUMNS };

struct changes {
	struct rows *rows;
	struct rt_selection selection;
	struct rt_side before, after;
	struct rt_comparison comparison;
	uint64_t wall_ns; /* for the rows of a port that has gone */
	const char *host;
	struct rt_snapshot *carry; /* the later snapshot, if it is to be stored; or NULL */
	bool all;
};

int changes_begin(struct rows *rows, const struct rt_snapshot *const *snapshots)
{
	return rows_begin(
		rows, &(struct name_scope){ TABLE(columns), .port_counts = true, .deltas = true,
					    .find_counter = snapshots_find, .context = snapshots });
}

/* Returns whether the counter moved or is in doubt. */
static bool fill_counter(struct cell *cells, const struct rt_comparison *comparison, size_t id)
{
	const struct rt_counter *counter = &comparison->port.counters[id];
	const struct rt_delta *delta = &comparison->meter.readings[id].delta;
	const struct rt_entry *const *entries = comparison->entries[id];
	/* A counter that is always refused is left out; a stuck port's is in doubt. */
	bool refused = comparison->answered && !comparison->meter.readings[id].seen &&
		       !(entries[1] && entries[1]->known);
	struct cell nothing = refused || rt_is_level(counter) ? ABSENT_CELL : UNKNOWN_CELL;
	bool exact = rt_delta_exact(delta) && !rt_is_level(counter);

	cells[COUNTER] = cell_text(counter->name);
	cells[CLASS] = cell_text(rt_class_name(counter->class));
	cells[BEFORE] = refused ? ABSENT_CELL : value_cell(counter, entries[0]);
	cells[AFTER] = refused ? ABSENT_CELL : value_cell(counter, entries[1]);
	cells[DELTA] = exact	     ? cell_uint(delta->value) :
		       nothing.state ? cell_at_least(delta->value) :
				       nothing;
	cells[PER_SEC] = exact && delta->dt_ns ? cell_real(rt_delta_per_sec(delta)) : nothing;
	cells[STATUS] = delta->status && delta->status != RT_STATUS_UNREAD ?
				cell_text(rt_status_name(delta->status)) :
				nothing;
	cells[CHANGED] = delta->value || (rt_is_level(counter) && comparison->answered &&
					  !entries[0] != !entries[1]) ?
				 cell_uint(true) :
			 rt_delta_exact(delta) ? cell_uint(false) :
						 nothing;
	return !refused && (delta->value || delta->status != RT_STATUS_OK);
}

/* Whether it differs only since one side was not asked for it, or lacks the whole port. */
static bool is_noise(const struct rt_comparison *comparison, size_t id)
{
	const struct rt_counter *counter = &comparison->port.counters[id];

	if (counter->class == RT_CLASS_INFO)
		return !comparison->has_info;
	return (counter->class == RT_CLASS_QUALITY || counter->kind == RT_KIND_REAL) &&
	       !comparison->entries[id][0] != !comparison->entries[id][1];
}

static bool has_item(const char *list, const char *item, size_t length)
{
	for (const char *at = list; (at = memmem(at, strlen(at), item, length)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* Of a table such as that of the GIDs, only the items that `other` lacks. */
static void write_own_items(FILE *out, const char *text, const char *other)
{
	const char *space = "";

	for (size_t length; *text; text += length + (text[length] != '\0')) {
		length = strcspn(text, " ");
		if (memchr(text, '=', length) && has_item(other, text, length))
			continue;
		fprintf(out, "%s%.*s", space, (int)length, text);
		space = " ";
	}
	fputs(*space ? "" : "nothing", out);
}

/* Returns the text of the field `change`, which the caller frees; or NULL. */
static char *fill_texts(struct cell *cells, const struct changes *changes, size_t id)
{
	const struct rt_entry *const *entries = changes->comparison.entries[id];
	const char *old = rt_snapshot_text(changes->before.snapshot, entries[0]);
	const char *new = rt_snapshot_text(changes->after.snapshot, entries[1]);
	char *change = NULL;
	size_t length;

	cells[BEFORE_TEXT] = cell_text(old);
	cells[AFTER_TEXT] = cell_text(new);
	if (old || new)
		cells[BEFORE] = cells[AFTER] = ABSENT_CELL;
	if ((old || new) && cells[CHANGED].uint) {
		FILE *out = xcheck(open_memstream(&change, &length));

		write_own_items(out, old ? old : "", new ? new : "");
		fputs(" -> ", out);
		write_own_items(out, new ? new : "", old ? old : "");
		die_on_oom(fclose(out));
	}
	cells[CHANGE] = cell_text(change);
	return change;
}

static const char *unknown_reason_of(const struct rt_comparison *comparison)
{
	switch (comparison->change) {
	case RT_PORT_REBOOTED:
		return "the host has rebooted";
	case RT_PORT_VANISHED:
		return "the port has gone";
	case RT_PORT_LEFT_OUT_BEFORE:
		return "the earlier snapshot leaves the port out";
	case RT_PORT_LEFT_OUT_AFTER:
		return "the later snapshot leaves the port out";
	default:
		return comparison->answered ? NULL : "the device did not answer";
	}
}

static void put_port(struct changes *changes, const struct rt_pair *pair,
		     struct port_counts port_counts)
{
	struct rt_comparison *comparison = &changes->comparison;
	const struct rt_side *after = &changes->after;
	struct conditions *conditions = &changes->rows->conditions;
	struct cell cells[COLUMNS] = { 0 };
	struct eval_input eval_input = { cells, &comparison->meter, NULL, port_counts };
	int *ids;

	die_on_oom(rt_compare(comparison, pair, &changes->before, after));
	eval_input.ids = ids = conditions_bind(conditions, &comparison->port);
	eval_input.unknown_reason = unknown_reason_of(comparison);
	cells_of_port(cells, &comparison->port,
		      pair->after ? pair->after->wall_ns : changes->wall_ns);
	conditions_test(conditions, &eval_input, SCOPE_PORT, NULL);
	if (comparison->port.role[RT_UNREAD] >= 0)
		snapshot_note_unread(conditions, &comparison->port);
	for (size_t id = 0; id < comparison->port.n_counters; id++) {
		bool shown = (fill_counter(cells, comparison, id) && !is_noise(comparison, id)) ||
			     changes->all;
		char *change = fill_texts(cells, changes, id);

		if (conditions->n_gates &&
		    (!is_noise(comparison, id) ||
		     conditions_needs(conditions, &comparison->port.counters[id])))
			conditions_test(conditions, &eval_input, SCOPE_ROW, NULL);
		if (shown)
			rows_print(changes->rows, &eval_input);
		free(change);
	}
	if (changes->carry)
		die_on_oom(rt_carry_over(comparison, pair, changes->carry));
	free(ids);
}

static bool selected(const struct changes *changes, const struct rt_snapshot_port *stored)
{
	struct rt_port_addr addr;

	if (!stored)
		return false;
	addr = rt_port_addr_of(&stored->port);
	return rt_selects(&changes->selection, &addr);
}

/* Whether there is nothing to judge: the port is a management port, or is in a pod on one side. */
static bool is_passed_over(const struct changes *changes, const struct rt_pair *pair)
{
	const struct rt_port *port = pair->after ? &pair->after->port : &pair->before->port;
	struct rt_port_addr addr = rt_port_addr_of(port);

	if (rt_selection_names(&changes->selection, &addr))
		return false;
	if (rt_snapshot_left_alone(changes->before.snapshot, pair->before) ||
	    rt_snapshot_left_alone(changes->after.snapshot, pair->after))
		return true;
	return port->type == RT_TYPE_VIRTUAL &&
	       rt_pair_has_moved(pair, &changes->before, &changes->after);
}

/* The ports that one side lacks may have come or gone, and so be on neither. */
static void note_partial_side(const struct changes *changes)
{
	const struct rt_side *before = &changes->before, *after = &changes->after;
	const struct rt_side *partial = rt_side_is_partial(before) ? before : after;
	struct conditions *conditions = &changes->rows->conditions;

	if (rt_side_is_partial(before) != rt_side_is_partial(after) && before->count &&
	    after->count && !changes->selection.ports && !changes->selection.exclude &&
	    conditions_have_scope(conditions, SCOPE_PORT | SCOPE_ROW))
		conditions_undecided(
			conditions,
			"the %s snapshot has only %zu of the %zu ports of %s; if that is on purpose, "
			"give diff the same -p or -x",
			partial == before ? "earlier" : "later", partial->count,
			rt_side_host_ports(partial), changes->host);
}

static int put_host(struct changes *changes)
{
	const struct rt_side *before = &changes->before, *after = &changes->after;
	const char *host = changes->host;
	struct rt_pair *pairs = xcalloc(before->count + after->count, sizeof(*pairs));
	size_t count = rt_pair_ports(pairs, before, after), kept = 0;
	struct port_counts port_counts = { 0 };
	int status = EXIT_OK;

	for (struct rt_pair *pair = pairs; pair < pairs + count; pair++) {
		if (!selected(changes, pair->before) && !selected(changes, pair->after))
			continue;
		if (pair->after && !pair->after->vanished)
			snapshot_count(&port_counts, after->snapshot, pair->after);
		if (is_passed_over(changes, pair))
			continue;
		if (pair->before && pair->after && pair->after->mono_ns < pair->before->mono_ns &&
		    strcmp(pair->before->port.boot_id, pair->after->port.boot_id) == 0)
			status = EXIT_ERROR;
		/* A port that the earlier snapshot left out has no rows, unless it was asked for.
		 */
		if (pair->before || changes->selection.ports || changes->carry || !before->count ||
		    changes->rows->conditions.n_gates || !rt_side_is_partial(before))
			pairs[kept++] = *pair;
	}
	if (status)
		log_info(
			"the second snapshot of %s is older than the first; give the earlier one first",
			host);
	for (size_t i = 0; !status && i < kept; i++)
		put_port(changes, &pairs[i], port_counts);
	note_partial_side(changes);
	if (!after->count && !after->complete) {
		log_warn("the later snapshot has nothing of %s", host);
		if (changes->rows->conditions.n_gates)
			conditions_undecided(&changes->rows->conditions,
					     "%s cannot be judged without a later snapshot", host);
	} else {
		conditions_test(&changes->rows->conditions,
				&(struct eval_input){ .port_counts = port_counts }, SCOPE_HOST,
				host);
	}
	free(pairs);
	return status;
}

static struct rt_side next_host(const struct rt_side *side, const struct rt_snapshot *snapshot,
				size_t start)
{
	return (struct rt_side){ snapshot,
				 start < snapshot->n_ports ? &snapshot->ports[start] : NULL,
				 rt_snapshot_host_size(snapshot, start), side->complete };
}

int changes_put(struct rows *rows, const struct rt_snapshot *before, struct rt_snapshot *after,
		struct changes_config config)
{
	struct changes changes = { rows, options_selection(rows->options),
				   .carry = config.carry ? after : NULL, .all = config.all };
	int status = EXIT_OK;

	changes.before.complete = changes.after.complete = config.same_hosts;
	changes.wall_ns = after->n_ports ? after->ports[0]->wall_ns : rt_clock(CLOCK_REALTIME);
	for (size_t old = 0, new = 0; !status && (old < before->n_ports || new < after->n_ports);) {
		int order = old == before->n_ports ? 1 : -1;

		changes.before = next_host(&changes.before, before, old);
		changes.after = next_host(&changes.after, after, new);
		if (changes.before.count && changes.after.count)
			order = strverscmp(before->ports[old]->port.host,
					   after->ports[new]->port.host);
		/* The host that sorts later waits for its turn. */
		if (order > 0)
			changes.before.count = 0;
		if (order < 0)
			changes.after.count = 0;
		changes.host = (order <= 0 ? before->ports[old] : after->ports[new])->port.host;
		old += changes.before.count;
		new += changes.after.count;
		status = put_host(&changes);
	}
	if (!before->n_ports && !after->n_ports)
		conditions_test(&rows->conditions, &(struct eval_input){ 0 }, SCOPE_HOST,
				own_host_name());
	rt_comparison_free(&changes.comparison);
	return status;
}
