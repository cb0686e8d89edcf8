/* A semaphore that admits threads in their order of arrival. sem_wait() would starve some. */
#pragma once

#include <pthread.h>

#include "libcore/util/base.h"

struct rt_fifo_sem {
	pthread_mutex_t lock;
	long room; /* falls below 0 when threads go in at their deadline */
	struct rt_waiter *first, **last;
};

void rt_fifo_sem_init(struct rt_fifo_sem *sem, long room);
/* At `deadline` the caller goes in even without room, so it must always post afterwards. */
void rt_fifo_sem_wait(struct rt_fifo_sem *sem, uint64_t deadline);
bool rt_fifo_sem_try(struct rt_fifo_sem *sem);
void rt_fifo_sem_post(struct rt_fifo_sem *sem);
