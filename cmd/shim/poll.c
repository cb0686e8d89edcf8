/* Completion errors, from both polling interfaces. */
#include "cmd/shim/shim.h"

static __attribute__((cold, noinline)) void count_error(struct ibv_context *context, uint32_t qpn,
							enum ibv_wc_status status)
{
	struct rt_qp_slot *slot = qpn == RT_NO_QPN ? NULL : table_find(qpn_key(context, qpn));
	struct context_state *state = STATE_OF(context);

	/* This takes the lock, but only once for a device, and only after a failed completion. */
	if (!slot && !(slot = __atomic_load_n(&state->stray, __ATOMIC_ACQUIRE))) {
		shim_lock();
		slot = state->stray ? state->stray : qp_stats_slot(context, RT_NO_QPN, RT_NO_QPN);
		__atomic_store_n(&state->stray, slot, __ATOMIC_RELEASE);
		shim_unlock();
	}
	if (slot)
		slot->errors[MIN((unsigned)status, RT_STATUSES - 1)]++;
}

int counting_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	const struct context_state *state = STATE_OF(cq->context);
	int got = state->ops.poll_cq(cq, count, wc);

	for (int i = 0; i < got; i++)
		if (rt_unlikely(wc[i].status != IBV_WC_SUCCESS))
			count_error(cq->context, wc[i].qp_num, wc[i].status);
	return got;
}

static inline int check_completion(struct ibv_cq_ex *cq, const struct cq_state *state, int result)
{
	if (rt_unlikely(!result && cq->status != IBV_WC_SUCCESS))
		count_error(cq->context,
			    state->names_qp   ? ibv_wc_read_qp_num(cq) :
			    state->n_qps == 1 ? state->qpn :
						RT_NO_QPN,
			    cq->status);
	return result;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	const struct cq_state *state = STATE_OF(cq);

	return check_completion(cq, state, state->start_poll(cq, attr));
}

static int next_poll(struct ibv_cq_ex *cq)
{
	const struct cq_state *state = STATE_OF(cq);

	return check_completion(cq, state, state->next_poll(cq));
}

struct ibv_cq_ex *counting_create_cq_ex(struct ibv_context *context,
					struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq =
		((struct context_state *)STATE_OF(context))->create_cq_ex(context, attr);
	struct cq_state *state;

	shim_lock();
	state = cq ? malloc(sizeof(*state)) : NULL;
	if (state)
		*state = (struct cq_state){ cq->start_poll, cq->next_poll,
					    attr->wc_flags & IBV_WC_EX_WITH_QP_NUM };
	if (state && table_put((uintptr_t)cq, state)) {
		cq->start_poll = start_poll;
		cq->next_poll = next_poll;
	} else if (cq) {
		qp_stats_note_uncounted();
		free(state);
	}
	shim_unlock();
	return cq;
}
