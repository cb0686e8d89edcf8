/*
 * A ring in shared memory for many writers, in any processes, and one reader. Records come out in
 * the order of their reservations. No writer waits for another, and the reader checks all that it
 * takes from shared memory.
 *
 * Each writer has a slot. It stores the position where it means to write in the slot's `intent`,
 * reserves the space with a compare-and-swap on `write_pos`, and clears `intent` to commit. The
 * reader stops at the oldest intent. So records need no commit flag, consumed space needs no
 * clearing, and a dead writer's slot says what to skip. A writer holds a file lock on its slot, and
 * counts as dead only once the kernel has dropped that lock.
 *
 * rt_mpsc_abort(), _free_space(), _notify() and _wait() are library API: rdmatop does not call
 * them.
 */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "libcore/ring/mirror.h"

#define RT_MPSC_WRITERS 1000 /* at one time; the number must fit RT_MPSC_WRITER_BITS */
#define RT_MPSC_WRITER_BITS 10
#define RT_MPSC_ABORTED (UINT32_C(1) << 31)

struct rt_mpsc_slot {
	alignas(64) _Atomic uint64_t intent; /* the record's position + 1; 0 between records */
	_Atomic uint64_t stride;
	_Atomic uint64_t writes, bytes, overflows, corrupt;
};

struct rt_mpsc_header {
	uint64_t magic, size;
	_Atomic uint32_t slots_used, closed, wakeup;
	alignas(RT_CACHE_LINE) _Atomic uint64_t write_pos;
	alignas(RT_CACHE_LINE) _Atomic uint64_t read_pos;
	struct rt_mpsc_slot slots[RT_MPSC_WRITERS];
};

static_assert(offsetof(struct rt_mpsc_header, slots) == 320, "the layout is shared");

/* `tag` is a hash of the position, and the writer's number: stale bytes cannot pass as a record. */
struct rt_mpsc_record {
	uint32_t length, tag;
};

struct rt_mpsc_stats {
	uint64_t writes, bytes, overflows, corrupt_writes; /* summed over the writers' slots */
	uint64_t reads, empty_reads, corrupt_reads, abandoned;
};

/* A handle serves one thread, and one reservation at a time. A forked child cannot use it. */
struct rt_mpsc {
	struct rt_mirror map;
	struct rt_mpsc_slot *slot; /* NULL in the reader's handle */
	uint32_t writer;
	uint64_t limit; /* the position that this side may reach before it checks the other side */
	struct rt_mpsc_record *open;
	uint64_t pos, published; /* the reader's position, and the last that it put in read_pos */
	struct rt_mpsc_stats stats;
};

/* Makes the reader. `size` is a power of two, and at least a page. */
int rt_mpsc_create(struct rt_mpsc *reader, const char *name, size_t size);
/* Makes a writer for the ring behind `fd`, which is not closed. -EUSERS if no slot is free. */
int rt_mpsc_attach(struct rt_mpsc *writer, int fd);
/* Either side may leave first. Without a reader, writers get ESHUTDOWN once the ring is full. */
void rt_mpsc_destroy(struct rt_mpsc *ring);
size_t rt_mpsc_free_space(const struct rt_mpsc *ring);
struct rt_mpsc_stats rt_mpsc_stats(const struct rt_mpsc *reader);

/* Wakes a reader in rt_mpsc_wait(). A writer calls this after one commit or after many. */
void rt_mpsc_notify(struct rt_mpsc *writer);
/* Returns 0 once there is a record to drain, or -ETIMEDOUT, -EINTR or -EBADMSG. */
int rt_mpsc_wait(struct rt_mpsc *reader, uint64_t deadline);

/* The slow paths of the inline functions below. */
bool rt_mpsc_find_room(struct rt_mpsc *writer, uint64_t pos, size_t length);
uint64_t rt_mpsc_backoff(struct rt_mpsc *writer);
int rt_mpsc_find_data(struct rt_mpsc *reader);
void rt_mpsc_release(struct rt_mpsc *reader);

static inline uint32_t rt_mpsc_tag(uint64_t pos, uint32_t writer)
{
	return (uint32_t)((pos + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 42) << RT_MPSC_WRITER_BITS |
	       writer;
}

static inline bool rt_mpsc_tag_matches(uint32_t tag, uint64_t pos)
{
	return !((tag ^ rt_mpsc_tag(pos, 0)) >> RT_MPSC_WRITER_BITS);
}

static inline void rt_mpsc_count(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

/* On NULL, errno is EAGAIN (full), EINVAL (can never fit), ESHUTDOWN or EBADMSG (corrupt). */
static inline void *rt_mpsc_reserve(struct rt_mpsc *writer, size_t length)
{
	struct rt_mpsc_header *header = writer->map.header;
	uint64_t stride = rt_align8(length) + sizeof(struct rt_mpsc_record);
	uint64_t pos = atomic_load_explicit(&header->write_pos, memory_order_relaxed);

	atomic_store_explicit(&writer->slot->stride, stride, memory_order_relaxed);
	for (;;) {
		if (rt_unlikely(length >= writer->map.size || pos % 8 ||
				writer->limit - pos - stride > writer->map.size)) {
			if (!rt_mpsc_find_room(writer, pos, length))
				return NULL;
			pos = atomic_load_explicit(&header->write_pos, memory_order_relaxed);
			continue;
		}
		/* Release, so that a reader that sees this intent also sees our last record. */
		atomic_store_explicit(&writer->slot->intent, pos + 1, memory_order_release);
		/* Pairs with rt_mpsc_find_data(): the intent is visible with the new write_pos. */
		if (rt_likely(atomic_compare_exchange_strong_explicit(
			    &header->write_pos, &pos, pos + stride, memory_order_acq_rel,
			    memory_order_relaxed)))
			break;
		pos = rt_mpsc_backoff(writer);
	}
	writer->open = (void *)(writer->map.body + (pos & (writer->map.size - 1)));
	for (size_t line = 0; line < MIN(stride, 320); line += 64)
		rt_prefetch_to_write((char *)writer->open + 4096 + line);
	*writer->open =
		(struct rt_mpsc_record){ (uint32_t)length, rt_mpsc_tag(pos, writer->writer) };
	rt_mpsc_count(&writer->slot->bytes, length);
	return writer->open + 1;
}

static inline void rt_mpsc_commit(struct rt_mpsc *writer)
{
	rt_mpsc_count(&writer->slot->writes, 1);
	/* Pairs with the acquire in rt_mpsc_find_data(). */
	atomic_store_explicit(&writer->slot->intent, 0, memory_order_release);
}

static inline void rt_mpsc_abort(struct rt_mpsc *writer)
{
	writer->open->length |= RT_MPSC_ABORTED;
	atomic_store_explicit(&writer->slot->intent, 0, memory_order_release);
}

/* `data` is in shared memory and can still change, so copy it before checking it. */
typedef void rt_mpsc_fn(void *context, const void *data, size_t length);

/* Calls `fn` for each record that is committed now. Returns their number, or -EBADMSG. */
static inline ssize_t rt_mpsc_drain(struct rt_mpsc *reader, rt_mpsc_fn *fn, void *context)
{
	ssize_t count = 0;
	int err = rt_mpsc_find_data(reader);

	while (!err && reader->pos != reader->limit) {
		const unsigned char *at = reader->map.body + (reader->pos & (reader->map.size - 1));
		struct rt_mpsc_record record =
			*(const volatile struct rt_mpsc_record *)(const void *)at;
		uint64_t stride = rt_align8(record.length & ~RT_MPSC_ABORTED) + sizeof(record);

		__builtin_prefetch(at + 1024);
		if (rt_unlikely(stride > reader->limit - reader->pos ||
				!rt_mpsc_tag_matches(record.tag, reader->pos))) {
			/* The limit is a boundary between records, so reading can resume there. */
			reader->pos = reader->limit;
			reader->stats.corrupt_reads++;
			err = -EBADMSG;
			break;
		}
		if (rt_likely(!(record.length & RT_MPSC_ABORTED))) {
			fn(context, at + sizeof(record), record.length);
			count++;
		}
		reader->pos += stride;
		if (rt_unlikely(reader->pos - reader->published >= reader->map.size / 4))
			rt_mpsc_release(reader);
	}
	rt_mpsc_release(reader);
	reader->stats.reads += (uint64_t)count;
	reader->stats.empty_reads += !count && !err;
	return err ? err : count;
}
