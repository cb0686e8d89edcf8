/* Puts filters and gates to hosts, ports and rows, and keeps the results. It prints nothing. */
#pragma once

#include "cmd/cond/expression.h"

/* What a gate is put to. One that names a field beyond the common four is put to rows. */
enum scope {
	SCOPE_HOST = 1,
	SCOPE_PORT = 2,
	SCOPE_ROW = 4
};

struct gate {
	struct condition condition;
	enum scope scope;
	bool tested;
};

/* Something that could not be told. */
struct undecided {
	const struct gate *gate; /* NULL if it concerns them all */
	uint64_t key;		 /* as in struct eval_input */
	char *message;
	unsigned losses; /* from condition_losses(); with any, no later reading clears it up */
};

enum verdict {
	VERDICT_CLEAR,
	VERDICT_HELD,
	VERDICT_UNDECIDED
};

/* Starts as zeros. */
struct conditions {
	struct condition *filters;
	struct gate *gates;
	size_t n_filters, n_gates;
	int n_ids;
	struct table table;
	bool empty_is_fine; /* rows are events or processes, of which there may be none */
	bool ongoing; /* ports come round again, and a missing reading is made good by the next */
	void (*on_held)(const struct conditions *conditions, const char *message); /* may be NULL */
	size_t n_held;
	struct undecided *undecideds;
	size_t n_undecideds;
};

/*
 * Conditions are added first, so that a command can ask what to read, and resolved once the fields
 * are known. These return NULL, or a message that says what is wrong, which the caller frees.
 */
char *conditions_add_filter(struct conditions *conditions, const char *text);
char *conditions_add_gate(struct conditions *conditions, const char *text);
char *conditions_resolve(struct conditions *conditions, const struct name_scope *name_scope,
			 const struct condition **culprit);
/* Call it once, after the last test. */
enum verdict conditions_verdict(struct conditions *conditions);
void conditions_free(struct conditions *conditions);

/* Whether a term is `name` itself, or its rate. */
bool conditions_names(const struct conditions *conditions, const char *name);
/* Whether a term is that counter, or a class that it has a part in. */
bool conditions_needs(const struct conditions *conditions, const struct rt_counter *counter);
/* Writes whatever may be the name of a counter, each with a comma after it. */
void conditions_write_names(const struct conditions *conditions, FILE *out);
/* Whether a gate names anything but these fields and the counts of ports, and so a counter. */
bool conditions_tests_counters(const struct conditions *conditions, struct table fields);
/* Whether some gate is of one of these scopes. */
bool conditions_have_scope(const struct conditions *conditions, unsigned scopes);
/* For eval_input.ids. The caller frees it. */
int *conditions_bind(const struct conditions *conditions, const struct rt_port *port);

bool conditions_keeps(const struct conditions *conditions, const struct eval_input *eval_input);
/* `scopes` is a set of enum scope. A host is named by `host`; a port or a row by its cells. */
void conditions_test(struct conditions *conditions, const struct eval_input *eval_input,
		     unsigned scopes, const char *host);
/* For a port at either end of its window, where nothing can hold but evidence can be lost. */
void conditions_note_losses(struct conditions *conditions, const struct eval_input *eval_input);
/* Something is unknown, whatever the conditions are. */
void conditions_undecided(struct conditions *conditions, const char *format, ...) RT_PRINTF(2, 3);
void port_counts_add(struct port_counts *port_counts, const struct rt_meter *meter);
