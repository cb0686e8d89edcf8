/* Applies --where and --fail-if, says what held or could not be told, and gives the exit status. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/cond/condition.h"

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

struct conditions {
	struct condition *filters;
	struct gate *gates;
	size_t n_filters, n_gates;
	int n_ids;
	struct table table;
	bool allow_unknown, failed;
	bool empty_is_fine;	      /* rows are events or processes, of which there may be none */
	struct undecided *undecideds; /* what has been said already, or may yet be cleared up */
	size_t n_undecideds, n_messages;
	bool ongoing; /* subjects return, and a missing reading is made good by the next */
};

/* Parsing comes first, so that a command can ask what to read. Both return a status. */
int conditions_open(struct conditions *conditions, const struct options *options);
int conditions_resolve(struct conditions *conditions, const struct name_scope *name_scope);
/* Gives the verdict, combined with `status`. */
int conditions_close(struct conditions *conditions, int status);

/* Whether a term is `name` itself, or its rate. */
bool conditions_names(const struct conditions *conditions, const char *name);
/* Whether a term is that counter, or a class that it has a part in. */
bool conditions_needs(const struct conditions *conditions, const struct rt_counter *counter);
/* Whether a gate names anything but these fields and the counts of ports, and so a counter. */
bool conditions_tests_counters(const struct conditions *conditions, struct table fields);
/* Whether some gate is put to subjects of one of these levels. */
bool conditions_have_scope(const struct conditions *conditions, unsigned scopes);
/* For subject.ids. The caller frees it. */
int *conditions_bind(const struct conditions *conditions, const struct rt_port *port);

bool conditions_keeps(const struct conditions *conditions, const struct eval_input *eval_input);
/* `scopes` is a set of enum level. A host is named by `host`; other subjects by their cells. */
void conditions_test(struct conditions *conditions, const struct eval_input *eval_input,
		     unsigned scopes, const char *host);
/* For a port at either end of its window, where nothing can hold but evidence can be lost. */
void conditions_note_losses(struct conditions *conditions, const struct eval_input *eval_input);
/* Something is unknown, whatever the conditions: exit 3, with the message. */
void conditions_undecided(struct conditions *conditions, const char *format, ...) RT_PRINTF(2, 3);
/* Part of the window has gone unseen: a doubt if there are gates, else a warning. NULL has none. */
void conditions_note_gap(struct conditions *conditions, const char *format, ...) RT_PRINTF(2, 3);
void port_counts_add(struct port_counts *port_counts, const struct rt_meter *meter);
