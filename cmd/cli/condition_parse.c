#include "cmd/cli/condition.h"

#include <math.h>
#include <strings.h>

#include "cmd/cli/say.h"
#include "libcore/counter/catalogue.h"
#include "libcore/text.h"

#define GRAMMAR "write NAME OP VALUE with < <= == != >= >, joined by &&"

bool cut_rate_suffix(char *name)
{
	size_t length = strlen(name), suffix = strlen(RATE_SUFFIX);

	if (length <= suffix || strcmp(name + length - suffix, RATE_SUFFIX) != 0)
		return false;
	name[length - suffix] = '\0';
	return true;
}

static char *trimmed(const char *start, const char *end)
{
	while (start < end && (*start == ' ' || *start == '\t'))
		start++;
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return must(strndup(start, (size_t)(end - start)));
}

static const char *parse_comparison(const char *at, enum comparison *comparison)
{
	static const struct {
		const char *text;
		enum comparison comparison;
	} signs[] = { { "<=", CMP_LE }, { ">=", CMP_GE }, { "==", CMP_EQ },
		      { "!=", CMP_NE }, { "<", CMP_LT },  { ">", CMP_GT } };

	for (size_t i = 0; i < RT_COUNT(signs); i++) {
		if (strncmp(at, signs[i].text, strlen(signs[i].text)) == 0) {
			*comparison = signs[i].comparison;
			return at + strlen(signs[i].text);
		}
	}
	return NULL;
}

/* Returns what follows the value, or NULL. A quoted value may hold anything but its quote. */
static const char *parse_value(struct term *term, const char *at)
{
	const char *end;

	at += strspn(at, " \t");
	if (*at == '"' || *at == '\'') {
		end = strchr(at + 1, *at);
		if (!end)
			return NULL;
		term->value = must(strndup(at + 1, (size_t)(end - at - 1)));
		return end + 1 + strspn(end + 1, " \t");
	}
	end = at + strcspn(at, "&|<>=!");
	term->value = trimmed(at, end);
	term->null = strcmp(term->value, "null") == 0;
	return term->value[0] ? end : NULL;
}

static const char *parse_term(struct term *term, const char *at)
{
	const char *sign = at + strcspn(at, "<>=!&|");
	char *name = trimmed(at, sign);
	size_t length = strlen(name);

	RT_COPY(term->name, name);
	RT_COPY(term->base, name);
	free(name);
	if (!length || length >= sizeof(term->name))
		return NULL;
	term->rate = cut_rate_suffix(term->base);
	at = parse_comparison(sign, &term->comparison);
	return at ? parse_value(term, at) : NULL;
}

int condition_parse(struct condition *condition, const char *option, const char *text)
{
	*condition = (struct condition){ .text = text, .filter = strcmp(option, "--where") == 0 };
	for (const char *at = text;; at += 2) {
		MUST_GROW(condition->terms, condition->n_terms);
		condition->terms[condition->n_terms] = (struct term){ 0 };
		at = parse_term(&condition->terms[condition->n_terms++], at);
		if (at && !*at)
			return STATUS_FINE;
		if (at && *at == '|')
			return fail("%s '%s': for 'or', repeat %s", option, text, option);
		if (!at || strncmp(at, "&&", 2) != 0)
			return fail("%s '%s': " GRAMMAR, option, text);
	}
}

/* Returns what is wrong with the name, or NULL. */
static const char *resolve_name(struct term *term, const struct vocabulary *vocabulary, int *n_ids)
{
	int class = rt_class_parse(term->base);
	bool known = class >= 0 || rt_catalogue_knows(term->base) ||
		     (vocabulary->has_counter &&
		      vocabulary->has_counter(vocabulary->context, term->base));
	struct rt_counter counter;

	/* A counter's rate is judged alike whether it is printed or not. */
	term->index = known && term->rate && vocabulary->deltas ?
			      -1 :
			      table_find(vocabulary->table, term->name);
	if (term->index >= 0) {
		term->kind = TERM_FIELD;
		term->column = &vocabulary->table.columns[term->index];
		return NULL;
	}
	if (vocabulary->census &&
	    (!strcmp(term->name, "ports") || !strcmp(term->name, "active_ports"))) {
		term->kind = term->name[0] == 'p' ? TERM_PORTS : TERM_ACTIVE_PORTS;
		return NULL;
	}
	if (!known)
		return "is no field, counter or class";
	if (!vocabulary->deltas)
		return "means a rise over time, which 'rdmatop diff' and 'rdmatop watch' judge";
	term->kind = class < 0 ? TERM_COUNTER : TERM_CLASS;
	term->index = class < 0 ? (*n_ids)++ : class;
	if (class >= 0)
		return class < RT_CLASS_ERRORS ? "is a class without a sum" : NULL;
	rt_catalogue_describe(&counter, term->base, RT_SOURCE_HW, true);
	return counter.kind == RT_KIND_LEVEL ? "is a gauge or a setting, and has no rise" : NULL;
}

static bool among(const char *list, char *value)
{
	char name[RT_NAME_MAX];

	while (rt_list_next(&list, name, sizeof(name))) {
		if (strcasecmp(name, value) == 0) {
			memcpy(value, name, strlen(name) + 1);
			return true;
		}
	}
	return false;
}

static int resolve_value(struct term *term, const char *option, const char *text)
{
	enum column_type type = term->column ? term->column->type : COL_REAL;
	char *end;

	if ((term->null || type == COL_TEXT || type == COL_BOOL) && term->comparison != CMP_EQ &&
	    term->comparison != CMP_NE)
		return fail("%s '%s': %s takes only == and !=", option, text,
			    term->null ? "null" : term->name);
	if (term->null)
		return STATUS_FINE;
	if (type == COL_TEXT || type == COL_BOOL) {
		const char *values = type == COL_BOOL ? "true,false" : term->column->values;

		if (values && !among(values, term->value))
			return fail("%s '%s': %s is never '%s'; it is one of %s", option, text,
				    term->name, term->value, values);
		term->number = strcmp(term->value, "true") == 0;
		return STATUS_FINE;
	}
	/* Whole numbers keep all 64 bits; the others are rounded as the rates are. */
	term->number = type == COL_TIME || !strpbrk(term->value, ".eE") ?
			       strtold(term->value, &end) :
			       strtod(term->value, &end);
	if (*end || end == term->value || !isfinite(term->number))
		return fail("%s '%s': '%s' is not a number", option, text, term->value);
	return STATUS_FINE;
}

int condition_resolve(struct condition *condition, const char *option,
		      const struct vocabulary *vocabulary, int *n_ids)
{
	for (struct term *term = condition->terms; term < condition->terms + condition->n_terms;
	     term++) {
		const char *problem = resolve_name(term, vocabulary, n_ids);
		char names[1500];

		if (problem)
			return fail("%s '%s': %s %s; the fields are %s", option, condition->text,
				    term->name, problem,
				    table_names(vocabulary->table, names, sizeof(names)));
		if (resolve_value(term, option, condition->text))
			return STATUS_TROUBLE;
	}
	return STATUS_FINE;
}

void condition_free(struct condition *condition)
{
	for (size_t i = 0; i < condition->n_terms; i++)
		free(condition->terms[i].value);
	free(condition->terms);
}
