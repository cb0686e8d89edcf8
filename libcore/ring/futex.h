/* Sleeping on a word, which may lie in memory that processes share. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libcore/base.h"

/* Sleeps while *word is `expected`. Returns 0 (look again), -ETIMEDOUT or -EINTR. */
static inline int rt_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline)
{
	struct timespec until = rt_timespec(deadline);

	if (syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected,
		    deadline == RT_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) == 0)
		return 0;
	return errno == EAGAIN ? 0 : -errno;
}

static inline void rt_futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/*
 * A doorbell. The sleeper arms it, looks at its condition once more and then waits on 1; the other
 * side makes the condition true and rings. Both are read-modify-writes of one word, so whichever
 * comes second sees what the first side did.
 */
static inline void rt_bell_arm(_Atomic uint32_t *bell)
{
	atomic_exchange(bell, 1);
}

static inline void rt_bell_ring(_Atomic uint32_t *bell)
{
	if (atomic_exchange(bell, 0))
		rt_futex_wake(bell);
}
