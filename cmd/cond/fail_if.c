#include "cmd/cond/fail_if.h"

#include "cmd/cli/log.h"

#define MAX_MESSAGES 50

static int report(bool filter, const char *text, char *problem)
{
	int status = problem ?
			     fail("%s '%s': %s", filter ? "--where" : "--fail-if", text, problem) :
			     EXIT_OK;

	free(problem);
	return status;
}

static void print_held(const struct conditions *conditions, const char *message)
{
	if (conditions->n_held <= MAX_MESSAGES)
		log_info("%s", message);
}

int fail_if_open(struct conditions *conditions, const struct options *options)
{
	const struct texts *where = &options->where, *fail_if = &options->fail_if;
	int status = EXIT_OK;

	*conditions = (struct conditions){ .on_held = print_held };
	for (size_t i = 0; !status && i < where->count; i++)
		status = report(true, where->all[i],
				conditions_add_filter(conditions, where->all[i]));
	for (size_t i = 0; !status && i < fail_if->count; i++)
		status = report(false, fail_if->all[i],
				conditions_add_gate(conditions, fail_if->all[i]));
	return status;
}

int fail_if_resolve(struct conditions *conditions, const struct name_scope *name_scope)
{
	const struct condition *culprit;
	char *problem = conditions_resolve(conditions, name_scope, &culprit);

	return problem ? report(culprit->filter, culprit->text, problem) : EXIT_OK;
}

void fail_if_note_gap(struct conditions *conditions, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	if (conditions && conditions->n_gates)
		conditions_undecided(conditions, "%s", text);
	else
		log_warn("%s", text);
	free(text);
}

static int print_verdict(struct conditions *conditions, bool allow_unknown)
{
	void (*tell)(const char *, ...) RT_PRINTF(1, 2) = allow_unknown ? log_warn : log_info;
	enum verdict verdict = conditions_verdict(conditions);
	unsigned losses = 0;

	if (conditions->n_held > MAX_MESSAGES)
		log_info("and %zu more like these", conditions->n_held - MAX_MESSAGES);
	for (size_t i = 0; i < conditions->n_undecideds; i++) {
		losses |= conditions->undecideds[i].losses;
		if (i < MAX_MESSAGES)
			tell("%s", conditions->undecideds[i].message);
	}
	if (conditions->n_undecideds > MAX_MESSAGES)
		tell("and %zu more like these", conditions->n_undecideds - MAX_MESSAGES);
	if (verdict == VERDICT_HELD)
		return EXIT_GATE_HELD;
	if (verdict == VERDICT_CLEAR || allow_unknown)
		return EXIT_OK;
	if (losses >> RT_STATUS_SATURATED & 1)
		log_info(
			"a saturated counter counts again once it is cleared, as by 'perfquery -R'");
	log_info("--allow-unknown makes this a warning");
	return EXIT_UNDECIDED;
}

int fail_if_close(struct conditions *conditions, const struct options *options, int status)
{
	if (status != EXIT_ERROR)
		status = worse(status, print_verdict(conditions, GIVEN(options, ALLOW_UNKNOWN)));
	conditions_free(conditions);
	return status;
}
