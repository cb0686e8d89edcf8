/* When a reading was really true. Pure functions. */
#pragma once

#include "libcore/util/base.h"

/*
 * The card samples a counter at an unknown moment during our read, so each timestamp has an
 * uncertainty. The usual part shifts both ends of an interval alike, and does not change the rate.
 */
struct rt_uncertainties {
	uint64_t last, now; /* of the two reads */
	uint64_t usual;
};

/* Whether the uncertainty beyond the usual is too large a part of `dt_ns`; see rdmatop-watch(1). */
bool rt_timing_too_uncertain(struct rt_uncertainties uncertainties, uint64_t dt_ns,
			     bool back_to_back);
/* The usual uncertainty after a read. It falls at once, and rises if a device stays slow. */
uint64_t rt_timing_usual(uint64_t usual, uint64_t uncertainty_ns);

/* Follows a source that the driver refreshes once a period, by polling until its values move. */
struct rt_refresh {
	uint64_t period_ns;
	uint64_t stamp;	    /* for the values last seen; 0 before the first look */
	uint64_t next_poll; /* when to look again */
	uint64_t edge;	    /* when the values last moved, or were first seen */
	uint64_t shift;	    /* is added to every stamp after the first */
	unsigned edges;	    /* how often the values have moved */
};

/* Notes a look at the source. If `stamp` does not advance, the values are not new. */
void rt_refresh_observe(struct rt_refresh *refresh, bool moved, uint64_t now);
