#include "cmd/cond/conditions.h"

#include "cmd/cli/log.h"
#include "libcore/counter/catalogue.h"

#define MOST_SAID 50

struct doubt {
	const struct gate *gate;
	uint64_t key; /* of its subject */
	char *message;
	unsigned losses; /* with any, no later reading clears it up */
};

int judge_open(struct judge *judge, const struct options *options)
{
	int status = STATUS_FINE;

	*judge = (struct judge){
		.filters = must_alloc(options->where.count, sizeof(*judge->filters)),
		.gates = must_alloc(options->fail_if.count, sizeof(*judge->gates)),
		.allow_unknown = GIVEN(options, ALLOW_UNKNOWN),
	};
	for (size_t i = 0; !status && i < options->where.count; i++)
		status = condition_parse(&judge->filters[judge->n_filters++], "--where",
					 options->where.all[i]);
	for (size_t i = 0; !status && i < options->fail_if.count; i++)
		status = condition_parse(&judge->gates[judge->n_gates++].condition, "--fail-if",
					 options->fail_if.all[i]);
	return status;
}

static enum level level_of_term(const struct term *term)
{
	if (term->kind == TERM_FIELD && term->index >= COMMON_COLUMNS)
		return LEVEL_ROW;
	return term->kind == TERM_PORTS || term->kind == TERM_ACTIVE_PORTS ? LEVEL_HOST :
									     LEVEL_PORT;
}

static enum level level_of(const struct condition *condition)
{
	enum level level = LEVEL_HOST;

	for (const struct term *term = condition->terms;
	     term < condition->terms + condition->n_terms; term++)
		for (const struct term *side = term; side; side = side->other)
			level = MAX(level, level_of_term(side));
	return level;
}

int judge_resolve(struct judge *judge, const struct vocabulary *vocabulary)
{
	int status = STATUS_FINE;

	judge->table = vocabulary->table;
	for (size_t i = 0; !status && i < judge->n_filters; i++)
		status =
			condition_resolve(&judge->filters[i], "--where", vocabulary, &judge->n_ids);
	for (struct gate *gate = judge->gates; !status && gate < judge->gates + judge->n_gates;
	     gate++) {
		status =
			condition_resolve(&gate->condition, "--fail-if", vocabulary, &judge->n_ids);
		gate->level = level_of(&gate->condition);
	}
	return status;
}

/* The terms of all conditions, one after another; NULL after the last. */
static const struct term *term_at(const struct judge *judge, size_t index)
{
	for (size_t i = 0; i < judge->n_filters + judge->n_gates; i++) {
		const struct condition *condition =
			i < judge->n_filters ? &judge->filters[i] :
					       &judge->gates[i - judge->n_filters].condition;

		if (index < condition->n_terms)
			return &condition->terms[index];
		index -= condition->n_terms;
	}
	return NULL;
}

bool judge_names(const struct judge *judge, const char *name)
{
	const struct term *term;

	for (size_t i = 0; (term = term_at(judge, i)); i++)
		if (strcmp(term->name, name) == 0 || strcmp(term->base, name) == 0 ||
		    strcmp(term->value, name) == 0)
			return true;
	return false;
}

bool judge_needs(const struct judge *judge, const struct rt_counter *counter)
{
	return judge_names(judge, counter->name) ||
	       (counter->class >= RT_CLASS_ERRORS &&
		judge_names(judge, rt_class_name(counter->class))) ||
	       (rt_witnesses_link(counter->name) &&
		judge_names(judge, rt_class_name(RT_CLASS_LINK_CHANGES)));
}

bool judge_tests_counters(const struct judge *judge, struct table fields)
{
	for (const struct gate *gate = judge->gates; gate < judge->gates + judge->n_gates; gate++)
		for (size_t i = 0; i < gate->condition.n_terms; i++) {
			const char *name = gate->condition.terms[i].name;

			if (table_find(fields, name) < 0 && !names_census(name))
				return true;
		}
	return false;
}

bool judge_has_level(const struct judge *judge, unsigned levels)
{
	for (size_t i = 0; i < judge->n_gates; i++)
		if (judge->gates[i].level & levels)
			return true;
	return false;
}

int *judge_bind(const struct judge *judge, const struct rt_port *port)
{
	int *ids = must_alloc((size_t)judge->n_ids, sizeof(*ids));
	const struct term *term;

	for (size_t i = 0; (term = term_at(judge, i)); i++) {
		int id = rt_port_find(port, term->base);

		/* One that the port seems to lack may be among those that could not be listed. */
		if (term->kind == TERM_COUNTER)
			ids[term->index] = id == RT_NO_COUNTER ? port->role[RT_UNREAD] : id;
	}
	return ids;
}

bool judge_keeps(const struct judge *judge, const struct subject *subject)
{
	for (size_t i = 0; i < judge->n_filters; i++)
		if (condition_test(&judge->filters[i], subject) == TRUTH_TRUE)
			return true;
	return !judge->n_filters;
}

static void name_object(char *object, size_t size, const struct subject *subject, const char *host)
{
	const struct cell *cells = subject->cells;

	if (!cells || cells[COL_DEVICE].state != CELL_KNOWN)
		snprintf(object, size, "%s",
			 cells && cells[COL_HOST].state ? cells[COL_HOST].text : host);
	else
		snprintf(object, size, cells[COL_PORT].state == CELL_KNOWN ? "%s %s/%llu" : "%s %s",
			 cells[COL_HOST].state ? cells[COL_HOST].text : "-", cells[COL_DEVICE].text,
			 (unsigned long long)cells[COL_PORT].uint);
}

/* What tells a port's rows apart. */
static void name_row(FILE *out, const struct judge *judge, const struct cell *cells)
{
	static const char *const keys[] = { "counter", "event", "pid", "qpn" };

	for (size_t i = 0; i < RT_COUNT(keys); i++) {
		int at = table_find(judge->table, keys[i]);

		if (at < 0 || cells[at].state != CELL_KNOWN)
			continue;
		if (judge->table.columns[at].type == COL_TEXT)
			fprintf(out, " %s", cells[at].text);
		else
			fprintf(out, " %s %llu", keys[i], (unsigned long long)cells[at].uint);
	}
}

static char *describe(const struct judge *judge, const struct gate *gate,
		      const struct subject *subject, const char *host, enum truth truth)
{
	char object[RT_HOST_MAX + RT_NAME_MAX + 24], *message;
	size_t length;
	FILE *out = must(open_memstream(&message, &length));

	name_object(object, sizeof(object), subject, host);
	fputs(object, out);
	if (gate->level == LEVEL_ROW)
		name_row(out, judge, subject->cells);
	fprintf(out, truth == TRUTH_TRUE ? ": %s holds: " : ": cannot tell whether %s: ",
		gate->condition.text);
	condition_explain(&gate->condition, subject, out);
	fclose(out);
	return must(message);
}

static void forget(struct judge *judge, struct doubt *doubt)
{
	free(doubt->message);
	memmove(doubt, doubt + 1,
		(size_t)(judge->doubts + --judge->n_doubts - doubt) * sizeof(*doubt));
}

static void note(struct judge *judge, const struct gate *gate, const struct subject *subject,
		 const char *host, enum truth truth)
{
	for (size_t i = 0; judge->ongoing && i < judge->n_doubts; i++) {
		struct doubt *doubt = &judge->doubts[i];

		if (doubt->gate != gate || doubt->key != subject->key)
			continue;
		if (doubt->losses && truth != TRUTH_TRUE)
			return;
		forget(judge, doubt);
		break;
	}
	if (truth == TRUTH_TRUE) {
		char *message = describe(judge, gate, subject, host, truth);

		judge->failed = true;
		if (judge->said++ < MOST_SAID)
			say("%s", message);
		free(message);
	} else if (truth == TRUTH_UNDECIDED) {
		MUST_GROW(judge->doubts, judge->n_doubts);
		judge->doubts[judge->n_doubts++] =
			(struct doubt){ gate, subject->key,
					describe(judge, gate, subject, host, truth),
					condition_losses(&gate->condition, subject) };
	}
}

void judge_test(struct judge *judge, const struct subject *subject, unsigned levels,
		const char *host)
{
	for (struct gate *gate = judge->gates; gate < judge->gates + judge->n_gates; gate++) {
		enum truth truth;

		if (!(gate->level & levels))
			continue;
		truth = condition_test(&gate->condition, subject);
		gate->tested |= truth != TRUTH_LEFT_OUT;
		/* Any other result may clear up an earlier doubt. */
		if (truth == TRUTH_TRUE || truth == TRUTH_UNDECIDED ||
		    (judge->ongoing && judge->n_doubts))
			note(judge, gate, subject, host, truth);
	}
}

void judge_note_losses(struct judge *judge, const struct subject *subject)
{
	for (struct gate *gate = judge->gates; gate < judge->gates + judge->n_gates; gate++)
		if (gate->level != LEVEL_HOST && condition_losses(&gate->condition, subject) &&
		    condition_test(&gate->condition, subject) == TRUTH_UNDECIDED)
			note(judge, gate, subject, NULL, TRUTH_UNDECIDED);
}

void judge_doubt(struct judge *judge, const char *format, ...)
{
	struct doubt doubt = { 0 };
	va_list args;

	va_start(args, format);
	doubt.message = must_vformat(format, args);
	va_end(args);
	MUST_GROW(judge->doubts, judge->n_doubts);
	judge->doubts[judge->n_doubts++] = doubt;
}

void judge_gap(struct judge *judge, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = must_vformat(format, args);
	va_end(args);
	if (judge && judge->n_gates)
		judge_doubt(judge, "%s", text);
	else
		say_warning("%s", text);
	free(text);
}

static int verdict(struct judge *judge)
{
	void (*tell)(const char *, ...) RT_PRINTF(1, 2) = judge->allow_unknown ? say_warning : say;

	for (size_t i = 0; i < judge->n_gates && !judge->failed; i++)
		if (!judge->gates[i].tested && !judge->empty_is_fine)
			judge_doubt(judge,
				    "cannot tell whether %s: there was no port that has it to test",
				    judge->gates[i].condition.text);
	if (judge->said > MOST_SAID)
		say("and %zu more like these", judge->said - MOST_SAID);
	for (size_t i = 0; i < MIN(judge->n_doubts, MOST_SAID); i++)
		tell("%s", judge->doubts[i].message);
	if (judge->n_doubts > MOST_SAID)
		tell("and %zu more like these", judge->n_doubts - MOST_SAID);
	if (judge->failed)
		return STATUS_FAILED;
	if (!judge->n_doubts || judge->allow_unknown)
		return STATUS_FINE;
	for (size_t i = 0; i < judge->n_doubts; i++) {
		if (judge->doubts[i].losses >> RT_STATUS_SATURATED & 1) {
			say("a saturated counter counts again once it is cleared, as by 'perfquery -R'");
			break;
		}
	}
	say("--allow-unknown makes this a warning");
	return STATUS_UNDECIDED;
}

int judge_close(struct judge *judge, int status)
{
	if (status != STATUS_TROUBLE)
		status = worse(status, verdict(judge));
	while (judge->n_doubts)
		forget(judge, &judge->doubts[judge->n_doubts - 1]);
	for (size_t i = 0; i < judge->n_filters; i++)
		condition_free(&judge->filters[i]);
	for (size_t i = 0; i < judge->n_gates; i++)
		condition_free(&judge->gates[i].condition);
	free(judge->filters);
	free(judge->gates);
	free(judge->doubts);
	*judge = (struct judge){ 0 };
	return status;
}

void census_add(struct census *census, const struct rt_meter *meter)
{
	uint64_t state;

	census->ports++;
	if (!rt_meter_level(meter, RT_LINK_STATE, &state))
		census->unknown++;
	else
		census->active += state == RT_STATE_ACTIVE;
}
