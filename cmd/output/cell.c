#include "cmd/output/cell.h"

#include <stdio.h>

int table_find(struct table table, const char *name)
{
	for (size_t i = 0; i < table.count; i++)
		if (strcmp(table.columns[i].name, name) == 0)
			return (int)i;
	return -1;
}

const char *table_names(struct table table, char *text, size_t size)
{
	size_t length = 0;

	text[0] = '\0';
	for (size_t i = 0; i < table.count && length < size; i++)
		length += (size_t)snprintf(text + length, size - length, "%s%s", i ? ", " : "",
					   table.columns[i].name);
	return text;
}

size_t cell_size(const struct column *column, const struct cell *cell)
{
	bool text = column->type == COL_TEXT && cell->state == CELL_KNOWN;

	return NUMBER_MAX + (text ? strlen(cell->text) * ESCAPE_GROWTH : 0);
}

static char *put_time_of_day(char *to, uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / RT_SEC);
	struct tm local;

	to += strftime(to, NUMBER_MAX, "%H:%M:%S", localtime_r(&seconds, &local));
	return to + sprintf(to, ".%03u", (unsigned)(wall_ns % RT_SEC / RT_MS));
}

char *put_cell(char *to, const struct column *column, const struct cell *cell, enum format format)
{
	bool human = format == FORMAT_TABLE;

	if (rt_unlikely(cell->state == CELL_UNKNOWN && cell->is_real && human))
		return put_human(stpcpy(to, cell->is_least ? ">" : "<"), cell->real, column->unit);
	if (cell->state != CELL_KNOWN)
		return format == FORMAT_JSON ? stpcpy(to, "null") : stpcpy(to, "-");
	switch (column->type) {
	case COL_TEXT:
		if (format != FORMAT_JSON)
			return human ? put_text(to, cell->text) : put_tsv_text(to, cell->text);
		*to++ = '"';
		to = put_json_text(to, cell->text);
		*to++ = '"';
		return to;
	case COL_UINT:
		if (rt_unlikely(cell->is_real))
			return put_real(to, cell->real);
		return human && column->unit ? put_human(to, (double)cell->uint, column->unit) :
					       put_uint(to, cell->uint);
	case COL_REAL:
		if (rt_unlikely(column->unit == UNIT_RATIO && !human))
			return to + snprintf(to, NUMBER_MAX, "%.6g", cell->real);
		return human ? put_human(to, cell->real, column->unit) : put_real(to, cell->real);
	case COL_TIME:
		return human ? put_time_of_day(to, cell->uint) : put_seconds(to, cell->uint);
	default:
		return stpcpy(to, cell->uint ? "true" : "false");
	}
}
