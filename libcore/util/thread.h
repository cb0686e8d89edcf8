/*
 * Starts the threads that talk to devices: with small stacks, and all signals blocked.
 *
 * A driver can hold a read uninterruptibly for a minute, and a process cannot end before its last
 * thread does. So a `separate` nursery is a second process that shares our memory and descriptors.
 * Its threads work like any others, but we can exit without them, and they then die when they can.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "libcore/util/base.h"

struct rt_nursery;

struct rt_thread {
	pthread_t handle;
	void (*run)(struct rt_thread *thread);
	_Atomic uint32_t tid, done;
};

int rt_nursery_open(struct rt_nursery **nursery, bool separate);
/* Once all its threads are joined. */
void rt_nursery_close(struct rt_nursery *nursery);
/* False if the second process has been killed. */
bool rt_nursery_alive(const struct rt_nursery *nursery);

/* Without a nursery, the thread joins the process of the caller. */
int rt_thread_start(struct rt_nursery *nursery, struct rt_thread *thread,
		    void (*run)(struct rt_thread *thread));
/* Likewise, for a few shallow calls. A guard page would stall the other threads as it is made. */
int rt_thread_start_light(struct rt_thread *thread, void (*run)(struct rt_thread *thread));
uint32_t rt_thread_id(struct rt_thread *thread);
/* -ETIMEDOUT leaves the thread running, and all that it uses must then stay. */
int rt_thread_join(struct rt_thread *thread, uint64_t deadline);
