/* A command declares each field once, as a column, and fills in a cell for it in every row. */
#pragma once

#include "cmd/output/text.h"
#include "libcore/counter/port.h"

enum column_type {
	COL_TEXT,
	COL_UINT,
	COL_REAL,
	COL_TIME,
	COL_BOOL
};

/* What a condition needs to know of a column, beyond its type. */
enum column_flag {
	COLUMN_KEY = 1, /* tells a port's rows apart */
	COLUMN_COUNTER_NAME = 2,
	COLUMN_ERRNO_NAME = 4,
};

#define MAX_VALUE_NAMES 32

struct column {
	const char *name;
	const char *title; /* in a terminal's table; NULL if it is not among the main fields */
	enum column_type type;
	enum unit unit;
	/* If a text can have only certain values, this names each by a number, and else gives NULL.
	 */
	const char *(*value_name)(uint64_t number);
	unsigned flags;
};

/* Both kinds of nothing print alike. A condition passes over one, and cannot decide the other. */
enum cell_state {
	CELL_ABSENT,
	CELL_UNKNOWN,
	CELL_KNOWN
};

struct cell {
	enum cell_state state;
	bool is_real;  /* a column of whole numbers has a fraction where it shows a real gauge */
	bool is_least; /* an unknown real is at least `real`, and otherwise at most that */
	union {
		const char *text;
		uint64_t uint; /* also a truth, and a time in nanoseconds */
		double real;
	};
};

/* Every table begins with these. */
enum {
	COL_TS,
	COL_HOST,
	COL_DEVICE,
	COL_PORT,
	COMMON_COLUMNS
};

#define COMMON_COLUMNS_TITLED(ts_title, host_title)                     \
	{ "ts", ts_title, COL_TIME }, { "host", host_title, COL_TEXT }, \
		{ "device", "DEVICE", COL_TEXT },                       \
	{                                                               \
		"port", "PORT", COL_UINT                                \
	}

#define ABSENT_CELL ((struct cell){ .state = CELL_ABSENT })
#define UNKNOWN_CELL ((struct cell){ .state = CELL_UNKNOWN })

static inline struct cell cell_text(const char *text)
{
	return (struct cell){ text && *text ? CELL_KNOWN : CELL_ABSENT, .text = text };
}

/* A state that has no name is not absent: no condition may pass over it. */
static inline struct cell cell_state_name(const char *name)
{
	return name ? cell_text(name) : UNKNOWN_CELL;
}

static inline struct cell cell_uint(uint64_t value)
{
	return (struct cell){ CELL_KNOWN, .uint = value };
}

/* It prints as unknown, and a gate may still be decided by it. */
static inline struct cell cell_at_least(uint64_t least)
{
	return (struct cell){ CELL_UNKNOWN, .uint = least };
}

/* For a rate of events of which none was seen. Only a table shows the bound. */
static inline struct cell cell_at_most(double most)
{
	return (struct cell){ CELL_UNKNOWN, true, .real = most };
}

static inline struct cell cell_real_at_least(double least)
{
	return (struct cell){ CELL_UNKNOWN, true, true, .real = least };
}

/* For figures that are negative where there is none. */
static inline struct cell cell_maybe(int64_t value)
{
	return value < 0 ? ABSENT_CELL : cell_uint((uint64_t)value);
}

static inline struct cell cell_real(double value)
{
	return (struct cell){ CELL_KNOWN, true, .real = value };
}

/* A counter's value, in its own unit. That of a text is 1. */
static inline struct cell cell_of_raw(const struct rt_counter *counter, uint64_t raw)
{
	if (counter->kind == RT_KIND_REAL)
		return cell_real(rt_real_of(raw));
	if (counter->kind == RT_KIND_TEXT)
		return cell_uint(1);
	return __builtin_mul_overflow(raw, counter->scale, &raw) ? UNKNOWN_CELL : cell_uint(raw);
}

static inline void cells_of_port(struct cell *cells, const struct rt_port *port, uint64_t wall_ns)
{
	cells[COL_TS] = cell_uint(wall_ns);
	cells[COL_HOST] = cell_text(port->host);
	cells[COL_DEVICE] = cell_text(port->device);
	cells[COL_PORT] = cell_uint(port->number);
}

struct table {
	const struct column *columns;
	size_t count;
};

#define TABLE(columns) ((struct table){ columns, RT_COUNT(columns) })

/* The column's position, or -1. */
int table_find(struct table table, const char *name);
/* The names, for a message. */
const char *table_names(struct table table, char *text, size_t size);
/* The most that put_cell() can write. */
size_t cell_size(const struct column *column, const struct cell *cell);

enum format {
	FORMAT_TABLE,
	FORMAT_TSV,
	FORMAT_JSON
};

char *put_cell(char *to, const struct column *column, const struct cell *cell, enum format format);
