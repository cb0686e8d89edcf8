/*
 * Reads what BPF programs write: a BPF ringbuf, or a perf buffer on each CPU. Records are not
 * copied, and the loops are inline so that the callback can be too.
 *
 * A record's address depends on the length of the one before, and waiting for that load limits the
 * speed of a drain. So the loops guess that the next header equals the last, which lets the CPU run
 * ahead. After a short run of equal headers they stop guessing for a while.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdatomic.h>

#include "libcore/util/base.h"

#define RT_KRING_PREFETCH_BYTES 2048
#define RT_KRING_SHORT_RUN 4
#define RT_KRING_NO_GUESS_RECORDS 64 /* read without guessing, after a short run */

struct rt_kring_buffer {
	void *maps[2];
	size_t map_sizes[2];
	const _Atomic uint64_t *head;
	_Atomic uint64_t *tail;
	const unsigned char *data; /* NULL for a CPU that is offline */
	uint64_t pos;
};

struct rt_kring {
	bool perf;
	int map_fd;  /* borrowed from the caller */
	size_t size; /* of each buffer, in bytes */
	struct rt_kring_buffer *buffers;
	struct pollfd *fds;
	size_t n_buffers;
	uint64_t lost; /* the sum of PERF_RECORD_LOST, which omits losses at the very end */
	uint64_t next_rescan;
	unsigned char *scratch;
};

/* A perf record's data is only 4-aligned, and is padded to 4 less than a multiple of 8 bytes. */
typedef void rt_kring_fn(void *context, const void *data, size_t length);

/*
 * `map_fd` is a ringbuf or a perf event array. For perf, each CPU gets `size` bytes, rounded up to
 * a power of two of pages, and wakes the reader when a quarter full. A ringbuf in overwrite mode
 * gives -EOPNOTSUPP.
 */
int rt_kring_open(struct rt_kring *ring, int map_fd, size_t size);
void rt_kring_close(struct rt_kring *ring);
/*
 * Returns 0, -ETIMEDOUT or -EINTR. Drain in every case, since a writer need not wake the reader for
 * each record. This also opens buffers for CPUs that have come online.
 */
int rt_kring_wait(struct rt_kring *ring, uint64_t deadline);
/* Copies a perf record, which may wrap at the end of its buffer, to `scratch` in one piece. */
const unsigned char *rt_kring_unwrap(struct rt_kring *ring, const struct rt_kring_buffer *buffer,
				     size_t size);

static inline uint32_t rt_ringbuf_header(const unsigned char *at)
{
	/* Pairs with the kernel's exchange at commit. */
	return atomic_load_explicit((const _Atomic uint32_t *)(const void *)at,
				    memory_order_acquire);
}

/* Returns the address reached: `stop` or just past it, unless a record is still being written. */
static inline __attribute__((always_inline)) const unsigned char *
rt_ringbuf_batch(const unsigned char *at, const unsigned char *stop, rt_kring_fn *fn, void *context,
		 size_t *count)
{
	for (unsigned no_guess = 0; at < stop;) {
		uint32_t header = rt_ringbuf_header(at);
		size_t stride = rt_align8(header & (BPF_RINGBUF_DISCARD_BIT - 1)) +
				BPF_RINGBUF_HDR_SZ,
		       run = 0;

		if (rt_unlikely(header & (BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT))) {
			if (header & BPF_RINGBUF_BUSY_BIT)
				break;
			at += stride;
			continue;
		}
		do {
			__builtin_prefetch(at + RT_KRING_PREFETCH_BYTES);
			fn(context, at + BPF_RINGBUF_HDR_SZ, header);
			at += stride;
			run++;
		} while (!no_guess && at < stop && rt_ringbuf_header(at) == header);
		no_guess = no_guess		    ? no_guess - 1 :
			   run < RT_KRING_SHORT_RUN ? RT_KRING_NO_GUESS_RECORDS :
						      0;
		*count += run;
	}
	return at;
}

/* Like rt_ringbuf_batch(), but stops at a record that is not a sample or that runs past `end`. */
static inline __attribute__((always_inline)) const unsigned char *
rt_perf_batch(const unsigned char *at, const unsigned char *stop, const unsigned char *end,
	      rt_kring_fn *fn, void *context, size_t *count)
{
	for (unsigned no_guess = 0; at < stop;) {
		const struct perf_event_header header =
			*(const struct perf_event_header *)(const void *)at;
		const size_t data_offset = sizeof(header) + sizeof(uint32_t);
		const unsigned char *last;
		size_t run = 0;

		if (rt_unlikely(header.type != PERF_RECORD_SAMPLE || header.size < data_offset ||
				header.size > end - at))
			break;
		last = MIN(stop - 1, end - header.size);
		do {
			__builtin_prefetch(at + RT_KRING_PREFETCH_BYTES);
			fn(context, at + data_offset, header.size - data_offset);
			at += header.size;
			run++;
		} while (!no_guess && at <= last && memcmp(at, &header, sizeof(header)) == 0);
		no_guess = no_guess		    ? no_guess - 1 :
			   run < RT_KRING_SHORT_RUN ? RT_KRING_NO_GUESS_RECORDS :
						      0;
		*count += run;
	}
	return at;
}

/* Takes a record at which rt_perf_batch() stopped. Returns its size, or 0 if that is invalid. */
static inline size_t rt_perf_slow_record(struct rt_kring *ring, struct rt_kring_buffer *buffer,
					 rt_kring_fn *fn, void *context, size_t *count)
{
	const struct perf_event_header *header =
		(const void *)(buffer->data + (buffer->pos & (ring->size - 1)));
	const unsigned char *whole;

	if (header->size < sizeof(*header) || header->size > ring->size)
		return 0;
	whole = rt_kring_unwrap(ring, buffer, header->size);
	if (header->type == PERF_RECORD_LOST)
		ring->lost += ((const uint64_t *)(const void *)whole)[2];
	else if (header->type == PERF_RECORD_SAMPLE)
		rt_perf_batch(whole, whole + 1, whole + header->size, fn, context, count);
	return header->size;
}

/* Calls `fn` for each record that is there now, and returns their number. */
static inline __attribute__((always_inline)) size_t rt_kring_drain(struct rt_kring *ring,
								   rt_kring_fn *fn, void *context)
{
	size_t count = 0;

	for (struct rt_kring_buffer *buffer = ring->buffers;
	     buffer < ring->buffers + ring->n_buffers; buffer++) {
		uint64_t head = buffer->data ?
					atomic_load_explicit(buffer->head, memory_order_acquire) :
					buffer->pos;

		/* Return space after each quarter, or the kernel drops records in a long drain. */
		for (size_t used = 1; used && buffer->pos != head;) {
			const unsigned char *at = buffer->data + (buffer->pos & (ring->size - 1)),
					    *end = buffer->data + ring->size;
			const unsigned char *stop = at + MIN(head - buffer->pos, ring->size / 4);

			used = (size_t)((ring->perf ?
						 rt_perf_batch(at, MIN(stop, end), end, fn, context,
							       &count) :
						 rt_ringbuf_batch(at, stop, fn, context, &count)) -
					at);
			if (!used && ring->perf)
				used = rt_perf_slow_record(ring, buffer, fn, context, &count);
			buffer->pos += used;
			/* Our reads end before the kernel reuses the bytes. */
			atomic_store_explicit(buffer->tail, buffer->pos, memory_order_release);
		}
	}
	return count;
}
