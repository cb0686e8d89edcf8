/* The way from a command's rows to its output and exit status. */
#pragma once

#include "cmd/cli/log.h"
#include "cmd/cond/fail_if.h"
#include "cmd/output/writer.h"

struct rows {
	const struct options *options;
	struct conditions conditions;
	struct output out;
	struct writer writer;
	enum format format;
	enum output_mode mode; /* may be changed before rows_begin() */
	bool stream;
	bool undelivered; /* after rows_close(): some rows did not get out */
};

/* Parses the conditions. rows_close() is due even if this or rows_begin() fails. */
int rows_open(struct rows *rows, const struct options *options, bool stream);
/* Whether the field will be printed or tested. `main` says if a terminal's table has it. */
bool rows_need(const struct rows *rows, const char *field, bool main);
/* Checks the names in the options against the fields, and only then touches the output file. */
int rows_begin(struct rows *rows, const struct name_scope *name_scope);
/* Tests one row as a port's and a row's, and prints it if --where lets it through. */
void rows_put(struct rows *rows, const struct eval_input *eval_input);
/* The same, for a row that has been tested already. */
void rows_print(struct rows *rows, const struct eval_input *eval_input);
/* Nobody is reading, or the disk is full. */
bool rows_broken(const struct rows *rows);
/*
 * Whether a stream should stop for that reason. Gates outlast their reader if the window has an end
 * of its own, as `bounded` says. Otherwise the rest of the window goes unseen, and they are
 * undecided.
 */
bool rows_give_up(struct rows *rows, bool bounded);
int rows_close(struct rows *rows, int status);
