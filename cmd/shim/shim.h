/*
 * The library that `rdmatop run` preloads. It must never print, block for long, or fail a call.
 * It is loaded into every program of a job, so it may call only functions that both glibc 2.17 and
 * musl have. tests/cli/shim.bats lists them.
 */
#pragma once

#include <infiniband/verbs.h>

#include "cmd/shim/loader.h"
#include "libcore/verbs/qp_stats_shm.h"

#define EXPORTED __attribute__((visibility("default")))
#define TABLE_BITS 18
#define TABLE_PROBES 64
#define BATCH_MAX 1024

struct message {
	uint32_t verb, size; /* RT_VERBS for a request that carries no data */
};

struct context_state {
	struct ibv_context_ops ops; /* the provider's */
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
	struct rt_qp_slot *stray; /* counts the completion errors that name no queue pair */
};

struct qp_state {
	struct rt_qp_slot *slot;
	_Atomic(void *) owner; /* the thread that counts in slot->own */
	int (*post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);

	/* The requests since ibv_wr_start(). The provider keeps other threads out meanwhile. */
	struct message *batch;
	uint32_t batched;
	bool spilled; /* the batch was too long, so its start is counted already */
	struct ibv_qp_ex real;

	struct ibv_context *context;
	uint32_t qpn;
};

/* Only a queue that the shim saw being made has one. A plain queue has no functions in it. */
struct cq_state {
	int (*start_poll)(struct ibv_cq_ex *, struct ibv_poll_cq_attr *);
	int (*next_poll)(struct ibv_cq_ex *);
	bool names_qp;	     /* its completions carry a queue pair number */
	uint32_t n_qps, qpn; /* how many queue pairs use the queue, and the latest of them */
};

/* Maps a verbs object to its state. Lookups take no lock; changes need shim_lock(). */
struct table_entry {
	_Atomic uintptr_t key;
	void *_Atomic state;
};

extern struct table_entry shim_table[(1 << TABLE_BITS) + TABLE_PROBES]
	__attribute__((visibility("hidden")));

static inline struct table_entry *table_start(uintptr_t key)
{
	return &shim_table[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS)];
}

static inline void *table_find(uintptr_t key)
{
	struct table_entry *entry = table_start(key);

	for (int left = TABLE_PROBES; left--; entry++) {
		uintptr_t found = atomic_load_explicit(&entry->key, memory_order_acquire);

		if (rt_likely(found == key))
			return atomic_load_explicit(&entry->state, memory_order_relaxed);
		if (!found)
			break;
	}
	return NULL;
}

#define STATE_OF(object) table_find((uintptr_t)(object))

/* Completions name a queue pair by its 24-bit number. The key is odd, unlike any address. */
static inline uintptr_t qpn_key(const struct ibv_context *context, uint32_t qpn)
{
	return ((uintptr_t)context ^ (uintptr_t)qpn << (__WORDSIZE - 24)) | 1;
}

/* table.c */
bool table_put(uintptr_t key, void *state);
/* Returns the state, for the caller to free. */
void *table_take(uintptr_t key);
void shim_lock(void);
void shim_unlock(void);
/* Returns a filled-in slot, or NULL if the shared memory is absent or full. Needs the lock. */
struct rt_qp_slot *qp_stats_slot(const struct ibv_context *context, uint32_t qpn, uint32_t type);
bool qp_stats_present(void);
void qp_stats_note_uncounted(void);

/* post.c and poll.c: the counting functions that take the place of the provider's. */
int counting_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
void divert_qp_ex(struct ibv_qp_ex *qp, struct qp_state *state);
int counting_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);
struct ibv_cq_ex *counting_create_cq_ex(struct ibv_context *context,
					struct ibv_cq_init_attr_ex *attr);

/* lookup.c */
enum wrapped {
	OPEN_DEVICE,
	CLOSE_DEVICE,
	CREATE_CQ,
	CREATE_QP,
	MODIFY_QP,
	QP_TO_QP_EX,
	DESTROY_QP,
	DESTROY_CQ,
	WRAPPED
};

/* The function that a call would have reached without the shim, or NULL without libibverbs. */
void *real_open_device(const struct ibv_device *device);
void *real_verb(const struct ibv_context *context, enum wrapped verb);
/* Returns WRAPPED if the shim does not wrap a function of that name. */
enum wrapped wrapped_verb(const char *name);
/* What the shim's dlsym() returns for a verb, given what the real dlsym() found. */
void *substitute_verb(enum wrapped verb, void *found);

/* dlsym.c: the function to which the shim's dlsym() or dlvsym() passes a call. */
dlsym_fn *choose_dlsym(const void *handle, const char *name);
dlvsym_fn *choose_dlvsym(const void *handle, const char *name);
