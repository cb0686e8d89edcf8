/* Applies --where and --fail-if, says what held or could not be told, and gives the exit status. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/cond/condition.h"

/* What a gate is put to. One that names a field beyond the common four is put to rows. */
enum level {
	LEVEL_HOST = 1,
	LEVEL_PORT = 2,
	LEVEL_ROW = 4
};

struct gate {
	struct condition condition;
	enum level level;
	bool tested;
};

struct judge {
	struct condition *filters;
	struct gate *gates;
	size_t n_filters, n_gates;
	int n_ids;
	struct table table;
	bool allow_unknown, failed;
	bool empty_is_fine;   /* rows are events or processes, of which there may be none */
	struct doubt *doubts; /* what has been said already, or may yet be cleared up */
	size_t n_doubts, said;
	bool ongoing; /* subjects return, and a missing reading is made good by the next */
};

/* Parsing comes first, so that a command can ask what to read. Both return a status. */
int judge_open(struct judge *judge, const struct options *options);
int judge_resolve(struct judge *judge, const struct vocabulary *vocabulary);
/* Gives the verdict, combined with `status`. */
int judge_close(struct judge *judge, int status);

/* Whether a term is `name` itself, or its rate. */
bool judge_names(const struct judge *judge, const char *name);
/* Whether a term is that counter, or a class that it has a part in. */
bool judge_needs(const struct judge *judge, const struct rt_counter *counter);
/* Whether a gate names anything but these fields and the counts of ports, and so a counter. */
bool judge_tests_counters(const struct judge *judge, struct table fields);
/* Whether some gate is put to subjects of one of these levels. */
bool judge_has_level(const struct judge *judge, unsigned levels);
/* For subject.ids. The caller frees it. */
int *judge_bind(const struct judge *judge, const struct rt_port *port);

bool judge_keeps(const struct judge *judge, const struct subject *subject);
/* `levels` is a set of enum level. A host is named by `host`; other subjects by their cells. */
void judge_test(struct judge *judge, const struct subject *subject, unsigned levels,
		const char *host);
/* For a port at either end of its window, where nothing can hold but evidence can be lost. */
void judge_note_losses(struct judge *judge, const struct subject *subject);
/* Something is unknown, whatever the conditions: exit 3, with the message. */
void judge_doubt(struct judge *judge, const char *format, ...) RT_PRINTF(2, 3);
/* Part of the window has gone unseen: a doubt if there are gates, else a warning. NULL has none. */
void judge_gap(struct judge *judge, const char *format, ...) RT_PRINTF(2, 3);
void census_add(struct census *census, const struct rt_meter *meter);
