#include "libcore/ring/kernel.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libcore/ring/mirror.h"

#define OVERWRITE_FLAG (1U << 19) /* BPF_F_RB_OVERWRITE, which older headers lack */
#define MAX_PERF_RECORD_BYTES 65536
#define BUSY_POLL_NS (50 * RT_US)

static void *map(struct rt_kring_buffer *buffer, int which, size_t size, int access, int fd,
		 size_t offset)
{
	void *address = mmap(NULL, size, access, MAP_SHARED, fd, (off_t)offset);

	if (address == MAP_FAILED)
		return NULL;
	buffer->map_sizes[which] = size;
	return buffer->maps[which] = address;
}

static int open_ringbuf(struct rt_kring *ring)
{
	struct rt_kring_buffer *buffer = ring->buffers;
	size_t page = rt_page_size();

	buffer->tail = map(buffer, 0, page, PROT_READ | PROT_WRITE, ring->map_fd, 0);
	buffer->head = buffer->tail ? map(buffer, 1, page + 2 * ring->size, PROT_READ, ring->map_fd,
					  page) :
				      NULL;
	if (!buffer->head)
		return rt_errno();
	buffer->data = (const unsigned char *)buffer->maps[1] + page;
	buffer->pos = *buffer->tail;
	ring->fds->fd = ring->map_fd;
	return 0;
}

static void close_buffer(struct rt_kring *ring, uint32_t index)
{
	struct rt_kring_buffer *buffer = &ring->buffers[index];

	for (int which = 0; which < 2; which++)
		if (buffer->maps[which])
			munmap(buffer->maps[which], buffer->map_sizes[which]);
	if (ring->perf && ring->fds[index].fd >= 0) {
		bpf_map_delete_elem(ring->map_fd, &index);
		close(ring->fds[index].fd);
	}
	*buffer = (struct rt_kring_buffer){ 0 };
	ring->fds[index].fd = -1;
}

static int open_cpu(struct rt_kring *ring, uint32_t cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_BPF_OUTPUT,
					.sample_type = PERF_SAMPLE_RAW,
					.sample_period = 1,
					.watermark = 1,
					.wakeup_watermark = (uint32_t)ring->size / 4 };
	int fd = ring->fds[cpu].fd =
		(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct rt_kring_buffer *buffer = &ring->buffers[cpu];
	struct perf_event_mmap_page *control;
	int err;

	if (fd < 0)
		return errno == ENODEV ? 0 : rt_errno();
	control = map(buffer, 0, rt_page_size() + ring->size, PROT_READ | PROT_WRITE, fd, 0);
	if (!control || bpf_map_update_elem(ring->map_fd, &cpu, &fd, BPF_ANY)) {
		err = rt_errno();
		close_buffer(ring, cpu);
		return err;
	}
	buffer->head = (const _Atomic uint64_t *)&control->data_head;
	buffer->tail = (_Atomic uint64_t *)&control->data_tail;
	buffer->data = (const unsigned char *)control + rt_page_size();
	return 0;
}

static int open_cpus(struct rt_kring *ring)
{
	int err = 0;

	for (uint32_t cpu = 0; !err && cpu < ring->n_buffers; cpu++)
		err = ring->buffers[cpu].data ? 0 : open_cpu(ring, cpu);
	return err;
}

int rt_kring_open(struct rt_kring *ring, int map_fd, size_t size)
{
	struct bpf_map_info info = { 0 };
	int err = bpf_obj_get_info_by_fd(map_fd, &info, &(uint32_t){ sizeof(info) });

	*ring = (struct rt_kring){ .perf = info.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY,
				   .map_fd = map_fd };
	if (err || (!ring->perf && info.type != BPF_MAP_TYPE_RINGBUF) || size >= RT_MIRROR_MAX)
		return err ? err : -EINVAL;
	if (!ring->perf && info.map_flags & OVERWRITE_FLAG)
		return -EOPNOTSUPP;
	for (ring->size = ring->perf ? rt_page_size() : info.max_entries;
	     ring->perf && ring->size < size;)
		ring->size *= 2;
	ring->buffers = calloc(ring->perf ? info.max_entries : 1, sizeof(*ring->buffers));
	ring->fds = calloc(ring->perf ? info.max_entries : 1, sizeof(*ring->fds));
	ring->scratch = malloc(MAX_PERF_RECORD_BYTES);
	err = -ENOMEM;
	if (ring->buffers && ring->fds && ring->scratch) {
		ring->n_buffers = ring->perf ? info.max_entries : 1;
		for (size_t i = 0; i < ring->n_buffers; i++)
			ring->fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
		err = ring->perf ? open_cpus(ring) : open_ringbuf(ring);
	}
	if (err)
		rt_kring_close(ring);
	return err;
}

void rt_kring_close(struct rt_kring *ring)
{
	for (uint32_t i = 0; ring->buffers && ring->fds && i < ring->n_buffers; i++)
		close_buffer(ring, i);
	free(ring->buffers);
	free(ring->fds);
	free(ring->scratch);
	*ring = (struct rt_kring){ 0 };
}

const unsigned char *rt_kring_unwrap(struct rt_kring *ring, const struct rt_kring_buffer *buffer,
				     size_t size)
{
	size_t offset = buffer->pos & (ring->size - 1), first = MIN(size, ring->size - offset);

	memcpy(mempcpy(ring->scratch, buffer->data + offset, first), buffer->data, size - first);
	return ring->scratch;
}

int rt_kring_wait(struct rt_kring *ring, uint64_t deadline)
{
	const struct rt_kring_buffer *buffer = ring->buffers;
	uint64_t now = rt_now();
	struct timespec timeout = rt_timespec(deadline > now ? deadline - now : 0);
	int ready;

	if (ring->perf && now >= ring->next_rescan) {
		open_cpus(ring);
		ring->next_rescan = now + RT_SEC;
	}
	/*
	 * The kernel wakes us only for a record that begins at our published position. After this
	 * fence, either the kernel sees that position or we see the record: below, or in ppoll(),
	 * which checks again before it sleeps.
	 */
	atomic_thread_fence(memory_order_seq_cst);
	if (!ring->perf && *buffer->head != buffer->pos) {
		/* The descriptor is ready even while the first record is still being written. */
		if (rt_ringbuf_header(buffer->data + (buffer->pos & (ring->size - 1))) &
		    BPF_RINGBUF_BUSY_BIT)
			return rt_sleep_until(MIN(deadline, now + BUSY_POLL_NS));
		return 0;
	}
	ready = ppoll(ring->fds, ring->n_buffers, deadline == RT_NEVER ? NULL : &timeout, NULL);
	return ready < 0 ? rt_errno() : ready ? 0 : -ETIMEDOUT;
}
