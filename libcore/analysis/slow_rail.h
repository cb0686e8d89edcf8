/* Finds the ports that are much slower than their peers while they are busy. */
#pragma once

#include "libcore/analysis/summary.h"

enum rt_pace {
	RT_PACE_IDLE,
	RT_PACE_UNKNOWN, /* it has too few busy peers */
	RT_PACE_NORMAL,
	RT_PACE_SLOW, /* in either direction */
};

struct rt_rail {
	const char *link_layer; /* ports of one link layer are peers */
	const struct rt_summary *summary;
	enum rt_pace pace; /* starts as RT_PACE_IDLE */
};

/* Sets each one's pace, and leaves the array in another order. */
void rt_find_slow_rails(struct rt_rail **rails, size_t count);
