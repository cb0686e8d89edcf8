#include "cmd/stream/rows.h"

#include <unistd.h>

#include "cmd/proc/child.h"
#include "libcore/util/name_list.h"

static int default_descriptor(const struct options *options)
{
	return options->command ? STDERR_FILENO : STDOUT_FILENO;
}

static enum format format_of(const struct options *options)
{
	if (options_format(options) == OPT(JSON))
		return FORMAT_JSON;
	return options_format(options) || options->output || !isatty(default_descriptor(options)) ?
		       FORMAT_TSV :
		       FORMAT_TABLE;
}

/*
 * A condition or a field that is refused is a mistake in the options, so CMD is not to start. But
 * an unknown name may be right if it belongs to a port that could not be read.
 */
static int cancel_if_refused(const struct rows *rows, int status)
{
	if (status && !rows->conditions.n_undecideds)
		child_cancel();
	return status;
}

int rows_open(struct rows *rows, const struct options *options, bool stream)
{
	*rows = (struct rows){ .options = options,
			       .stream = stream,
			       .mode = stream ? OUTPUT_STREAM : OUTPUT_REPLACE,
			       .format = format_of(options) };
	return cancel_if_refused(rows, fail_if_open(&rows->conditions, options));
}

bool rows_need(const struct rows *rows, const char *field, bool main)
{
	const struct options *options = rows->options;

	if (conditions_names(&rows->conditions, field))
		return true;
	if (GIVEN(options, QUIET))
		return false;
	return options->fields ? rt_list_has(options->fields, field) :
				 main || rows->format != FORMAT_TABLE;
}

int rows_begin(struct rows *rows, const struct name_scope *name_scope)
{
	const struct options *options = rows->options;
	int status = fail_if_resolve(&rows->conditions, name_scope);

	if (!status)
		status = writer_open(&rows->writer, name_scope->table, options, &rows->out,
				     rows->format, rows->stream);
	if (!cancel_if_refused(rows, status))
		status = output_open(&rows->out, options->output, rows->mode,
				     default_descriptor(options));
	return status;
}

void rows_put(struct rows *rows, const struct eval_input *eval_input)
{
	if (rows->conditions.n_gates)
		conditions_test(&rows->conditions, eval_input, SCOPE_PORT | SCOPE_ROW, NULL);
	rows_print(rows, eval_input);
}

void rows_print(struct rows *rows, const struct eval_input *eval_input)
{
	if (!rows->conditions.n_filters || conditions_keeps(&rows->conditions, eval_input))
		writer_put(&rows->writer, eval_input->cells);
}

bool rows_broken(const struct rows *rows)
{
	return rows->out.error;
}

bool rows_give_up(struct rows *rows, bool bounded)
{
	bool judging = rows->out.error == -EPIPE && rows->conditions.n_gates;

	if (judging && !bounded)
		conditions_undecided(&rows->conditions,
				     "the reader closed the pipe, so the window was not seen to "
				     "its end; with -d or -c it would have been");
	return rows_broken(rows) && !(judging && bounded);
}

int rows_close(struct rows *rows, int status)
{
	writer_close(&rows->writer, status == EXIT_ERROR);
	if (status != EXIT_ERROR)
		output_flush(&rows->out);
	rows->undelivered = rows_broken(rows);
	return fail_if_close(&rows->conditions, rows->options, output_close(&rows->out, status));
}
