/* Lets a few threads in at a time, in their order of arrival. A semaphore would starve some. */
#pragma once

#include <pthread.h>

#include "libcore/util/base.h"

struct rt_fifo_sem {
	pthread_mutex_t lock;
	long room; /* below 0 while threads are in that would not wait */
	struct rt_waiter *first, **last;
};

void rt_fifo_sem_init(struct rt_fifo_sem *sem, long room);
/* After `deadline` it goes in regardless. */
void rt_fifo_sem_wait(struct rt_fifo_sem *sem, uint64_t deadline);
bool rt_fifo_sem_try(struct rt_fifo_sem *sem);
void rt_fifo_sem_post(struct rt_fifo_sem *sem);
