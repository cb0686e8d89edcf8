#include "cmd/cond/expression.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#include "libcore/counter/catalogue.h"

#define MAX_NAMED 8

/* What is known of a number: it lies from `least` to `most`. */
struct range {
	enum cell_state state;
	long double least, most;
};

static struct range exactly(long double value)
{
	return (struct range){ CELL_KNOWN, value, value };
}

static struct range range_of_cell(const struct column *column, const struct cell *cell)
{
	if (cell->state == CELL_UNKNOWN && cell->is_real)
		return cell->is_least ? (struct range){ CELL_UNKNOWN, cell->real, INFINITY } :
					(struct range){ CELL_UNKNOWN, 0, cell->real };
	if (cell->state != CELL_KNOWN)
		return (struct range){ cell->state,
				       column->type == COL_UINT && cell->uint ?
					       (long double)cell->uint :
					       -INFINITY,
				       INFINITY };
	if (column->type == COL_TIME)
		return exactly((long double)cell->uint / RT_SEC);
	return exactly(cell->is_real ? cell->real : (long double)cell->uint);
}

static bool is_rise(const struct term *term)
{
	return term->kind == TERM_COUNTER || term->kind == TERM_CLASS;
}

static bool concerns(const struct term *term, const struct eval_input *eval_input, size_t id)
{
	return term->kind == TERM_CLASS ?
		       rt_class_includes(eval_input->meter->port, (enum rt_class)term->index, id) :
		       rt_name_includes(eval_input->meter->port, term->base,
					eval_input->ids[term->index], id);
}

static struct range range_of_rise(const struct term *term, const struct eval_input *eval_input)
{
	const struct rt_meter *meter = eval_input->meter;
	bool missing = false;
	struct range range;
	struct rt_sum sum;

	if (!meter)
		return (struct range){ CELL_ABSENT };
	sum = term->kind == TERM_CLASS ?
		      rt_class_sum(meter, (enum rt_class)term->index) :
		      rt_counter_sum(meter, term->base, eval_input->ids[term->index]);
	for (size_t id = 0; eval_input->unknown_reason && id < meter->port->n_counters; id++)
		missing |= concerns(term, eval_input, id);
	if (!sum.members && !missing)
		return (struct range){ CELL_ABSENT };
	range = exactly((long double)sum.least);
	if (term->rate)
		range = exactly(sum.per_sec);
	if (missing || !sum.exact || (term->rate && !sum.dt_ns))
		range = (struct range){ CELL_UNKNOWN, range.least, INFINITY };
	return range;
}

/* A bond's gauge is that of the leg which comes nearest to making the term hold. */
static struct range range_of_gauge(const struct term *term, const struct eval_input *eval_input)
{
	const struct rt_meter *meter = eval_input->meter;
	struct range range = { CELL_ABSENT };

	for (size_t id = 0; meter && id < meter->port->n_counters; id++) {
		struct cell cell = UNKNOWN_CELL;
		struct range own;
		uint64_t raw;

		if (!concerns(term, eval_input, id))
			continue;
		if (!eval_input->unknown_reason && rt_meter_gauge(meter, (int)id, &raw))
			cell = cell_of_raw(&meter->port->counters[id], raw);
		own = range_of_cell(&(struct column){ .type = COL_UINT }, &cell);
		if (range.state == CELL_ABSENT)
			range = own;
		else if (term->comparison <= CMP_LE)
			range = (struct range){ MIN(range.state, own.state),
						MIN(range.least, own.least),
						MIN(range.most, own.most) };
		else
			range = (struct range){ MIN(range.state, own.state),
						MAX(range.least, own.least),
						MAX(range.most, own.most) };
	}
	return range;
}

static struct range range_of(const struct term *term, const struct eval_input *eval_input)
{
	const struct port_counts *port_counts = &eval_input->port_counts;

	switch (term->kind) {
	case TERM_FIELD:
		return eval_input->cells ?
			       range_of_cell(term->column, &eval_input->cells[term->index]) :
			       (struct range){ CELL_ABSENT };
	case TERM_GAUGE:
		return range_of_gauge(term, eval_input);
	case TERM_PORTS:
		return exactly(port_counts->ports);
	case TERM_ACTIVE_PORTS:
		return (struct range){ port_counts->unknown ? CELL_UNKNOWN : CELL_KNOWN,
				       port_counts->active,
				       port_counts->active + port_counts->unknown };
	default:
		return range_of_rise(term, eval_input);
	}
}

static enum truth truth_of(bool certainly, bool certainly_not)
{
	if (certainly)
		return TRUTH_TRUE;
	return certainly_not ? TRUTH_FALSE : TRUTH_UNDECIDED;
}

static bool is_text(const struct term *term)
{
	return term->column && term->column->type == COL_TEXT;
}

static bool matches(const char *value, const char *text)
{
	return strcmp(value, text) == 0 ||
	       (is_glob(value) && fnmatch(value, text, FNM_NOESCAPE) == 0);
}

static enum truth test_term(const struct term *term, const struct eval_input *eval_input,
			    bool filter)
{
	struct range range = range_of(term, eval_input);
	struct range value =
		term->other ? range_of(term->other, eval_input) : exactly(term->number);
	bool equal = term->comparison == CMP_EQ, same, apart;

	if (term->null)
		return truth_of((range.state != CELL_KNOWN) == equal, true);
	if (range.state == CELL_ABSENT || value.state == CELL_ABSENT)
		return TRUTH_LEFT_OUT;
	if (filter && term->kind == TERM_FIELD && range.state != CELL_KNOWN)
		return TRUTH_UNDECIDED;
	if (is_text(term) && eval_input->cells && range.state == CELL_KNOWN)
		return truth_of(matches(term->value, eval_input->cells[term->index].text) == equal,
				true);
	switch (term->comparison) {
	case CMP_LT:
		return truth_of(range.most < value.least, range.least >= value.most);
	case CMP_LE:
		return truth_of(range.most <= value.least, range.least > value.most);
	case CMP_GE:
		return truth_of(range.least >= value.most, range.most < value.least);
	case CMP_GT:
		return truth_of(range.least > value.most, range.most <= value.least);
	default:
		same = range.least == value.most && range.most == value.least;
		apart = value.most < range.least || value.least > range.most;
		return equal ? truth_of(same, apart) : truth_of(apart, same);
	}
}

enum truth condition_test(const struct condition *condition, const struct eval_input *eval_input)
{
	enum truth truth = TRUTH_TRUE;

	for (size_t i = 0; i < condition->n_terms; i++) {
		enum truth part = test_term(&condition->terms[i], eval_input, condition->filter);

		/* This outranks false, so that a gate that tested nothing is found out. */
		if (part == TRUTH_LEFT_OUT)
			return part;
		if (part == TRUTH_FALSE || truth == TRUTH_TRUE)
			truth = part;
	}
	return truth;
}

/* A field does not name its counter, so the traffic totals and the state stand for it. */
static bool is_behind(const struct term *term, const struct eval_input *eval_input, size_t id)
{
	for (int role = 0; term->kind == TERM_FIELD && role <= RT_LINK_STATE; role++)
		if (eval_input->meter->port->role[role] == (int)id)
			return true;
	return is_rise(term) && concerns(term, eval_input, id);
}

static bool is_uncounted(const struct term *term, const struct eval_input *eval_input)
{
	return term->kind == TERM_CLASS && eval_input->meter &&
	       rt_class_is_uncounted(eval_input->meter, (enum rt_class)term->index);
}

unsigned condition_losses(const struct condition *condition, const struct eval_input *eval_input)
{
	unsigned losses =
		eval_input->meter && eval_input->meter->departures ? 1U << RT_STATUS_REMOVED : 0;

	for (size_t id = 0; eval_input->meter && id < eval_input->meter->port->n_counters; id++) {
		const struct rt_delta *delta = rt_meter_delta(eval_input->meter, (int)id);

		for (size_t i = 0; delta && !rt_delta_exact(delta) && i < condition->n_terms; i++)
			if (is_behind(&condition->terms[i], eval_input, id))
				losses |= 1U << delta->status;
	}
	for (size_t i = 0; i < condition->n_terms; i++)
		if (is_uncounted(&condition->terms[i], eval_input))
			losses |= 1U << RT_STATUS_UNREAD;
	return losses;
}

/* Where something rose, that is the news. Otherwise it is what could not be followed. */
static bool is_worth_naming(const struct term *term, const struct rt_meter *meter, size_t id,
			    bool rose)
{
	const struct rt_delta *delta = rt_meter_delta(meter, (int)id);

	if (!delta)
		return !rose && rt_meter_misses(meter, id);
	if (rt_delta_exact(delta))
		return delta->value && term->kind == TERM_CLASS;
	return delta->value || !rose;
}

static void explain_counters(const struct term *term, const struct eval_input *eval_input,
			     bool rose, FILE *out)
{
	const struct rt_meter *meter = eval_input->meter;
	size_t named = 0;

	for (size_t id = 0; id < meter->port->n_counters; id++) {
		const struct rt_delta *delta = rt_meter_delta(meter, (int)id);
		const struct rt_counter *counter = &meter->port->counters[id];

		if (!concerns(term, eval_input, id) || !is_worth_naming(term, meter, id, rose))
			continue;
		if (named++ == MAX_NAMED) {
			fputs(", ...", out);
			break;
		}
		fprintf(out, "%s%s ", named > 1 ? ", " : " (", counter->name);
		if (meter->port->role[RT_UNREAD] == (int)id)
			fputs("could not be listed", out);
		else if (!delta)
			fputs(counter->lane >= RT_LANE_SLOW ? "not read" : "unreadable", out);
		else if (!delta->value)
			fputs(rt_status_name(delta->status), out);
		else if (rt_is_level(counter))
			fputs("changed", out);
		else
			fprintf(out, "+%" PRIu64 "%s%s", delta->value,
				rt_delta_exact(delta) ? "" : " and ",
				rt_delta_exact(delta) ? "" : rt_status_name(delta->status));
	}
	if (named)
		fputc(')', out);
}

/* Returns whether its value is known. */
static bool explain_term(const struct term *term, const struct eval_input *eval_input, FILE *out)
{
	struct range range = range_of(term, eval_input);

	fprintf(out, "%s is ", term->name);
	if (range.state == CELL_UNKNOWN && term->column && range.most < INFINITY)
		fprintf(out, "at most %.2Lg", range.most);
	else if (range.state != CELL_KNOWN && !(range.least > 0))
		fputs("unknown", out);
	else if (term->column && term->column->type == COL_BOOL)
		fputs(range.least > 0 ? "true" : "false", out);
	else if (is_text(term) && eval_input->cells)
		fputs(eval_input->cells[term->index].text, out);
	else
		fprintf(out, range.least == floorl(range.least) ? "%s%.0Lf" : "%s%.9Lg",
			range.state == CELL_KNOWN ? "" : "at least ", range.least);
	if (eval_input->meter && !eval_input->unknown_reason && is_rise(term))
		explain_counters(term, eval_input, range.least > 0, out);
	if (is_uncounted(term, eval_input))
		fputs(" (the card does not count those of GPU-initiated queue pairs)", out);
	return range.state == CELL_KNOWN;
}

void condition_explain(const struct condition *condition, const struct eval_input *eval_input,
		       FILE *out)
{
	bool known = true;

	for (size_t i = 0; i < condition->n_terms; i++) {
		for (const struct term *side = &condition->terms[i]; side; side = side->other) {
			fputs(side == condition->terms ? "" : ", ", out);
			known &= explain_term(side, eval_input, out);
		}
	}
	if (eval_input->unknown_reason && !known)
		fprintf(out, " (%s)", eval_input->unknown_reason);
}
