/*
 * The exported verbs that the shim wraps. A queue pair may come from a vendor's own call, but it
 * cannot send before ibv_modify_qp(), nor use ibv_wr_*() before ibv_qp_to_qp_ex().
 */
#include "cmd/shim/shim.h"

#define REAL(function, verb, context) ((__typeof__(function) *)real_verb(context, verb))

static void divert_context(struct ibv_context *context, struct context_state *state)
{
	struct verbs_context *extended = verbs_get_ctx_op(context, create_cq_ex);

	context->ops.post_send = counting_post_send;
	context->ops.poll_cq = counting_poll_cq;
	if (extended) {
		state->create_cq_ex = extended->create_cq_ex;
		extended->create_cq_ex = counting_create_cq_ex;
	}
}

/*
 * Returns NULL if the context is not counted. The structures of libibverbs hold mutexes, whose size
 * depends on the C library. So without glibc the shim changes none of those structures, and takes
 * a slot only to report that this process's counts are unknown.
 */
static struct context_state *adopt_context(struct ibv_context *context)
{
	struct context_state *state = STATE_OF(context);

	if (!state && qp_stats_present()) {
		state = calloc(1, sizeof(*state));
		if (state)
			state->ops = context->ops;
		if (!state || !table_put((uintptr_t)context, state)) {
			qp_stats_note_uncounted();
			free(state);
			return NULL;
		}
		if (running_on_glibc())
			divert_context(context, state);
		else
			qp_stats_slot(context, RT_NO_QPN, RT_NO_QPN);
	}
	return running_on_glibc() ? state : NULL;
}

static void note_cq(struct ibv_cq *cq, struct rt_qp_slot *slot)
{
	struct cq_state *state = cq ? STATE_OF(cq) : NULL;

	if (cq && !state)
		slot->vendor_cq = true;
	if (state && (!state->n_qps || state->qpn != slot->qpn)) {
		state->n_qps++;
		state->qpn = slot->qpn;
	}
}

/* An entry is stale if a vendor's own call destroyed the queue pair that had this address. */
static bool is_state_of(const struct qp_state *state, const struct ibv_qp *qp)
{
	return state && state->context == qp->context && state->qpn == qp->qp_num;
}

static struct qp_state *adopt_qp(struct ibv_qp *qp)
{
	struct context_state *context = adopt_context(qp->context);
	struct qp_state *state = STATE_OF(qp);

	if (!context)
		return NULL;
	if (is_state_of(state, qp))
		return state;
	state = calloc(1, sizeof(*state));
	if (state)
		*state = (struct qp_state){ .slot = qp_stats_slot(qp->context, qp->qp_num,
								  qp->qp_type),
					    .post_send = context->ops.post_send,
					    .context = qp->context,
					    .qpn = qp->qp_num };
	table_take((uintptr_t)qp);
	if (!state || !state->slot || !table_put((uintptr_t)qp, state)) {
		if (!state || state->slot)
			qp_stats_note_uncounted();
		free(state);
		return NULL;
	}
	table_put(qpn_key(qp->context, qp->qp_num), state->slot);
	note_cq(qp->send_cq, state->slot);
	note_cq(qp->recv_cq, state->slot);
	return state;
}

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	__typeof__(ibv_open_device) *real = real_open_device(device);
	struct ibv_context *context;

	/* A weak reference finds this function even where there is no libibverbs. */
	if (!real) {
		errno = ENOSYS;
		return NULL;
	}
	context = real(device);
	shim_lock();
	if (context)
		adopt_context(context);
	shim_unlock();
	return context;
}

/*
 * The verbs that free an object first take its entry out of the table, because another thread's new
 * object may get the same address at once. If the verb fails, finish_removal() puts the entry back.
 */
static void *begin_removal(const void *object)
{
	void *state;

	shim_lock();
	state = table_take((uintptr_t)object);
	shim_unlock();
	return state;
}

static int finish_removal(const void *object, void *state, int result)
{
	shim_lock();
	if (result && state)
		table_put((uintptr_t)object, state);
	else
		free(state);
	shim_unlock();
	return result;
}

EXPORTED int ibv_close_device(struct ibv_context *context)
{
	struct context_state *state = begin_removal(context);

	/* A provider may poll or post while it closes. */
	if (state)
		context->ops = state->ops;
	return finish_removal(context, state,
			      REAL(ibv_close_device, CLOSE_DEVICE, context)(context));
}

/* This only tells such a queue from one that a vendor's own call has made. */
EXPORTED struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				      struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq *cq = REAL(ibv_create_cq, CREATE_CQ, context)(context, cqe, cq_context,
								    channel, comp_vector);
	struct cq_state *state;

	shim_lock();
	state = cq && qp_stats_present() && !STATE_OF(cq) ? calloc(1, sizeof(*state)) : NULL;
	if (state && !table_put((uintptr_t)cq, state))
		free(state);
	shim_unlock();
	return cq;
}

EXPORTED int ibv_destroy_cq(struct ibv_cq *cq)
{
	void *state = begin_removal(cq);

	return finish_removal(cq, state, REAL(ibv_destroy_cq, DESTROY_CQ, cq->context)(cq));
}

EXPORTED int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct qp_state *state = begin_removal(qp);
	int result = REAL(ibv_destroy_qp, DESTROY_QP, qp->context)(qp);

	if (!result && state) {
		shim_lock();
		state->slot->destroyed_ns = rt_clock(CLOCK_MONOTONIC);
		if (table_find(qpn_key(state->context, state->qpn)) == state->slot)
			table_take(qpn_key(state->context, state->qpn));
		free(state->batch);
		shim_unlock();
	}
	return finish_removal(qp, state, result);
}

EXPORTED struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *qp = REAL(ibv_create_qp, CREATE_QP, pd->context)(pd, qp_init_attr);

	shim_lock();
	if (qp)
		adopt_qp(qp);
	shim_unlock();
	return qp;
}

static void describe(struct rt_qp_slot *slot, const struct ibv_qp_attr *attr, int mask)
{
	if (mask & IBV_QP_PORT)
		slot->port = attr->port_num;
	if (mask & IBV_QP_PATH_MTU)
		slot->mtu = 128U << attr->path_mtu;
	if (mask & IBV_QP_DEST_QPN)
		slot->peer_qpn = attr->dest_qp_num;
	if (mask & IBV_QP_AV)
		slot->peer_lid = attr->ah_attr.dlid;
	if (mask & IBV_QP_AV && attr->ah_attr.is_global)
		memcpy(slot->peer_gid, attr->ah_attr.grh.dgid.raw, sizeof(slot->peer_gid));
}

EXPORTED int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	int result = REAL(ibv_modify_qp, MODIFY_QP, qp->context)(qp, attr, attr_mask);
	struct qp_state *state;

	shim_lock();
	state = result ? NULL : adopt_qp(qp);
	if (state)
		describe(state->slot, attr, attr_mask);
	/* A provider may change its functions with the state. */
	if (state && state->batch)
		divert_qp_ex((struct ibv_qp_ex *)qp, state);
	shim_unlock();
	return result;
}

EXPORTED struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	struct ibv_qp_ex *extended = REAL(ibv_qp_to_qp_ex, QP_TO_QP_EX, qp->context)(qp);
	struct qp_state *state = STATE_OF(qp);

	/* Some programs call this for every post. */
	if (!extended || (is_state_of(state, qp) && state->batch))
		return extended;
	shim_lock();
	state = adopt_qp(qp);
	if (state && !state->batch)
		state->batch = malloc(BATCH_MAX * sizeof(*state->batch));
	if (state && state->batch)
		divert_qp_ex(extended, state);
	else if (state)
		qp_stats_note_uncounted();
	shim_unlock();
	return extended;
}
