/* Threads that talk to devices. They have small stacks and block all signals. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "libcore/util/base.h"

struct rt_thread {
	pthread_t handle;
	void (*run)(struct rt_thread *thread);
	_Atomic uint32_t tid, done;
};

int rt_thread_start(struct rt_thread *thread, void (*run)(struct rt_thread *thread));
/* The kernel's id of the thread. */
uint32_t rt_thread_id(struct rt_thread *thread);
/* -ETIMEDOUT leaves the thread running, so the caller must not free anything that it uses. */
int rt_thread_join(struct rt_thread *thread, uint64_t deadline);
