#include "cmd/stream/rows.h"

#include <unistd.h>

#include "libcore/util/name_list.h"

static int default_descriptor(const struct options *options)
{
	return options->command ? STDERR_FILENO : STDOUT_FILENO;
}

static enum format format_of(const struct options *options)
{
	if (GIVEN(options, JSON))
		return FORMAT_JSON;
	return GIVEN(options, TSV) || options->output || !isatty(default_descriptor(options)) ?
		       FORMAT_TSV :
		       FORMAT_TABLE;
}

int rows_open(struct rows *rows, const struct options *options, bool stream)
{
	*rows = (struct rows){ .options = options,
			       .stream = stream,
			       .mode = stream ? OUTPUT_STREAM : OUTPUT_REPLACE,
			       .format = format_of(options) };
	return judge_open(&rows->judge, options);
}

bool rows_need(const struct rows *rows, const char *field, bool main)
{
	const struct options *options = rows->options;

	if (judge_names(&rows->judge, field))
		return true;
	if (GIVEN(options, QUIET))
		return false;
	return options->fields ? rt_list_has(options->fields, field) :
				 main || rows->format != FORMAT_TABLE;
}

int rows_begin(struct rows *rows, const struct vocabulary *vocabulary)
{
	const struct options *options = rows->options;
	int status = judge_resolve(&rows->judge, vocabulary);

	if (!status)
		status = writer_open(&rows->writer, vocabulary->table, options, &rows->out,
				     rows->format, rows->stream);
	if (!status)
		status = output_open(&rows->out, options->output, rows->mode,
				     default_descriptor(options));
	return status;
}

void rows_put(struct rows *rows, const struct subject *subject)
{
	if (rows->judge.n_gates)
		judge_test(&rows->judge, subject, LEVEL_PORT | LEVEL_ROW, NULL);
	rows_print(rows, subject);
}

void rows_print(struct rows *rows, const struct subject *subject)
{
	if (!rows->judge.n_filters || judge_keeps(&rows->judge, subject))
		writer_put(&rows->writer, subject->cells);
}

bool rows_broken(const struct rows *rows)
{
	return rows->out.error;
}

bool rows_give_up(struct rows *rows, bool bounded)
{
	bool judging = rows->out.error == -EPIPE && rows->judge.n_gates;

	if (judging && !bounded)
		judge_doubt(&rows->judge,
			    "the reader closed the pipe, so the window was not seen to "
			    "its end; with -d or -c it would have been");
	return rows_broken(rows) && !(judging && bounded);
}

int rows_close(struct rows *rows, int status)
{
	writer_close(&rows->writer, status == STATUS_TROUBLE);
	if (status != STATUS_TROUBLE)
		output_flush(&rows->out);
	rows->undelivered = rows_broken(rows);
	return judge_close(&rows->judge, output_close(&rows->out, status));
}
