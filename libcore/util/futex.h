/* Futexes, and a wakeup flag built on them. The word may be in memory that processes share. */
#pragma once

#include <stdatomic.h>

#include "libcore/util/base.h"

/* Sleeps while *word is `expected`. Returns 0 (check the word again), -ETIMEDOUT or -EINTR. */
int rt_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline);
void rt_futex_wake(_Atomic uint32_t *word);

/* Returns -EAGAIN to sleep until a wakeup, -EBUSY if none may come, or else the wait's result. */
typedef int rt_wakeup_fn(void *context);

#define RT_WAKEUP_RECHECK_NS (20 * RT_MS)

/*
 * Sleeps until `condition` holds, and returns its result, -ETIMEDOUT or -EINTR. The waiter sets
 * `wakeup` and then tests the condition; the other side makes the condition true and then calls
 * rt_wakeup_signal(). Both exchange the same word, so the second sees what the first did.
 */
static inline int rt_wakeup_wait(_Atomic uint32_t *wakeup, rt_wakeup_fn *condition, void *context,
				 uint64_t deadline)
{
	uint64_t until;
	int err;

	do {
		atomic_exchange(wakeup, 1);
		err = condition(context);
		if (err != -EAGAIN && err != -EBUSY)
			break;
		until = err == -EBUSY ? rt_now() + RT_WAKEUP_RECHECK_NS : deadline;
		err = rt_futex_wait(wakeup, 1, MIN(until, deadline));
	} while (!err || (err == -ETIMEDOUT && until < deadline));
	atomic_exchange(wakeup, 0);
	return err;
}

static inline void rt_wakeup_signal(_Atomic uint32_t *wakeup)
{
	if (atomic_exchange(wakeup, 0))
		rt_futex_wake(wakeup);
}
