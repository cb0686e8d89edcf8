/* Sums up streams into one summary for each port, however often the port came and went. */
#pragma once

#include "libcore/analysis/slow_rail.h"
#include "libcore/util/map.h"

struct rt_reported_port {
	struct rt_port port; /* without counters */
	struct rt_summary summary;
	struct rt_rail rail;
	struct rt_span *spans;
	size_t n_spans, place;
};

struct rt_report {
	struct rt_reported_port **ports;
	size_t count;
	struct rt_map index;
	struct rt_port_table segments;
};

#define RT_EMPTY_REPORT ((struct rt_report){ .segments = RT_SEGMENT_TABLE })

/* -ERANGE if two runs of the item's port overlap in time; -EEXIST if two machines have its host. */
int rt_report_add(struct rt_report *report, const struct rt_item *item);
/* Finds the slow rails, and sorts the ports. */
int rt_report_finish(struct rt_report *report);
void rt_report_free(struct rt_report *report);
