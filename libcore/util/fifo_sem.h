/* Lets a few threads in at a time, in their order of arrival. A semaphore would starve some. */
#pragma once

#include <pthread.h>

#include "libcore/util/base.h"

struct rt_gate {
	pthread_mutex_t lock;
	long room; /* below 0 while threads are in that would not wait */
	struct rt_waiter *first, **last;
};

void rt_gate_init(struct rt_gate *gate, long room);
/* After `deadline` it goes in regardless. */
void rt_gate_enter(struct rt_gate *gate, uint64_t deadline);
bool rt_gate_try(struct rt_gate *gate);
void rt_gate_leave(struct rt_gate *gate);
