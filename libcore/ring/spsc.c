#include "libcore/ring/spsc.h"

#include "libcore/util/futex.h"

#define MAGIC UINT64_C(0x3163737073747472)
#define DEFAULT_SIZE ((size_t)256 << 10)

static bool positions_valid(const struct rt_spsc *ring, uint64_t read_pos, uint64_t write_pos)
{
	return write_pos - read_pos <= ring->map.size && (read_pos | write_pos) % 8 == 0;
}

static struct rt_spsc_side side_at(const struct rt_spsc *ring, uint64_t pos)
{
	return (struct rt_spsc_side){ .pos = pos,
				      .published = pos,
				      .offset = pos % ring->map.size };
}

static int make_handle(struct rt_spsc **out, struct rt_mirror *map)
{
	struct rt_spsc_header *header = map->header;
	uint64_t read_pos = header->read_pos, write_pos = header->write_pos;
	struct rt_spsc *ring = NULL;
	int err = -EBADMSG;

	if (header->magic == MAGIC && header->size == map->size && !((read_pos | write_pos) % 8)) {
		ring = aligned_alloc(alignof(struct rt_spsc), sizeof(*ring));
		err = -ENOMEM;
	}
	if (!ring) {
		rt_mirror_destroy(map);
		return err;
	}
	*ring = (struct rt_spsc){ .map = *map, .refs = 1 };
	ring->reader = side_at(ring, read_pos);
	ring->writer = side_at(ring, write_pos);
	*out = ring;
	return 0;
}

int rt_spsc_create(struct rt_spsc **ring, size_t size)
{
	struct rt_spsc_header *header;
	struct rt_mirror map;
	int err =
		rt_mirror_create(&map, "rdmatop-spsc", sizeof(*header), size ? size : DEFAULT_SIZE);

	if (err)
		return err;
	header = map.header;
	header->magic = MAGIC;
	header->size = map.size;
	return make_handle(ring, &map);
}

int rt_spsc_attach(struct rt_spsc **ring, int fd)
{
	struct rt_mirror map;
	int err = rt_mirror_attach(&map, sizeof(struct rt_spsc_header), fd);

	if (err)
		return err;
	rt_mirror_close_fd(&map);
	return make_handle(ring, &map);
}

struct rt_spsc *rt_spsc_ref(struct rt_spsc *ring)
{
	atomic_fetch_add(&ring->refs, 1);
	return ring;
}

void rt_spsc_unref(struct rt_spsc *ring)
{
	if (!ring || atomic_fetch_sub(&ring->refs, 1) > 1)
		return;
	rt_mirror_destroy(&ring->map);
	free(ring);
}

int rt_spsc_fd(const struct rt_spsc *ring)
{
	return ring->map.fd;
}

void rt_spsc_close_fd(struct rt_spsc *ring)
{
	rt_mirror_close_fd(&ring->map);
}

bool rt_spsc_is_empty(const struct rt_spsc *ring)
{
	struct rt_spsc_header *header = ring->map.header;

	return header->read_pos == header->write_pos;
}

uint64_t rt_spsc_lost(const struct rt_spsc *ring)
{
	struct rt_spsc_header *header = ring->map.header;

	return header->lost;
}

static int look_for_room(struct rt_spsc *ring, size_t length, size_t headroom)
{
	struct rt_spsc_header *header = ring->map.header;
	/* Pairs with rt_spsc_release(): the reader is done with the bytes before we reuse them. */
	uint64_t read_pos = atomic_load_explicit(&header->read_pos, memory_order_acquire);

	if (!length || length % 8 || length > ring->map.size || headroom > ring->map.size - length)
		return -EINVAL;
	if (!positions_valid(ring, read_pos, ring->writer.pos))
		return -EBADMSG;
	ring->writer.available = ring->map.size - (ring->writer.pos - read_pos);
	return ring->writer.available >= length + headroom ? 0 : -EAGAIN;
}

bool rt_spsc_find_room(struct rt_spsc *ring, size_t length, size_t headroom)
{
	struct rt_spsc_header *header = ring->map.header;
	int err = look_for_room(ring, length, headroom);

	if (err == -EAGAIN)
		atomic_fetch_add_explicit(&header->lost, 1, memory_order_relaxed);
	if (err)
		errno = -err;
	return !err;
}

int rt_spsc_find_data(struct rt_spsc *ring)
{
	struct rt_spsc_header *header = ring->map.header;
	/* Pairs with the release in rt_spsc_commit(). */
	uint64_t write_pos = atomic_load_explicit(&header->write_pos, memory_order_acquire);

	if (!positions_valid(ring, ring->reader.pos, write_pos))
		return -EBADMSG;
	ring->reader.available = write_pos - ring->reader.pos;
	return 0;
}

void rt_spsc_release(struct rt_spsc *ring)
{
	struct rt_spsc_header *header = ring->map.header;

	ring->reader.published = ring->reader.pos;
	/* Pairs with the acquire in look_for_room(). */
	atomic_store_explicit(&header->read_pos, ring->reader.pos, memory_order_release);
	rt_wakeup_signal(&header->room_wakeup);
}

void rt_spsc_clear(struct rt_spsc *ring)
{
	if (!rt_spsc_find_data(ring) && ring->reader.available)
		rt_spsc_consume(ring, ring->reader.available);
}

void rt_spsc_notify(struct rt_spsc *ring)
{
	struct rt_spsc_header *header = ring->map.header;

	rt_wakeup_signal(&header->data_wakeup);
}

static int has_data(void *context)
{
	struct rt_spsc *ring = context;
	int err = rt_spsc_find_data(ring);

	return err || ring->reader.available ? err : -EAGAIN;
}

int rt_spsc_wait_data(struct rt_spsc *ring, uint64_t deadline)
{
	struct rt_spsc_header *header = ring->map.header;

	return rt_wakeup_wait(&header->data_wakeup, has_data, ring, deadline);
}

struct room_request {
	struct rt_spsc *ring;
	size_t length;
};

static int has_room(void *context)
{
	const struct room_request *room_request = context;

	return look_for_room(room_request->ring, room_request->length, 0);
}

int rt_spsc_wait_room(struct rt_spsc *ring, size_t length, uint64_t deadline)
{
	struct rt_spsc_header *header = ring->map.header;

	return rt_wakeup_wait(&header->room_wakeup, has_room,
			      &(struct room_request){ ring, length }, deadline);
}
