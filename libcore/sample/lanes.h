/* How a reader takes one sample: which groups of each lane it reads, and which values it keeps. */
#pragma once

#include "libcore/sample/reader.h"

#define RT_IDLE_POLL_NS (10 * RT_MS)

/* What a sample is for. Any but a plain one reads every counter, and waits for room in the ring. */
enum rt_purpose {
	RT_PLAIN = 0,
	RT_OPENS_WINDOW = 1 << 0,
	RT_CLOSES_WINDOW = 1 << 1,
	RT_ENDS_STREAM = 1 << 2,
};

/*
 * Fills in the values and times of `record`, whose `tick` is set. `values` gets one more than the
 * highest id that is present. Returns when the reading began.
 */
uint64_t rt_lanes_read(struct rt_reader *reader, enum rt_purpose purpose,
		       struct rt_ring_sample *record, size_t *values);
/* Looks, between ticks, whether counters that the driver refreshes periodically have moved. */
void rt_lanes_poll(struct rt_reader *reader);
/* A new window needs every value, even one that is not new, or whose reads had been failing. */
void rt_lanes_forget(struct rt_reader *reader);
