/* What follows when another tool, or the driver, sets counters back to 0. For meter.c. */
#pragma once

#include "libcore/counter/meter.h"

/* A set of the blocks of counters that are cleared together. */
typedef unsigned rt_blocks;

/*
 * Weighs a counter's new delta against earlier clears. `previous` is the reading before it. Returns
 * the counter's block if the counter has fallen, and otherwise none.
 */
rt_blocks rt_clear_check(struct rt_meter *meter, size_t id, const struct rt_reading *previous);
/* Puts every counter of these blocks in doubt: now if it has just been read, else when it is. */
void rt_clear_spread(struct rt_meter *meter, rt_blocks cleared);
