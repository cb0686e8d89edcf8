/*
 * The monotonic clock, and every way to wait for it. tests/schedule links its own version of these
 * functions in place of this file, and so runs the sampler's threads in virtual time.
 */
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "libcore/util/futex.h"

uint64_t rt_now(void)
{
	return rt_clock(CLOCK_MONOTONIC);
}

int rt_sleep_until(uint64_t deadline)
{
	struct timespec until = rt_timespec(deadline);

	return -clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

void rt_timer_set(int fd, uint64_t when)
{
	/* A time of 0 would disarm the timer. */
	struct itimerspec timer = { .it_value = rt_timespec(MAX(when, 1)) };

	timerfd_settime(fd, TFD_TIMER_ABSTIME, &timer, NULL);
}

int rt_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline)
{
	struct timespec until = rt_timespec(deadline);

	if (syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected,
		    deadline == RT_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY) == 0)
		return 0;
	return errno == EAGAIN ? 0 : -errno;
}

void rt_futex_wake(_Atomic uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
