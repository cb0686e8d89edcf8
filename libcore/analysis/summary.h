/* What a port did over many samples, in bounded memory. */
#pragma once

#include "libcore/analysis/histogram.h"
#include "libcore/counter/port_table.h"
#include "libcore/counter/sum.h"

#define RT_PROFILE_BINS 32

struct rt_flow {
	struct rt_delta total;			 /* in bytes */
	uint64_t bytes, ns, busy_bytes, busy_ns; /* of the intervals that have a rate */
	struct rt_histogram gbps;		 /* weighted by time */
};

struct rt_summary {
	struct rt_flow flows[2]; /* sent and received */
	uint64_t samples, missed, bursts;
	uint64_t judged_ns, busy_ns; /* the first is the time for which the link's rate was known */
	uint64_t wall_ns;
	struct rt_sum classes[RT_CLASSES];
	uint32_t departures; /* how often the device went away */

	/* The larger direction over time. Bins double in width to hold it all. */
	uint64_t bin_bytes[RT_PROFILE_BINS], bin_ns[RT_PROFILE_BINS], bin_width;
	size_t bin;
};

/* One port's unbroken run of samples. A summary can take several, one after another. */
struct rt_summary_segment {
	struct rt_meter meter;
	struct rt_summary *summary;
	double busy_gbps;    /* 0 until the rate of the link is known */
	uint64_t unanswered; /* ticks, which the next answer would count as missed */
	bool busy;
};

/* The caller sets `summary` in each new entry. */
#define RT_SEGMENT_TABLE RT_PORT_TABLE(struct rt_summary_segment, .metered = true)

/* -ERANGE if time runs backwards. */
int rt_segment_add(struct rt_summary_segment *segment, const struct rt_sample *sample);
void rt_segment_end(struct rt_summary_segment *segment, enum rt_end end);
void rt_summary_free(struct rt_summary *summary);
