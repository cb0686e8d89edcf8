/* The hot path: it only adds to counters. */
#include "cmd/shim/shim.h"

/* More than any card allows. The provider refuses a longer list, which may not be readable. */
#define MAX_SGES 256

static inline void add(_Atomic uint64_t *counter, uint64_t amount, bool alone)
{
	if (rt_likely(alone))
		atomic_store_explicit(counter,
				      atomic_load_explicit(counter, memory_order_relaxed) + amount,
				      memory_order_relaxed);
	else
		atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

/* An address that differs in each thread. Compilers lack the builtin on some architectures. */
static inline void *this_thread(void)
{
#if defined(__x86_64__) || defined(__aarch64__)
	return __builtin_thread_pointer();
#else
	return &errno;
#endif
}

/* The first thread to post on a queue pair becomes its owner. */
static inline bool is_owner(struct qp_state *state)
{
	void *self = this_thread(),
	     *owner = atomic_load_explicit(&state->owner, memory_order_relaxed);

	return rt_likely(owner == self) ||
	       (!owner && atomic_compare_exchange_strong(&state->owner, &owner, self));
}

static inline __attribute__((always_inline)) void count(struct qp_state *state,
							struct message message)
{
	struct rt_qp_slot *slot = state->slot;
	unsigned bucket = rt_size_bucket(message.size);
	uint32_t largest = atomic_load_explicit(&slot->largest[bucket], memory_order_relaxed);
	bool alone = is_owner(state);
	struct rt_posted *posted = alone ? &slot->own : &slot->shared;

	if (rt_unlikely(message.verb == RT_VERBS))
		return;
	while (rt_unlikely(message.size > largest) &&
	       !atomic_compare_exchange_weak(&slot->largest[bucket], &largest, message.size))
		continue;
	add(&posted->verbs[message.verb].messages, 1, alone);
	add(&posted->verbs[message.verb].bytes, message.size, alone);
	add(&posted->sizes[bucket], 1, alone);
}

static inline uint32_t size_of(const struct ibv_sge *sges, size_t n_sges)
{
	uint32_t size = 0;

	for (size_t i = 0; sges && n_sges <= MAX_SGES && i < n_sges; i++)
		size += sges[i].length;
	return size;
}

static inline struct message message_of(const struct ibv_send_wr *wr)
{
	static const uint8_t verbs[] = {
		[IBV_WR_RDMA_WRITE] = RT_VERB_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = RT_VERB_WRITE,
		[IBV_WR_SEND] = RT_VERB_SEND,
		[IBV_WR_SEND_WITH_IMM] = RT_VERB_SEND,
		[IBV_WR_RDMA_READ] = RT_VERB_READ,
		[IBV_WR_ATOMIC_CMP_AND_SWP] = RT_VERB_ATOMIC,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = RT_VERB_ATOMIC,
		[IBV_WR_LOCAL_INV] = RT_VERBS,
		[IBV_WR_BIND_MW] = RT_VERBS,
		[IBV_WR_SEND_WITH_INV] = RT_VERB_SEND,
		[IBV_WR_TSO] = RT_VERB_SEND,
	};
	uint32_t verb = (unsigned)wr->opcode < RT_COUNT(verbs) ? verbs[wr->opcode] : RT_VERBS;

	return (struct message){ verb,
				 verb == RT_VERBS ? 0 : size_of(wr->sg_list, (size_t)wr->num_sge) };
}

/* Read the requests before posting them: afterwards, another thread may already have freed them. */
static __attribute__((noinline)) int post_list(struct qp_state *state, struct ibv_qp *qp,
					       struct ibv_send_wr *list, struct ibv_send_wr **bad)
{
	struct message messages[BATCH_MAX];
	size_t length = 0, refused = 0;
	struct ibv_send_wr *wr;
	int result;

	for (wr = list; wr && length < BATCH_MAX; wr = wr->next)
		messages[length++] = message_of(wr);
	result = state->post_send(qp, list, bad);
	for (; wr && !result; wr = wr->next)
		count(state, message_of(wr));
	if (result && wr)
		qp_stats_note_uncounted();
	/* The requests from `bad` on were not posted, so they are still valid. */
	for (wr = result && bad ? *bad : NULL; wr && refused < length; wr = wr->next)
		refused++;
	for (size_t i = 0; i < (result && !refused ? 0 : length - refused); i++)
		count(state, messages[i]);
	return result;
}

int counting_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp_state *state = STATE_OF(qp);
	struct message message;
	int result;

	if (rt_unlikely(!state))
		return ((struct context_state *)STATE_OF(qp->context))->ops.post_send(qp, wr, bad);
	if (!wr || wr->next)
		return post_list(state, qp, wr, bad);
	message = message_of(wr);
	result = state->post_send(qp, wr, bad);
	if (rt_likely(!result))
		count(state, message);
	return result;
}

static __attribute__((noinline)) void spill(struct qp_state *state)
{
	for (uint32_t i = 0; i < state->batched; i++)
		count(state, state->batch[i]);
	state->batched = 0;
	state->spilled = true;
}

static inline struct qp_state *begin(struct ibv_qp_ex *qp, enum rt_verb verb)
{
	struct qp_state *state = STATE_OF(qp);

	if (rt_unlikely(state->batched == BATCH_MAX))
		spill(state);
	state->batch[state->batched++] = (struct message){ verb, 0 };
	return state;
}

static inline struct qp_state *size_last(struct ibv_qp_ex *qp, uint32_t size)
{
	struct qp_state *state = STATE_OF(qp);

	if (rt_likely(state->batched))
		state->batch[state->batched - 1].size += size;
	return state;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	begin(qp, RT_VERB_ATOMIC)->real.wr_atomic_cmp_swp(qp, rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
				uint64_t amount)
{
	begin(qp, RT_VERB_ATOMIC)->real.wr_atomic_fetch_add(qp, rkey, address, amount);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, RT_VERB_READ)->real.wr_rdma_read(qp, rkey, address);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	begin(qp, RT_VERB_WRITE)->real.wr_rdma_write(qp, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      __be32 immediate)
{
	begin(qp, RT_VERB_WRITE)->real.wr_rdma_write_imm(qp, rkey, address, immediate);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin(qp, RT_VERB_SEND)->real.wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	begin(qp, RT_VERB_SEND)->real.wr_send_imm(qp, immediate);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	begin(qp, RT_VERB_SEND)->real.wr_send_inv(qp, rkey);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t header_size, uint16_t mss)
{
	begin(qp, RT_VERB_SEND)->real.wr_send_tso(qp, header, header_size, mss);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	size_last(qp, length)->real.wr_set_sge(qp, lkey, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t n_sges, const struct ibv_sge *sges)
{
	size_last(qp, size_of(sges, n_sges))->real.wr_set_sge_list(qp, n_sges, sges);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	size_last(qp, (uint32_t)length)->real.wr_set_inline_data(qp, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t n_buffers,
				    const struct ibv_data_buf *buffers)
{
	size_t size = 0;

	for (size_t i = 0; i < n_buffers; i++)
		size += buffers[i].length;
	size_last(qp, (uint32_t)size)->real.wr_set_inline_data_list(qp, n_buffers, buffers);
}

static __attribute__((noinline)) int complete_batch(struct qp_state *state, struct ibv_qp_ex *qp,
						    uint32_t length)
{
	struct message messages[BATCH_MAX];
	bool spilled = state->spilled;
	int result;

	memcpy(messages, state->batch, length * sizeof(*messages));
	state->spilled = false;
	result = state->real.wr_complete(qp);
	for (uint32_t i = 0; !result && i < length; i++)
		count(state, messages[i]);
	if (result && spilled)
		qp_stats_note_uncounted();
	return result;
}

/* The batch is copied out and emptied first, since the provider's call lets the next thread in. */
static int wr_complete(struct ibv_qp_ex *qp)
{
	struct qp_state *state = STATE_OF(qp);
	uint32_t length = state->batched;
	struct message message;
	int result;

	state->batched = 0;
	if (length != 1 || state->spilled)
		return complete_batch(state, qp, length);
	message = *state->batch;
	result = state->real.wr_complete(qp);
	if (rt_likely(!result))
		count(state, message);
	return result;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	struct qp_state *state = STATE_OF(qp);

	if (state->spilled)
		qp_stats_note_uncounted();
	state->batched = 0;
	state->spilled = false;
	state->real.wr_abort(qp);
}

#define DIVERT(function)                                          \
	do {                                                      \
		if (qp->function && qp->function != (function)) { \
			state->real.function = qp->function;      \
			qp->function = function;                  \
		}                                                 \
	} while (0)

void divert_qp_ex(struct ibv_qp_ex *qp, struct qp_state *state)
{
	DIVERT(wr_atomic_cmp_swp);
	DIVERT(wr_atomic_fetch_add);
	DIVERT(wr_rdma_read);
	DIVERT(wr_rdma_write);
	DIVERT(wr_rdma_write_imm);
	DIVERT(wr_send);
	DIVERT(wr_send_imm);
	DIVERT(wr_send_inv);
	DIVERT(wr_send_tso);
	DIVERT(wr_set_sge);
	DIVERT(wr_set_sge_list);
	DIVERT(wr_set_inline_data);
	DIVERT(wr_set_inline_data_list);
	DIVERT(wr_complete);
	DIVERT(wr_abort);
}
