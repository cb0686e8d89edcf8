/* What every part of libcore needs: clocks, bit sets and small macros. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define RT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RT_NAME_OF(names, number) ((number) < RT_COUNT(names) ? (names)[number] : NULL)
#define rt_container_of(ptr, type, member) ((type *)(void *)((char *)(ptr)-offsetof(type, member)))
#define rt_likely(x) __builtin_expect(!!(x), 1)
#define rt_unlikely(x) __builtin_expect(!!(x), 0)
#define RT_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define RT_US UINT64_C(1000)
#define RT_MS UINT64_C(1000000)
#define RT_SEC UINT64_C(1000000000)
#define RT_NEVER UINT64_MAX

/* Two 64-byte lines: x86 prefetches lines in pairs, and some arm64 cores have 128-byte lines. */
#define RT_CACHE_LINE 128

/* Returns -errno after a failed call. The result is negative even if errno was not set. */
static inline int rt_errno(void)
{
	int err = -errno;

	return err < 0 ? err : -EIO;
}

static inline uint64_t rt_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * RT_SEC + (uint64_t)now.tv_nsec;
}

/* The monotonic time. Tests can replace this and every wait for it; see clock.c. */
uint64_t rt_now(void);
/* Returns -EINTR if a signal came first. */
int rt_sleep_until(uint64_t deadline);
/* Makes a timerfd readable from `when` on, and not before. */
void rt_timer_set(int fd, uint64_t when);

/* Wall time minus monotonic time, modulo 2^64. It is measured again if we were preempted. */
static inline uint64_t rt_wall_offset(void)
{
	uint64_t before, wall, after;
	int tries = 3;

	do {
		before = rt_now();
		wall = rt_clock(CLOCK_REALTIME);
		after = rt_now();
	} while (after - before > 20 * RT_US && --tries);
	return wall - (before + (after - before) / 2);
}

static inline struct timespec rt_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / RT_SEC), .tv_nsec = (long)(ns % RT_SEC) };
}

/* On x86 the builtin prefetches only for reading, unless -march names a CPU with PREFETCHW. */
static inline void rt_prefetch_to_write(const void *address)
{
#ifdef __x86_64__
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static inline size_t rt_align8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* Whether two strings are equal. This saves the call to strcmp() for most names in a list. */
static inline bool rt_same(const char *a, const char *b)
{
	return a[0] == b[0] && strcmp(a, b) == 0;
}

/* Copies what fits, and always terminates. */
static inline void rt_copy(char *to, size_t size, const char *from)
{
	if (!memccpy(to, from, '\0', size))
		to[size - 1] = '\0';
}

#define RT_COPY(array, from) rt_copy(array, sizeof(array), from)

/*
 * Makes room for one more item, in an array that only this function has allocated. The capacity is
 * not stored: the array doubles whenever `count` is a power of two.
 */
static inline int rt_grow(void *array, size_t count, size_t item_size)
{
	void *items;

	memcpy(&items, array, sizeof(items));
	if (count & (count - 1))
		return items ? 0 : -EINVAL;
	items = reallocarray(items, count ? 2 * count : 1, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(array, &items, sizeof(items));
	return 0;
}

#define RT_GROW(array, count) rt_grow(&(array), count, sizeof(*(array)))

#define RT_HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a. */
static inline uint64_t rt_hash(uint64_t hash, const void *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		/* NOLINTNEXTLINE(*UndefinedBinary*): it cannot see an integer's bytes */
		hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static inline size_t rt_bits_words(size_t bits)
{
	return (bits + 63) / 64;
}

static inline bool rt_bits_test(const uint64_t *set, size_t bit)
{
	return set[bit / 64] >> (bit % 64) & 1;
}

static inline void rt_bits_set(uint64_t *set, size_t bit)
{
	set[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline void rt_bits_clear(uint64_t *set, size_t bit)
{
	set[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

/* Visits each bit that is set. These are two loops, so `break` does not work in the body. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `bit` */
#define rt_bits_for_each(bit, set, bits)                                                \
	for (size_t word_ = 0, bit = 0; word_ < rt_bits_words(bits); word_++)           \
		for (uint64_t left_ = (set)[word_];                                     \
		     left_ && ((bit) = word_ * 64 + (size_t)__builtin_ctzll(left_), 1); \
		     left_ &= left_ - 1)
/* NOLINTEND(bugprone-macro-parentheses) */
