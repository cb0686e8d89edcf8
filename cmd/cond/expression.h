/* The grammar of --where and --fail-if, and whether a condition holds for one host, port or row. */
#pragma once

#include <stdio.h>

#include "cmd/output/cell.h"
#include "libcore/counter/sum.h"

#define RATE_SUFFIX "_per_sec"
#define TERM_NAME_MAX (RT_NAME_MAX + 16)

enum comparison {
	CMP_LT,
	CMP_LE,
	CMP_EQ,
	CMP_NE,
	CMP_GE,
	CMP_GT
};
enum term_kind {
	TERM_FIELD,
	TERM_COUNTER,
	TERM_CLASS,
	TERM_GAUGE,
	TERM_PORTS,
	TERM_ACTIVE_PORTS
};

struct term {
	char name[TERM_NAME_MAX];
	char base[TERM_NAME_MAX]; /* the name without "_per_sec" */
	char *value;
	enum comparison comparison;
	bool rate, null;

	/* Set by condition_resolve(). */
	enum term_kind kind;
	int index; /* a field's position, a class, or a counter's place in eval_input.ids */
	const struct column *column;
	long double number;
	struct term *other; /* the field that stands for the number, or NULL */
};

struct condition {
	const char *text;
	struct term *terms;
	size_t n_terms;
	bool filter; /* of --where, which an unknown field's lower bound does not satisfy */
};

/* A host's selected ports. */
struct port_counts {
	size_t ports, active, unknown;
};

struct eval_input {
	const struct cell *cells;     /* or NULL, to test a host */
	const struct rt_meter *meter; /* or NULL */
	const int *ids;		      /* of the counters that the terms name, in the meter's port */
	struct port_counts port_counts;
	const char *unknown_reason; /* why the port's counters are all unknown, or NULL */
	uint64_t key; /* in a stream: the same for one port, whatever its name; else 0 */
};

enum truth {
	TRUTH_FALSE,
	TRUTH_LEFT_OUT, /* the condition names something that this input does not have */
	TRUTH_UNDECIDED,
	TRUTH_TRUE
};

/* What a name stands for besides fields. */
struct name_scope {
	struct table table;
	bool port_counts; /* "ports" and "active_ports" */
	bool deltas;	  /* the rise of a counter or a class */
	bool gauges;	  /* the latest value of one */
	/* One of the counters at hand, or NULL. The function itself may be NULL. */
	const struct rt_counter *(*find_counter)(const void *context, const char *name);
	const void *context;
};

/* Brackets alone make none, since a kernel module's name has them. */
static inline bool is_glob(const char *value)
{
	return strpbrk(value, "*?");
}

static inline bool names_port_count(const char *name)
{
	return strcmp(name, "ports") == 0 || strcmp(name, "active_ports") == 0;
}

/* Describes the counter of this name, and returns whether it is at hand or in the catalogue. */
bool name_scope_counter(const struct name_scope *name_scope, const char *name,
			struct rt_counter *counter);
/* Returns whether there was one. */
bool cut_rate_suffix(char *name);
/* Both return NULL, or a message that says what is wrong, which the caller frees. */
char *condition_parse(struct condition *condition, const char *text);
char *condition_resolve(struct condition *condition, const struct name_scope *name_scope,
			int *n_ids);
void condition_free(struct condition *condition);
enum truth condition_test(const struct condition *condition, const struct eval_input *eval_input);
/* A bit for each status by which a counter behind it has lost events, for good. */
unsigned condition_losses(const struct condition *condition, const struct eval_input *eval_input);
/* The values behind a result, such as "errors is 3 (symbol_error +3)". */
void condition_explain(const struct condition *condition, const struct eval_input *eval_input,
		       FILE *out);
