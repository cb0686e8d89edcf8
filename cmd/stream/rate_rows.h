/* The rows of `watch`: a port and interval each, made from any stream of samples. */
#pragma once

#include "cmd/stream/counter_filter.h"
#include "cmd/stream/port_entry.h"
#include "cmd/stream/rows.h"
#include "libcore/sample/plan.h"

enum {
	RATE_DT = COMMON_COLUMNS,
	RATE_STATE,
	RATE_TX_GBPS, /* the five totals, in the order of their roles */
	RATE_RX_GBPS,
	RATE_TX_PPS,
	RATE_RX_PPS,
	RATE_DROPS,
	RATE_TX_UTIL,
	RATE_RX_UTIL,
	RATE_COLUMNS,
};

/* A column that was asked for: the rate of a counter or of a class's sum, or a gauge's value. */
struct extra {
	char base[RT_NAME_MAX];
	char name[RT_NAME_MAX + sizeof(RATE_SUFFIX)];
	int class; /* negative for a counter */
	bool gauge;
};

struct rates {
	struct rows rows;
	struct available_counters available_counters;
	struct extra *extras;
	size_t n_extras;
	struct column *columns;
	struct cell *cells;
	struct rt_port_table ports;
	uint64_t ports_added;
	struct port_counts port_counts;
	bool hosts; /* rows may be of several hosts, so the table names them */
};

int rates_open(struct rates *rates, const struct options *options);
/* Tells what must be read for these rows, and notes that the counter exists. An rt_want_fn. */
enum rt_cadence rates_want(void *rates, const struct rt_counter *counter);
/* Fixes the columns, from the counters seen so far. */
int rates_begin(struct rates *rates);
void rates_take(struct rates *rates, const struct rt_item *item);
/* For a stream that has ended with a last sample of everything, and has not removed its ports. */
void rates_finish(struct rates *rates);
int rates_close(struct rates *rates, int status);

/* Fills in the columns from RATE_DT to RATE_RX_UTIL, from a meter's latest sample. */
void rates_fill(struct cell *cells, const struct rt_meter *meter);

extern const struct column rate_columns[RATE_COLUMNS];
