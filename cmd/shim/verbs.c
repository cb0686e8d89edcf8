/*
 * The exported verbs that we stand in for. A queue pair may come from a vendor's own call, but it
 * cannot send before ibv_modify_qp(), nor use ibv_wr_*() before ibv_qp_to_qp_ex().
 */
#include "cmd/shim/shim.h"

#define REAL(function, verb, device) ((__typeof__(function) *)real_verb(device, verb))

static struct context_state *adopt_context(struct ibv_context *context)
{
	struct context_state *state = STATE_OF(context);
	struct verbs_context *extended = verbs_get_ctx_op(context, create_cq_ex);

	if (state)
		return state;
	state = qp_stats_present() ? calloc(1, sizeof(*state)) : NULL;
	if (state)
		*state = (struct context_state){ context->ops,
						 extended ? extended->create_cq_ex : NULL };
	if (!state || !table_put((uintptr_t)context, state)) {
		free(state);
		return NULL;
	}
	context->ops.post_send = counting_post_send;
	context->ops.poll_cq = counting_poll_cq;
	if (extended)
		extended->create_cq_ex = counting_create_cq_ex;
	return state;
}

static void note_cq(struct ibv_cq *cq, uint32_t qpn)
{
	struct cq_state *state = cq ? STATE_OF(cq) : NULL;

	if (state && (!state->n_qps || state->qpn != qpn)) {
		state->n_qps++;
		state->qpn = qpn;
	}
}

static struct qp_state *adopt_qp(struct ibv_qp *qp)
{
	struct context_state *context = adopt_context(qp->context);
	struct qp_state *state = STATE_OF(qp);

	if (!context || (state && state->context == qp->context && state->qpn == qp->qp_num))
		return context ? state : NULL;
	state = calloc(1, sizeof(*state));
	if (state)
		*state = (struct qp_state){ qp_stats_slot(qp->context, qp->qp_num, qp->qp_type),
					    .post_send = context->ops.post_send,
					    .context = qp->context, .qpn = qp->qp_num };
	table_take((uintptr_t)qp);
	if (!state || !state->slot || !table_put((uintptr_t)qp, state)) {
		if (!state || state->slot)
			qp_stats_note_uncounted();
		free(state);
		return NULL;
	}
	table_put(qpn_key(qp->context, qp->qp_num), state->slot);
	note_cq(qp->send_cq, qp->qp_num);
	note_cq(qp->recv_cq, qp->qp_num);
	return state;
}

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	__typeof__(ibv_open_device) *real = REAL(ibv_open_device, OPEN_DEVICE, device);
	struct ibv_context *context;

	/* A weak reference finds us even where there is no libibverbs. */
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
 * These three take the entry out first: once the object is freed, another thread's new one may
 * have its address. If the call fails, the entry goes back.
 */
static void *set_aside(const void *object)
{
	void *state;

	shim_lock();
	state = table_take((uintptr_t)object);
	shim_unlock();
	return state;
}

static int settle(const void *object, void *state, int result)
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
	struct context_state *state = set_aside(context);

	/* A provider may poll or post while it closes. */
	if (state)
		context->ops = state->ops;
	return settle(context, state,
		      REAL(ibv_close_device, CLOSE_DEVICE, context->device)(context));
}

EXPORTED int ibv_destroy_cq(struct ibv_cq *cq)
{
	void *state = set_aside(cq);

	return settle(cq, state, REAL(ibv_destroy_cq, DESTROY_CQ, cq->context->device)(cq));
}

EXPORTED int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct qp_state *state = set_aside(qp);
	int result = REAL(ibv_destroy_qp, DESTROY_QP, qp->context->device)(qp);

	if (!result && state) {
		shim_lock();
		state->slot->destroyed_ns = rt_clock(CLOCK_MONOTONIC);
		if (table_find(qpn_key(state->context, state->qpn)) == state->slot)
			table_take(qpn_key(state->context, state->qpn));
		free(state->batch);
		shim_unlock();
	}
	return settle(qp, state, result);
}

EXPORTED struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	struct ibv_qp *qp = REAL(ibv_create_qp, CREATE_QP, pd->context->device)(pd, qp_init_attr);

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
	int result = REAL(ibv_modify_qp, MODIFY_QP, qp->context->device)(qp, attr, attr_mask);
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
	struct ibv_qp_ex *extended = REAL(ibv_qp_to_qp_ex, QP_TO_QP_EX, qp->context->device)(qp);
	struct qp_state *state = STATE_OF(qp);

	/* Some programs call this for every post. */
	if (!extended ||
	    (state && state->batch && state->qpn == qp->qp_num && state->context == qp->context))
		return extended;
	shim_lock();
	state = adopt_qp(qp);
	if (state && !state->batch)
		state->batch = malloc(BATCH_MAX * sizeof(*state->batch));
	if (state && state->batch)
		divert_qp_ex(extended, state);
	shim_unlock();
	return extended;
}
