#include "cmd/cond/conditions.h"

#include "cmd/cli/log.h"
#include "libcore/counter/catalogue.h"

char *conditions_add_filter(struct conditions *conditions, const char *text)
{
	struct condition *filter;
	char *problem;

	XGROW(conditions->filters, conditions->n_filters);
	filter = &conditions->filters[conditions->n_filters++];
	problem = condition_parse(filter, text);
	filter->filter = true;
	return problem;
}

char *conditions_add_gate(struct conditions *conditions, const char *text)
{
	XGROW(conditions->gates, conditions->n_gates);
	conditions->gates[conditions->n_gates] = (struct gate){ 0 };
	return condition_parse(&conditions->gates[conditions->n_gates++].condition, text);
}

static enum scope scope_of_term(const struct term *term)
{
	if (term->kind == TERM_FIELD && term->index >= COMMON_COLUMNS)
		return SCOPE_ROW;
	return term->kind == TERM_PORTS || term->kind == TERM_ACTIVE_PORTS ? SCOPE_HOST :
									     SCOPE_PORT;
}

static enum scope scope_of(const struct condition *condition)
{
	enum scope scope = SCOPE_HOST;

	for (const struct term *term = condition->terms;
	     term < condition->terms + condition->n_terms; term++)
		for (const struct term *side = term; side; side = side->other)
			scope = MAX(scope, scope_of_term(side));
	return scope;
}

char *conditions_resolve(struct conditions *conditions, const struct name_scope *name_scope,
			 const struct condition **culprit)
{
	char *problem = NULL;

	conditions->table = name_scope->table;
	for (size_t i = 0; !problem && i < conditions->n_filters; i++) {
		*culprit = &conditions->filters[i];
		problem =
			condition_resolve(&conditions->filters[i], name_scope, &conditions->n_ids);
	}
	for (size_t i = 0; !problem && i < conditions->n_gates; i++) {
		struct gate *gate = &conditions->gates[i];

		*culprit = &gate->condition;
		problem = condition_resolve(&gate->condition, name_scope, &conditions->n_ids);
		gate->scope = scope_of(&gate->condition);
	}
	return problem;
}

/* The terms of all conditions, one after another; NULL after the last. */
static const struct term *term_at(const struct conditions *conditions, size_t index)
{
	for (size_t i = 0; i < conditions->n_filters + conditions->n_gates; i++) {
		const struct condition *condition =
			i < conditions->n_filters ?
				&conditions->filters[i] :
				&conditions->gates[i - conditions->n_filters].condition;

		if (index < condition->n_terms)
			return &condition->terms[index];
		index -= condition->n_terms;
	}
	return NULL;
}

bool conditions_names(const struct conditions *conditions, const char *name)
{
	const struct term *term;

	for (size_t i = 0; (term = term_at(conditions, i)); i++)
		if (strcmp(term->name, name) == 0 || strcmp(term->base, name) == 0 ||
		    strcmp(term->value, name) == 0)
			return true;
	return false;
}

bool conditions_needs(const struct conditions *conditions, const struct rt_counter *counter)
{
	return conditions_names(conditions, counter->name) ||
	       conditions_names(conditions, rt_base_name(counter->name)) ||
	       (rt_class_has_sum(counter->class) &&
		conditions_names(conditions, rt_class_name(counter->class))) ||
	       (rt_witnesses_link(counter->name) &&
		conditions_names(conditions, rt_class_name(RT_CLASS_LINK_CHANGES)));
}

void conditions_write_names(const struct conditions *conditions, FILE *out)
{
	const struct term *term;

	for (size_t i = 0; (term = term_at(conditions, i)); i++)
		fprintf(out, "%s,", strcmp(term->name, "counter") == 0 ? term->value : term->name);
}

bool conditions_tests_counters(const struct conditions *conditions, struct table fields)
{
	for (size_t gate = 0; gate < conditions->n_gates; gate++)
		for (size_t i = 0; i < conditions->gates[gate].condition.n_terms; i++) {
			const char *name = conditions->gates[gate].condition.terms[i].name;

			if (table_find(fields, name) < 0 && !names_port_count(name))
				return true;
		}
	return false;
}

bool conditions_have_scope(const struct conditions *conditions, unsigned scopes)
{
	for (size_t i = 0; i < conditions->n_gates; i++)
		if (conditions->gates[i].scope & scopes)
			return true;
	return false;
}

int *conditions_bind(const struct conditions *conditions, const struct rt_port *port)
{
	int *ids = xcalloc((size_t)conditions->n_ids, sizeof(*ids));
	const struct term *term;

	for (size_t i = 0; (term = term_at(conditions, i)); i++) {
		int id = rt_port_find_any_leg(port, term->base);

		/* One that the port seems to lack may be among those that could not be listed. */
		if (term->kind == TERM_COUNTER || term->kind == TERM_GAUGE)
			ids[term->index] = id == RT_NO_COUNTER ? port->role[RT_UNREAD] : id;
	}
	return ids;
}

bool conditions_keeps(const struct conditions *conditions, const struct eval_input *eval_input)
{
	for (size_t i = 0; i < conditions->n_filters; i++)
		if (condition_test(&conditions->filters[i], eval_input) == TRUTH_TRUE)
			return true;
	return !conditions->n_filters;
}

static void name_object(char *object, size_t size, const struct eval_input *eval_input,
			const char *host)
{
	const struct cell *cells = eval_input->cells;

	if (!cells || cells[COL_DEVICE].state != CELL_KNOWN)
		snprintf(object, size, "%s",
			 cells && cells[COL_HOST].state ? cells[COL_HOST].text : host);
	else
		snprintf(object, size, cells[COL_PORT].state == CELL_KNOWN ? "%s %s/%llu" : "%s %s",
			 cells[COL_HOST].state ? cells[COL_HOST].text : "-", cells[COL_DEVICE].text,
			 (unsigned long long)cells[COL_PORT].uint);
}

static void name_row(FILE *out, struct table table, const struct cell *cells)
{
	for (size_t at = 0; at < table.count; at++) {
		const struct column *column = &table.columns[at];

		if (!(column->flags & COLUMN_KEY) || cells[at].state != CELL_KNOWN)
			continue;
		if (column->type == COL_TEXT)
			fprintf(out, " %s", cells[at].text);
		else
			fprintf(out, " %s %llu", column->name, (unsigned long long)cells[at].uint);
	}
}

static char *describe(const struct conditions *conditions, const struct gate *gate,
		      const struct eval_input *eval_input, const char *host, enum truth truth)
{
	char object[RT_HOST_MAX + RT_NAME_MAX + 24], *message;
	size_t length;
	FILE *out = xcheck(open_memstream(&message, &length));

	name_object(object, sizeof(object), eval_input, host);
	fputs(object, out);
	if (gate->scope == SCOPE_ROW)
		name_row(out, conditions->table, eval_input->cells);
	fprintf(out, truth == TRUTH_TRUE ? ": %s holds: " : ": cannot tell whether %s: ",
		gate->condition.text);
	condition_explain(&gate->condition, eval_input, out);
	fclose(out);
	return xcheck(message);
}

static void forget(struct conditions *conditions, struct undecided *undecided)
{
	free(undecided->message);
	memmove(undecided, undecided + 1,
		(size_t)(conditions->undecideds + --conditions->n_undecideds - undecided) *
			sizeof(*undecided));
}

static void note(struct conditions *conditions, const struct gate *gate,
		 const struct eval_input *eval_input, const char *host, enum truth truth)
{
	for (size_t i = 0; conditions->ongoing && i < conditions->n_undecideds; i++) {
		struct undecided *undecided = &conditions->undecideds[i];

		if (undecided->gate != gate || undecided->key != eval_input->key)
			continue;
		if (undecided->losses && truth != TRUTH_TRUE)
			return;
		forget(conditions, undecided);
		break;
	}
	if (truth == TRUTH_TRUE) {
		char *message = describe(conditions, gate, eval_input, host, truth);

		conditions->n_held++;
		if (conditions->on_held)
			conditions->on_held(conditions, message);
		free(message);
	} else if (truth == TRUTH_UNDECIDED) {
		XGROW(conditions->undecideds, conditions->n_undecideds);
		conditions->undecideds[conditions->n_undecideds++] =
			(struct undecided){ gate, eval_input->key,
					    describe(conditions, gate, eval_input, host, truth),
					    condition_losses(&gate->condition, eval_input) };
	}
}

void conditions_test(struct conditions *conditions, const struct eval_input *eval_input,
		     unsigned scopes, const char *host)
{
	for (size_t i = 0; i < conditions->n_gates; i++) {
		struct gate *gate = &conditions->gates[i];
		enum truth truth;

		if (!(gate->scope & scopes))
			continue;
		truth = condition_test(&gate->condition, eval_input);
		gate->tested |= truth != TRUTH_LEFT_OUT;
		/* Any other result may clear up an earlier doubt. */
		if (truth == TRUTH_TRUE || truth == TRUTH_UNDECIDED ||
		    (conditions->ongoing && conditions->n_undecideds))
			note(conditions, gate, eval_input, host, truth);
	}
}

void conditions_note_losses(struct conditions *conditions, const struct eval_input *eval_input)
{
	for (size_t i = 0; i < conditions->n_gates; i++) {
		const struct gate *gate = &conditions->gates[i];

		if (gate->scope != SCOPE_HOST && condition_losses(&gate->condition, eval_input) &&
		    condition_test(&gate->condition, eval_input) == TRUTH_UNDECIDED)
			note(conditions, gate, eval_input, NULL, TRUTH_UNDECIDED);
	}
}

void conditions_undecided(struct conditions *conditions, const char *format, ...)
{
	struct undecided undecided = { 0 };
	va_list args;

	va_start(args, format);
	undecided.message = xvasprintf(format, args);
	va_end(args);
	XGROW(conditions->undecideds, conditions->n_undecideds);
	conditions->undecideds[conditions->n_undecideds++] = undecided;
}

enum verdict conditions_verdict(struct conditions *conditions)
{
	if (conditions->n_held)
		return VERDICT_HELD;
	for (size_t i = 0; i < conditions->n_gates; i++)
		if (!conditions->gates[i].tested && !conditions->empty_is_fine)
			conditions_undecided(
				conditions,
				"cannot tell whether %s: there was no port that has it to test",
				conditions->gates[i].condition.text);
	return conditions->n_undecideds ? VERDICT_UNDECIDED : VERDICT_CLEAR;
}

void conditions_free(struct conditions *conditions)
{
	while (conditions->n_undecideds)
		forget(conditions, &conditions->undecideds[conditions->n_undecideds - 1]);
	for (size_t i = 0; i < conditions->n_filters; i++)
		condition_free(&conditions->filters[i]);
	for (size_t i = 0; i < conditions->n_gates; i++)
		condition_free(&conditions->gates[i].condition);
	free(conditions->filters);
	free(conditions->gates);
	free(conditions->undecideds);
	*conditions = (struct conditions){ 0 };
}

void port_counts_add(struct port_counts *port_counts, const struct rt_meter *meter)
{
	uint64_t state;

	if (meter->port->type == RT_TYPE_MANAGEMENT && meter->port->role[RT_LINK_STATE] < 0)
		return;
	port_counts->ports++;
	if (!rt_meter_level(meter, RT_LINK_STATE, &state))
		port_counts->unknown++;
	else
		port_counts->active += state == RT_STATE_ACTIVE;
}
