#include "cmd/cond/expression.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "cmd/cli/log.h"
#include "libcore/counter/catalogue.h"
#include "libcore/util/name_list.h"

#define GRAMMAR "write NAME OP VALUE with < <= == != >= >, joined by && and quoted for the shell"

bool cut_rate_suffix(char *name)
{
	if (!rt_ends_with(name, RATE_SUFFIX))
		return false;
	name[strlen(name) - strlen(RATE_SUFFIX)] = '\0';
	return true;
}

static char *trimmed(const char *start, const char *end)
{
	while (start < end && (*start == ' ' || *start == '\t'))
		start++;
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return xcheck(strndup(start, (size_t)(end - start)));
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
		term->value = xcheck(strndup(at + 1, (size_t)(end - at - 1)));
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

char *condition_parse(struct condition *condition, const char *text)
{
	*condition = (struct condition){ .text = text };
	for (const char *at = text;; at += 2) {
		XGROW(condition->terms, condition->n_terms);
		condition->terms[condition->n_terms] = (struct term){ 0 };
		at = parse_term(&condition->terms[condition->n_terms++], at);
		if (at && !*at)
			return NULL;
		if (at && *at == '|')
			return xasprintf("for 'or', repeat the option");
		if (!at || strncmp(at, "&&", 2) != 0)
			return xasprintf(GRAMMAR);
	}
}

bool name_scope_counter(const struct name_scope *name_scope, const char *name,
			struct rt_counter *counter)
{
	const struct rt_counter *found =
		name_scope->find_counter ? name_scope->find_counter(name_scope->context, name) :
					   NULL;

	if (found)
		*counter = *found;
	else
		rt_catalogue_describe(counter, name, RT_WIDTH_64);
	return found || rt_catalogue_knows(name);
}

/* Returns whether it is a field, or a count of ports. */
static bool resolve_field(struct term *term, const struct name_scope *name_scope)
{
	term->index = table_find(name_scope->table, term->name);
	if (term->index >= 0) {
		term->kind = TERM_FIELD;
		term->column = &name_scope->table.columns[term->index];
		return true;
	}
	term->kind = strcmp(term->name, "ports") == 0 ? TERM_PORTS : TERM_ACTIVE_PORTS;
	return name_scope->port_counts && names_port_count(term->name);
}

/* Returns what is wrong with the name, or NULL. */
static const char *resolve_name(struct term *term, const struct name_scope *name_scope, int *n_ids)
{
	int class = rt_class_parse(term->base);
	struct rt_counter counter;
	bool known = name_scope_counter(name_scope, term->base, &counter) || class >= 0;

	/* A counter's rate is judged alike whether it is printed or not. */
	if (!(known && term->rate && name_scope->deltas) && resolve_field(term, name_scope))
		return NULL;
	if (!known)
		return "is no field, counter or class";
	if (!name_scope->deltas)
		return "means a rise over time, which 'rdmatop diff' and 'rdmatop watch' judge";
	term->kind = class < 0 ? TERM_COUNTER : TERM_CLASS;
	term->index = class < 0 ? (*n_ids)++ : class;
	if (class >= 0)
		return rt_class_has_sum(class) ? NULL : "is a class without a sum";
	if (counter.class == RT_CLASS_GAUGE && name_scope->gauges && !term->rate) {
		term->kind = TERM_GAUGE;
		return NULL;
	}
	return rt_is_level(&counter) ? "is a gauge or a setting, and has no rise" : NULL;
}

static const char *truth_name(uint64_t truth)
{
	static const char *const names[] = { "false", "true" };

	return RT_NAME_OF(names, truth);
}

/* Gives the term's value the column's own spelling. */
static char *resolve_choice(struct term *term, const char *(*value_name)(uint64_t))
{
	char choices[MAX_VALUE_NAMES * RT_NAME_MAX] = "", *end = choices;

	for (uint64_t number = 0; number < MAX_VALUE_NAMES; number++) {
		const char *name = value_name(number);

		if (name && strcasecmp(name, term->value) == 0) {
			memcpy(term->value, name, strlen(name));
			term->number = number;
			return NULL;
		}
		if (name)
			end = stpcpy(stpcpy(end, end == choices ? "" : ","), name);
	}
	return xasprintf("%s is never '%s'; it is one of %s", term->name, term->value, choices);
}

static bool is_errno(char *value)
{
	for (char *at = value; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	for (int number = 1; number <= EHWPOISON; number++)
		if (strerrorname_np(number) && strcmp(strerrorname_np(number), value) == 0)
			return true;
	return value[0] == 'E' && isdigit((unsigned char)value[1]);
}

/* A misspelt value would make a gate that never holds. */
static char *resolve_text(struct term *term, const struct name_scope *name_scope)
{
	const struct column *column = term->column;
	struct rt_counter counter;

	if (column->type == COL_BOOL || column->value_name)
		return resolve_choice(term,
				      column->type == COL_BOOL ? truth_name : column->value_name);
	if (is_glob(term->value))
		return NULL;
	if ((column->flags & COLUMN_COUNTER_NAME &&
	     !name_scope_counter(name_scope, term->value, &counter)) ||
	    (column->flags & COLUMN_ERRNO_NAME && !is_errno(term->value)))
		return xasprintf("there is no %s '%s'", term->name, term->value);
	return NULL;
}

static bool resolve_number(struct term *term, const struct name_scope *name_scope)
{
	struct term other = { 0 };
	uint64_t ns;
	char *end;

	/* Whole numbers keep all 64 bits; the others are rounded as the rates are. */
	term->number =
		(term->column && term->column->type == COL_TIME) || !strpbrk(term->value, ".eE") ?
			strtold(term->value, &end) :
			strtod(term->value, &end);
	if (!*end && end != term->value)
		return isfinite(term->number);
	if (term->column && term->column->unit == UNIT_NS &&
	    parse_duration(term->value, &ns) == 0) {
		term->number = ns;
		return true;
	}
	RT_COPY(other.name, term->value);
	if (!resolve_field(&other, name_scope) ||
	    (other.column && (other.column->type == COL_TEXT || other.column->type == COL_BOOL)))
		return false;
	term->other = memcpy(xcalloc(1, sizeof(other)), &other, sizeof(other));
	return true;
}

static char *resolve_value(struct term *term, const struct name_scope *name_scope)
{
	bool words =
		term->column && (term->column->type == COL_TEXT || term->column->type == COL_BOOL);

	if ((term->null || words) && term->comparison != CMP_EQ && term->comparison != CMP_NE)
		return xasprintf("%s takes only == and !=", term->null ? "null" : term->name);
	if (term->null)
		return NULL;
	if (words)
		return resolve_text(term, name_scope);
	if (!resolve_number(term, name_scope))
		return xasprintf("'%s' is not a number, nor a field that has one", term->value);
	return NULL;
}

char *condition_resolve(struct condition *condition, const struct name_scope *name_scope,
			int *n_ids)
{
	char *problem = NULL, names[1500];

	for (size_t i = 0; !problem && i < condition->n_terms; i++) {
		struct term *term = &condition->terms[i];
		const char *bad_name = resolve_name(term, name_scope, n_ids);

		if (bad_name)
			return xasprintf("%s %s; the fields are %s", term->name, bad_name,
					 table_names(name_scope->table, names, sizeof(names)));
		problem = resolve_value(term, name_scope);
	}
	return problem;
}

void condition_free(struct condition *condition)
{
	for (size_t i = 0; i < condition->n_terms; i++) {
		free(condition->terms[i].value);
		free(condition->terms[i].other);
	}
	free(condition->terms);
}
