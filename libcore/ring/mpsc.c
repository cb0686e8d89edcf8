#include "libcore/ring/mpsc.h"

#include <fcntl.h>
#include <stdio.h>

#include "libcore/util/futex.h"

#define BACKOFF_NS (5 * RT_US)
#define MAGIC UINT64_C(0x316373706d747472)

int rt_mpsc_create(struct rt_mpsc *reader, const char *name, size_t size)
{
	struct rt_mpsc_header *header;
	int err;

	*reader = (struct rt_mpsc){ 0 };
	err = size & (size - 1) ? -EINVAL :
				  rt_mirror_create(&reader->map, name, sizeof(*header), size);
	if (err)
		return err;
	header = reader->map.header;
	header->magic = MAGIC;
	header->size = size;
	return 0;
}

static struct flock slot_lock(uint32_t slot)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = slot, .l_len = 1 };
}

/* A dead writer's slot is not free until the reader has cleared its `intent`. */
static int take_slot(struct rt_mpsc *writer)
{
	struct rt_mpsc_header *header = writer->map.header;

	for (uint32_t slot = 0; slot < RT_MPSC_WRITERS; slot++) {
		struct flock lock = slot_lock(slot);
		uint32_t used = header->slots_used;

		if (header->slots[slot].intent || fcntl(writer->map.fd, F_OFD_SETLK, &lock))
			continue;
		if (header->slots[slot].intent) {
			lock.l_type = F_UNLCK;
			fcntl(writer->map.fd, F_OFD_SETLK, &lock);
			continue;
		}
		while (used <= slot &&
		       !atomic_compare_exchange_weak(&header->slots_used, &used, slot + 1))
			continue;
		writer->slot = &header->slots[slot];
		writer->writer = slot;
		return 0;
	}
	return -EUSERS;
}

int rt_mpsc_attach(struct rt_mpsc *writer, int fd)
{
	const struct rt_mpsc_header *header;
	char path[32];
	int err;

	/* The slot's lock needs an open file of its own. The mapping keeps that file open. */
	*writer = (struct rt_mpsc){ 0 };
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return rt_errno();
	err = rt_mirror_attach(&writer->map, sizeof(*header), fd);
	close(fd);
	if (err)
		return err;
	header = writer->map.header;
	if (header->magic != MAGIC || header->size != writer->map.size ||
	    writer->map.size & (writer->map.size - 1))
		err = -EBADMSG;
	else
		err = header->closed ? -ESHUTDOWN : take_slot(writer);
	rt_mirror_close_fd(&writer->map);
	if (err)
		rt_mirror_destroy(&writer->map);
	return err;
}

void rt_mpsc_destroy(struct rt_mpsc *ring)
{
	struct rt_mpsc_header *header = ring->map.header;

	if (header && !ring->slot)
		header->closed = 1;
	rt_mirror_destroy(&ring->map);
}

size_t rt_mpsc_free_space(const struct rt_mpsc *ring)
{
	struct rt_mpsc_header *header = ring->map.header;
	uint64_t read_pos = header->read_pos, used = header->write_pos - read_pos;

	return ring->map.size - MIN(used, ring->map.size);
}

static uint32_t slots_used(const struct rt_mpsc_header *header)
{
	uint32_t used = header->slots_used;

	return MIN(used, RT_MPSC_WRITERS);
}

struct rt_mpsc_stats rt_mpsc_stats(const struct rt_mpsc *reader)
{
	const struct rt_mpsc_header *header = reader->map.header;
	struct rt_mpsc_stats stats = reader->stats;

	for (uint32_t i = 0, used = slots_used(header); i < used; i++) {
		stats.writes += header->slots[i].writes;
		stats.bytes += header->slots[i].bytes;
		stats.overflows += header->slots[i].overflows;
		stats.corrupt_writes += header->slots[i].corrupt;
	}
	return stats;
}

/* Returns true if the caller should try again: there is room now, or `pos` was stale. */
bool rt_mpsc_find_room(struct rt_mpsc *writer, uint64_t pos, size_t length)
{
	struct rt_mpsc_header *header = writer->map.header;
	size_t size = writer->map.size, stride = rt_align8(length) + sizeof(struct rt_mpsc_record);
	/* Pairs with rt_mpsc_release(): the reader is done with the bytes before we reuse them. */
	uint64_t read_pos = atomic_load_explicit(&header->read_pos, memory_order_acquire);

	atomic_store_explicit(&writer->slot->intent, 0, memory_order_release);
	writer->limit = read_pos + size;
	if (length > size - sizeof(struct rt_mpsc_record)) {
		errno = EINVAL;
	} else if (header->closed) {
		errno = ESHUTDOWN;
	} else if ((pos | read_pos) % 8 || pos - read_pos > size) {
		if (pos != header->write_pos)
			return true;
		rt_mpsc_count(&writer->slot->corrupt, 1);
		errno = EBADMSG;
	} else if (pos - read_pos + stride > size) {
		rt_mpsc_count(&writer->slot->overflows, 1);
		errno = EAGAIN;
	} else {
		return true;
	}
	return false;
}

/* Pauses after a lost compare-and-swap, so that writers do not fight over one cache line. */
uint64_t rt_mpsc_backoff(struct rt_mpsc *writer)
{
	struct rt_mpsc_header *header = writer->map.header;

	atomic_store_explicit(&writer->slot->intent, 0, memory_order_release);
	for (uint64_t until = rt_now() + BACKOFF_NS; rt_now() < until;)
		continue;
	return atomic_load_explicit(&header->write_pos, memory_order_relaxed);
}

void rt_mpsc_release(struct rt_mpsc *reader)
{
	struct rt_mpsc_header *header = reader->map.header;

	if (reader->pos == reader->published)
		return;
	reader->published = reader->pos;
	atomic_store_explicit(&header->read_pos, reader->pos, memory_order_release);
}

static bool writer_is_alive(const struct rt_mpsc *reader, uint32_t slot)
{
	struct flock lock = slot_lock(slot);

	return fcntl(reader->map.fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

static struct rt_mpsc_record record_at(const struct rt_mpsc *reader, uint64_t pos)
{
	return *(const volatile struct rt_mpsc_record *)(void *)(reader->map.body +
								 (pos & (reader->map.size - 1)));
}

static bool has_header(const struct rt_mpsc *reader, uint64_t pos)
{
	return rt_mpsc_tag_matches(record_at(reader, pos).tag, pos);
}

static bool is_record_boundary(const struct rt_mpsc *reader, uint64_t pos, uint64_t write_pos)
{
	const struct rt_mpsc_header *header = reader->map.header;

	for (uint32_t i = 0, used = slots_used(header); i < used; i++)
		if (header->slots[i].intent == pos + 1)
			return true;
	return pos == write_pos || has_header(reader, pos);
}

/*
 * The next record is blocked because at least one writer's `intent` points at it. There can be
 * several, since a writer sets `intent` before its compare-and-swap and may lose. If any is alive,
 * return false. Otherwise clear their intents, skip the record if one of them had reserved it, and
 * return true.
 */
static bool skip_dead_writers(struct rt_mpsc *reader, uint64_t write_pos)
{
	struct rt_mpsc_header *header = reader->map.header;
	uint32_t used = slots_used(header);
	uint64_t pos = reader->pos, skip = 0;
	bool dead[RT_MPSC_WRITERS] = { 0 };

	for (uint32_t i = 0; i < used; i++) {
		if (header->slots[i].intent != pos + 1)
			continue;
		if (writer_is_alive(reader, i))
			return false;
		dead[i] = header->slots[i].intent == pos + 1;
	}
	for (uint32_t i = 0; i < used; i++) {
		uint64_t stride = header->slots[i].stride;

		if (!dead[i])
			continue;
		header->slots[i].intent = 0;
		if (stride % 8 || stride > write_pos - pos)
			continue;
		/* If the writer died before it wrote a header, only the stride identifies it. */
		if (has_header(reader, pos) ?
			    record_at(reader, pos).tag == rt_mpsc_tag(pos, i) :
			    (!skip || stride < skip) &&
				    is_record_boundary(reader, pos + stride, write_pos))
			skip = stride;
	}
	reader->pos += skip;
	reader->stats.abandoned += skip != 0;
	return true;
}

int rt_mpsc_find_data(struct rt_mpsc *reader)
{
	struct rt_mpsc_header *header = reader->map.header;
	uint64_t write_pos = atomic_load_explicit(&header->write_pos, memory_order_acquire), ahead;
	int tries = RT_MPSC_WRITERS;

	reader->limit = reader->pos;
	if (write_pos % 8 || write_pos - reader->pos > reader->map.size) {
		reader->stats.corrupt_reads++;
		return -EBADMSG;
	}
	do {
		ahead = write_pos - reader->pos;
		for (uint32_t i = 0, used = slots_used(header); ahead && i < used; i++) {
			uint64_t intent = atomic_load_explicit(&header->slots[i].intent,
							       memory_order_acquire);

			/* An intent behind the reader lost its race; it wraps and is ignored. */
			if (intent % 8 == 1)
				ahead = MIN(ahead, intent - 1 - reader->pos);
		}
	} while (!ahead && write_pos != reader->pos && tries-- &&
		 skip_dead_writers(reader, write_pos));
	reader->limit = reader->pos + ahead;
	return 0;
}

void rt_mpsc_notify(struct rt_mpsc *writer)
{
	struct rt_mpsc_header *header = writer->map.header;

	rt_wakeup_signal(&header->wakeup);
}

static int has_data(void *context)
{
	struct rt_mpsc *reader = context;
	const struct rt_mpsc_header *header = reader->map.header;
	int err = rt_mpsc_find_data(reader);

	if (err || reader->pos != reader->limit)
		return err;
	/* A writer that dies in mid-record signals no wakeup, so -EBUSY asks for polling. */
	return header->write_pos == reader->pos ? -EAGAIN : -EBUSY;
}

int rt_mpsc_wait(struct rt_mpsc *reader, uint64_t deadline)
{
	struct rt_mpsc_header *header = reader->map.header;

	return rt_wakeup_wait(&header->wakeup, has_data, reader, deadline);
}
