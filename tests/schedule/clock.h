/* Virtual time. One thread runs at a time, and the clock moves only when all of them wait. */
#pragma once

#include "libcore/util/base.h"

/* Moves the clock while no thread runs, as if the process had been stopped. */
void clock_freeze(uint64_t duration_ns);
/* Waits as poll() would for the timer of rt_timer_set(). Returns whether it became readable. */
bool clock_poll(uint64_t deadline);
bool clock_on_main_thread(void);
