/* A stream's rates and notes as trace events, for Perfetto: a process a host, a track a value. */
#pragma once

#include "cmd/output/output.h"
#include "cmd/stream/counter_filter.h"
#include "libcore/counter/port_table.h"
#include "libcore/util/map.h"

struct perfetto {
	struct output *out;
	const char *counters;	    /* as for --counters */
	uint64_t base_ns;	    /* times are written from here */
	bool comma;		    /* an event has gone before */
	uint64_t first_ns, last_ns; /* wall time; 0 while there is nothing */
	struct available_counters available_counters;
	struct rt_port_table ports;
	struct rt_map processes, series;
	struct open_series *open_series;
	size_t n_open_series;
};

struct perfetto perfetto_for(struct output *out, const char *counters);
void perfetto_take(struct perfetto *perfetto, const struct rt_item *item);
void perfetto_end(struct perfetto *perfetto);
