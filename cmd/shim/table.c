/* The shim's private table and its lock, and this process's slots in the shared memory. */
#include "cmd/shim/shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libcore/ring/share.h"
#include "libcore/util/process_name.h"

#define VACATED 2 /* the key of a removed entry, which does not end a search */

/* glibc exports only the first of these, and musl only the second. */
/* NOLINTNEXTLINE(*reserved-identifier,cert-dcl*) */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);
#pragma weak __register_atfork
#pragma weak pthread_atfork

struct table_entry shim_table[(1 << TABLE_BITS) + TABLE_PROBES];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int saved_errno; /* of the thread that holds the mutex */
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
	if (__register_atfork)
		__register_atfork(shim_lock, shim_unlock, after_fork_in_child, NULL);
	else if (pthread_atfork)
		pthread_atfork(shim_lock, shim_unlock, after_fork_in_child);
}

/* The job must see the errno of its own call. */
void shim_lock(void)
{
	static atomic_bool prepared;
	int err = errno;

	if (!atomic_exchange(&prepared, true))
		prepare_for_forks();
	pthread_mutex_lock(&mutex);
	saved_errno = err;
}

void shim_unlock(void)
{
	int err = saved_errno;

	pthread_mutex_unlock(&mutex);
	errno = err;
}

/* The descriptor is closed at once, so that the job never sees it. */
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
	slot->uncounted = !running_on_glibc();
	/* No other driver gives this type, and a device's name says nothing. */
	slot->on_efa = context->device->node_type == IBV_NODE_UNSPECIFIED;
	rt_read_comm(AT_FDCWD, "/proc/self/comm", slot->comm, sizeof(slot->comm));
	RT_COPY(slot->device, context->device->name);
	slot->created_ns = rt_clock(CLOCK_MONOTONIC);
	return slot;
}
