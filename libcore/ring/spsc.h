/*
 * A ring of bytes in shared memory for one writer and one reader, in one process or two. It has no
 * framing: lengths are multiples of 8, and the reader says how much it used. A handle can write,
 * read, or do both. The writer blocks only in rt_spsc_wait_room().
 *
 * Each side remembers how much it may use, and loads the other side's position only when the ring
 * seems full or empty. Every position that is loaded from shared memory is checked.
 *
 * rt_spsc_attach(), _ref(), _fd(), _is_empty(), _lost(), _clear() and _drain() are library API:
 * rdmatop does not call them.
 */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "libcore/ring/mirror.h"

struct rt_spsc_header {
	uint64_t magic, size;
	_Atomic uint64_t lost;
	alignas(RT_CACHE_LINE) _Atomic uint64_t write_pos;
	alignas(RT_CACHE_LINE) _Atomic uint64_t read_pos;
	alignas(RT_CACHE_LINE) _Atomic uint32_t data_wakeup;
	_Atomic uint32_t room_wakeup;
};

static_assert(offsetof(struct rt_spsc_header, write_pos) == 128, "the layout is shared");
static_assert(offsetof(struct rt_spsc_header, read_pos) == 256, "the layout is shared");

struct rt_spsc_side {
	alignas(RT_CACHE_LINE) uint64_t pos; /* bytes so far; it does not wrap with the ring */
	size_t offset;			     /* pos modulo the size */
	size_t available;		     /* bytes of room or of data, when last checked */
	uint64_t published;
};

struct rt_spsc {
	struct rt_mirror map;
	_Atomic unsigned refs;
	struct rt_spsc_side writer, reader;
};

/* `size` is a multiple of the page size; 0 gives 256 KiB. */
int rt_spsc_create(struct rt_spsc **ring, size_t size);
/* Maps the ring behind `fd`, which is not closed. The new handle has no descriptor. */
int rt_spsc_attach(struct rt_spsc **ring, int fd);
struct rt_spsc *rt_spsc_ref(struct rt_spsc *ring);
void rt_spsc_unref(struct rt_spsc *ring);
int rt_spsc_fd(const struct rt_spsc *ring);
void rt_spsc_close_fd(struct rt_spsc *ring);
bool rt_spsc_is_empty(const struct rt_spsc *ring);
/* Returns how many reservations have failed because the ring was full. */
uint64_t rt_spsc_lost(const struct rt_spsc *ring);
/* For the reader: discards all that is written. The writer may be running meanwhile. */
void rt_spsc_clear(struct rt_spsc *ring);

/* For the writer, after a commit or a batch of them: wakes a reader in rt_spsc_wait_data(). */
void rt_spsc_notify(struct rt_spsc *ring);
/* Both return 0, -ETIMEDOUT, -EINTR or -EBADMSG. Deadlines are CLOCK_MONOTONIC. */
int rt_spsc_wait_data(struct rt_spsc *ring, uint64_t deadline);
int rt_spsc_wait_room(struct rt_spsc *ring, size_t length, uint64_t deadline);
/* For the reader: hands consumed space back now, and wakes a writer in rt_spsc_wait_room(). */
void rt_spsc_release(struct rt_spsc *ring);

/* The slow paths of the inline functions below. */
bool rt_spsc_find_room(struct rt_spsc *ring, size_t length, size_t headroom);
int rt_spsc_find_data(struct rt_spsc *ring);

static inline void rt_spsc_step(const struct rt_spsc *ring, struct rt_spsc_side *side,
				size_t length)
{
	side->pos += length;
	side->available -= length;
	side->offset += length;
	if (side->offset >= ring->map.size)
		side->offset -= ring->map.size;
}

/*
 * Returns space for `length` bytes, if `headroom` more would stay free. The reader sees nothing
 * until the commit. On NULL, errno is EAGAIN (full), EINVAL (bad length) or EBADMSG (corrupt).
 */
static inline void *rt_spsc_reserve(struct rt_spsc *ring, size_t length, size_t headroom)
{
	size_t room = ring->writer.available;

	if (rt_unlikely(!length || length % 8 || length > room || headroom > room - length) &&
	    !rt_spsc_find_room(ring, length, headroom))
		return NULL;
	return ring->map.body + ring->writer.offset;
}

/* Publishes the next `length` bytes of a reservation. A reservation may be committed in parts. */
static inline int rt_spsc_commit(struct rt_spsc *ring, size_t length)
{
	struct rt_spsc_header *header = ring->map.header;

	if (rt_unlikely(length % 8 || length > ring->writer.available))
		return -EINVAL;
	rt_spsc_step(ring, &ring->writer, length);
	/* The cache lines ahead were last used by the reader's CPU, and are slow to get back. */
	for (size_t line = 0; line < MIN(length, 256); line += 64)
		rt_prefetch_to_write(ring->map.body + ring->writer.offset + 1024 + line);
	/* Pairs with the acquire in rt_spsc_find_data(). */
	atomic_store_explicit(&header->write_pos, ring->writer.pos, memory_order_release);
	return 0;
}

/* Points `data` at the unread bytes. Returns their number, which may be 0, or -EBADMSG. */
static inline ssize_t rt_spsc_peek(struct rt_spsc *ring, const void **data)
{
	int err = ring->reader.available ? 0 : rt_spsc_find_data(ring);

	*data = ring->map.body + ring->reader.offset;
	return err ? err : (ssize_t)ring->reader.available;
}

/* The writer gets space back after each quarter of the ring, and when the reader catches up. */
static inline int rt_spsc_consume(struct rt_spsc *ring, size_t length)
{
	struct rt_spsc_side *side = &ring->reader;

	if (rt_unlikely(!length || length % 8 || length > side->available))
		return -EINVAL;
	rt_spsc_step(ring, side, length);
	if (rt_unlikely(!side->available || side->pos - side->published >= ring->map.size / 4))
		rt_spsc_release(ring);
	return 0;
}

/* Returns how many of the `length` bytes it used, or 0 to stop and leave them unread. */
typedef size_t rt_spsc_fn(void *context, const void *data, size_t length);

/* Gives `fn` all that is written now. -ECANCELED if `fn` stops; -EINVAL for a bad length. */
static inline int rt_spsc_drain(struct rt_spsc *ring, rt_spsc_fn *fn, void *context)
{
	int err = rt_spsc_find_data(ring);

	while (!err && ring->reader.available) {
		const unsigned char *data = ring->map.body + ring->reader.offset;
		size_t used;

		__builtin_prefetch(data + 1024);
		used = fn(context, data, ring->reader.available);
		err = used ? rt_spsc_consume(ring, used) : -ECANCELED;
	}
	if (err)
		rt_spsc_release(ring);
	return err;
}
