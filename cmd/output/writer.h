/* Makes rows into a table, tab-separated lines or JSON lines. Commands never ask which. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/output/cell.h"
#include "cmd/output/output.h"

struct writer {
	struct output *out;
	enum format format;
	struct shown_column *shown;
	size_t n_shown;
	bool header, quiet, stream;
	struct output held; /* a table's rows, until their widths are known */
};

/* Reports an unknown name in --fields. A `stream` gets its header before its first row is known. */
int writer_open(struct writer *writer, struct table table, const struct options *options,
		struct output *out, enum format format, bool stream);
void writer_put(struct writer *writer, const struct cell *cells);
void writer_flush(struct writer *writer);
/* Unless there was trouble, even no rows get their header. */
void writer_close(struct writer *writer, bool trouble);
