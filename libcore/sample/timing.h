/* When a reading was really true. Pure functions. */
#pragma once

#include "libcore/util/base.h"

/* A value was true within some reach of its stamp. The usual part of that cancels out of a rate. */
struct rt_uncertainties {
	uint64_t last, now; /* of the two reads */
	uint64_t usual;
};

/* Whether the rest is too much of their interval, as rdmatop-watch(1) has it. */
bool rt_timing_too_uncertain(struct rt_uncertainties uncertainties, uint64_t dt_ns,
			     bool back_to_back);
/* The usual reach after another read. It falls at once, and rises if a device stays slow. */
uint64_t rt_timing_usual(uint64_t usual, uint64_t uncertainty_ns);

/* Follows a source whose values move only once a period, by polling for the moments they do. */
struct rt_refresh {
	uint64_t period_ns;
	uint64_t stamp;	    /* for the values last seen; 0 before the first look */
	uint64_t next_poll; /* when to look again */
	uint64_t edge;	    /* when they last moved, or were first seen */
	uint64_t shift;
	unsigned edges;
};

/* Notes a look at the source. If `stamp` does not advance, the values are old news. */
void rt_refresh_observe(struct rt_refresh *refresh, bool moved, uint64_t now);
