/* The shim's private table, and its part of the board. */
#include "cmd/shim/shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libcore/ring/share.h"
#include "libcore/util/process_name.h"

#define VACATED 2

struct table_entry shim_table[(1 << TABLE_BITS) + TABLE_PROBES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int saved_errno;
static struct rt_qp_stats_header *header;
static struct rt_qp_slot *block;
static size_t slots_left;

bool table_put(uintptr_t key, void *state)
{
	struct table_entry *entry = table_start(key);

	table_take(key);
	for (int left = TABLE_PROBES; left--; entry++) {
		if (entry->key && entry->key != VACATED)
			continue;
		entry->state = state;
		entry->key = key;
		return true;
	}
	return false;
}

void *table_take(uintptr_t key)
{
	struct table_entry *entry = table_start(key);

	for (int left = TABLE_PROBES; left-- && entry->key; entry++) {
		if (entry->key == key) {
			entry->key = VACATED;
			return entry->state;
		}
	}
	return NULL;
}

static void after_fork_in_child(void)
{
	slots_left = 0;
	shim_unlock();
}

static void prepare_for_forks(void)
{
	pthread_atfork(shim_lock, shim_unlock, after_fork_in_child);
}

/* The job must see the errno of its own call. */
void shim_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	saved_errno = errno;
	pthread_once(&once, prepare_for_forks);
	pthread_mutex_lock(&mutex);
}

void shim_unlock(void)
{
	pthread_mutex_unlock(&mutex);
	errno = saved_errno;
}

/* No descriptor stays open, where the job could trip over it. */
static void *map_block(uint64_t number)
{
	int fd = rt_share_find(RT_QP_STATS_VARIABLE);
	void *address;

	if (fd < 0)
		return NULL;
	address = mmap(NULL, RT_QP_STATS_BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		       (off_t)(number * RT_QP_STATS_BLOCK));
	close(fd);
	return address == MAP_FAILED ? NULL : address;
}

bool qp_stats_present(void)
{
	if (!header)
		header = map_block(0);
	return header && header->magic == RT_QP_STATS_MAGIC;
}

void qp_stats_note_uncounted(void)
{
	if (header)
		header->uncounted++;
}

struct rt_qp_slot *qp_stats_slot(const struct ibv_context *context, uint32_t qpn, uint32_t type)
{
	struct rt_qp_slot *slot;

	if (!slots_left && qp_stats_present()) {
		uint64_t number = header->blocks++;

		block = number && number < RT_QP_STATS_BLOCKS ? map_block(number) : NULL;
		slots_left = block ? RT_BLOCK_SLOTS : 0;
	}
	if (!slots_left) {
		qp_stats_note_uncounted();
		return NULL;
	}
	slot = &block[RT_BLOCK_SLOTS - slots_left--];
	slot->pid = (uint32_t)getpid();
	slot->qpn = qpn;
	slot->type = type;
	slot->peer_qpn = RT_NO_QPN;
	rt_read_comm(AT_FDCWD, "/proc/self/comm", slot->comm, sizeof(slot->comm));
	RT_COPY(slot->device, context->device->name);
	slot->created_ns = rt_clock(CLOCK_MONOTONIC);
	return slot;
}
