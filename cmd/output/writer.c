#include "cmd/output/writer.h"

#include "cmd/cli/log.h"
#include "libcore/util/name_list.h"

#define FIELD_MAX (RT_NAME_MAX + 16)
#define MAX_HELD_BYTES ((size_t)4 << 20)
#define STREAM_WIDTH 7 /* so that a stream's columns seldom have to widen */
#define SHORT_LEAD 32

struct shown_column {
	const struct column *column;
	size_t position, width;
	size_t lead_length;
	char lead[FIELD_MAX * ESCAPE_GROWTH + 8]; /* what goes before its value */
};

static void show(struct writer *writer, struct table table, size_t position)
{
	struct shown_column *shown;
	char *at;

	XGROW(writer->shown, writer->n_shown);
	shown = &writer->shown[writer->n_shown];
	*shown = (struct shown_column){ .column = &table.columns[position], .position = position };
	if (writer->stream && (shown->column->unit || shown->column->value_name))
		shown->width = STREAM_WIDTH;
	at = shown->lead;
	if (writer->format == FORMAT_JSON) {
		at = stpcpy(at, writer->n_shown ? ",\"" : "{\"");
		at = stpcpy(put_json_text(at, shown->column->name), "\":");
	} else if (writer->n_shown) {
		*at++ = '\t';
	}
	shown->lead_length = (size_t)(at - shown->lead);
	writer->n_shown++;
}

static int choose(struct writer *writer, struct table table, const char *list)
{
	char field[FIELD_MAX], names[1500];

	for (size_t i = 0; !list && i < table.count; i++)
		if (table.columns[i].title || writer->format != FORMAT_TABLE)
			show(writer, table, i);
	while (rt_list_next(&list, field, sizeof(field))) {
		int position = table_find(table, field);

		if (position < 0)
			return fail("--fields: there is no field '%s'; there are %s", field,
				    table_names(table, names, sizeof(names)));
		for (size_t i = 0; i < writer->n_shown; i++)
			if (writer->shown[i].position == (size_t)position)
				return fail("--fields: '%s' is named twice", field);
		show(writer, table, (size_t)position);
	}
	return EXIT_OK;
}

int writer_open(struct writer *writer, struct table table, const struct options *options,
		struct output *out, enum format format, bool stream)
{
	*writer = (struct writer){
		.out = out, .format = format, .quiet = GIVEN(options, QUIET), .stream = stream
	};
	writer->header =
		!writer->quiet && !GIVEN(options, NO_HEADER) && writer->format != FORMAT_JSON;
	return choose(writer, table, options->fields);
}

static struct output *destination(struct writer *writer)
{
	return writer->format == FORMAT_TABLE ? &writer->held : writer->out;
}

static void put_header(struct writer *writer)
{
	struct output *out = destination(writer);

	for (size_t i = 0; i < writer->n_shown; i++) {
		const struct column *column = writer->shown[i].column;
		char *at = output_room(out, FIELD_MAX * ESCAPE_GROWTH + 2);

		if (writer->format == FORMAT_TABLE)
			at = put_text(at, column->title ? column->title : column->name);
		else
			at = put_tsv_text(at, column->name);
		*at++ = i + 1 < writer->n_shown ? '\t' : '\n';
		output_advance(out, at);
	}
	writer->header = false;
}

void writer_put(struct writer *writer, const struct cell *cells)
{
	const struct shown_column *shown, *end = writer->shown + writer->n_shown;
	struct output *out = destination(writer);
	size_t size = SHORT_LEAD + 2;
	char *at;

	if (writer->quiet)
		return;
	if (rt_unlikely(writer->header))
		put_header(writer);
	for (shown = writer->shown; shown < end; shown++)
		size += shown->lead_length + cell_size(shown->column, &cells[shown->position]);
	at = output_room(out, size);
	for (shown = writer->shown; shown < end; shown++) {
		/* A copy of fixed length is two instructions. */
		if (rt_likely(shown->lead_length <= SHORT_LEAD))
			memcpy(at, shown->lead, SHORT_LEAD);
		else
			memcpy(at, shown->lead, shown->lead_length);
		at = put_cell(at + shown->lead_length, shown->column, &cells[shown->position],
			      writer->format);
	}
	if (writer->format == FORMAT_JSON)
		*at++ = '}';
	*at++ = '\n';
	output_advance(out, at);
	if (out == writer->out)
		output_flush_if_full(out);
	else if (out->used > MAX_HELD_BYTES)
		writer_flush(writer);
}

static size_t characters(const char *text, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += (text[i] & 0xc0) != 0x80;
	return count;
}

static void put_aligned(struct writer *writer, size_t column, const char *text, size_t length)
{
	const struct shown_column *shown = &writer->shown[column];
	size_t padding = shown->width - characters(text, length);
	bool right = shown->column->type == COL_UINT || shown->column->type == COL_REAL;
	bool last = column + 1 == writer->n_shown;
	char *at = output_room(writer->out, length + padding + 2);

	memset(at, ' ', length + padding + 2);
	memcpy(at + (right ? padding : 0), text, length);
	at += length + (right || !last ? padding : 0);
	if (last)
		*at = '\n';
	output_advance(writer->out, at + (last ? 1 : 2));
}

/* Goes through the held cells twice: to measure them, and to write them. */
static void align(struct writer *writer)
{
	*output_room(&writer->held, 1) = '\0';
	for (int pass = 0; pass < 2; pass++) {
		size_t column = 0, length;

		for (const char *at = writer->held.buffer; *at; at += length + 1) {
			struct shown_column *shown = &writer->shown[column];

			length = strcspn(at, "\t\n");
			if (pass)
				put_aligned(writer, column, at, length);
			else
				shown->width = MAX(shown->width, characters(at, length));
			column = at[length] == '\n' ? 0 : column + 1;
		}
	}
	writer->held.used = 0;
}

void writer_flush(struct writer *writer)
{
	if (writer->held.used)
		align(writer);
	output_flush(writer->out);
}

void writer_close(struct writer *writer, bool trouble)
{
	if (writer->header && !trouble)
		put_header(writer);
	if (writer->held.used)
		align(writer);
	free(writer->held.buffer);
	free(writer->shown);
	*writer = (struct writer){ 0 };
}
