/* Two connected queue pairs in one process, through verbs that may come from dlsym(). */
#pragma once

#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/bench/bench.h"

#define VERBS(X)           \
	X(get_device_list) \
	X(open_device)     \
	X(alloc_pd) X(reg_mr_iova2) X(create_cq) X(create_qp) X(modify_qp) X(query_gid)
#define DECLARE(name) __typeof__(ibv_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define BUFFER 65536
#define DEPTH 256
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct rig {
	VERBS(DECLARE)
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qps[2];
	char buffer[BUFFER];
};

static inline void rig_open(struct rig *rig)
{
	struct ibv_device **devices = rig->get_device_list(NULL);

	while (devices && *devices && strcmp((*devices)->name, "rxe0") != 0)
		devices++;
	MUST(devices && *devices && (rig->context = rig->open_device(*devices)) &&
	     (rig->pd = rig->alloc_pd(rig->context)));
	MUST((rig->cq = rig->create_cq(rig->context, 4 * DEPTH, NULL, NULL, 0)));
	MUST((rig->mr = rig->reg_mr_iova2(rig->pd, rig->buffer, BUFFER, (uintptr_t)rig->buffer,
					  ACCESS)));
}

static inline struct ibv_qp *rig_qp(struct rig *rig, uint32_t depth)
{
	struct ibv_qp *qp =
		rig->create_qp(rig->pd, &(struct ibv_qp_init_attr){ .send_cq = rig->cq,
								    .recv_cq = rig->cq,
								    .cap = { depth, 1, 2, 1, 64 },
								    .qp_type = IBV_QPT_RC,
								    .sq_sig_all = 1 });

	MUST(qp);
	return qp;
}

static inline void rig_connect(struct rig *rig)
{
	for (int side = 0; side < 2; side++) {
		struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
					    .port_num = 1,
					    .qp_access_flags = ACCESS,
					    .path_mtu = IBV_MTU_4096,
					    .dest_qp_num = rig->qps[!side]->qp_num,
					    .max_dest_rd_atomic = 4,
					    .max_rd_atomic = 4,
					    .timeout = 20,
					    .retry_cnt = 7,
					    .ah_attr = {
						    .is_global = 1,
						    .port_num = 1,
						    .grh = { .sgid_index = 1, .hop_limit = 1 } } };

		MUST(!rig->query_gid(rig->context, 1, 1, &attr.ah_attr.grh.dgid));
		MUST(!rig->modify_qp(rig->qps[side], &attr,
				     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					     IBV_QP_ACCESS_FLAGS));
		attr.qp_state = IBV_QPS_RTR;
		MUST(!rig->modify_qp(rig->qps[side], &attr,
				     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					     IBV_QP_MIN_RNR_TIMER));
		attr.qp_state = IBV_QPS_RTS;
		MUST(!rig->modify_qp(rig->qps[side], &attr,
				     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					     IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
					     IBV_QP_MAX_QP_RD_ATOMIC));
	}
}

static inline void rig_await(struct rig *rig, int completions)
{
	struct ibv_wc wc;

	MUST(rig->cq);
	while (completions)
		completions -= ibv_poll_cq(rig->cq, 1, &wc) == 1;
}

/* 100 writes of 1000 bytes, in two pieces each. */
static inline void *rig_write(void *context)
{
	struct rig *rig = context;
	uint32_t key = rig->mr ? rig->mr->lkey : 0;
	struct ibv_sge sges[] = { { (uintptr_t)rig->buffer, 400, key },
				  { (uintptr_t)rig->buffer, 600, key } };
	struct ibv_send_wr *bad,
		wr = { .sg_list = sges,
		       .num_sge = 2,
		       .opcode = IBV_WR_RDMA_WRITE,
		       .wr.rdma = { (uintptr_t)rig->buffer + 4096, rig->mr ? rig->mr->rkey : 0 } };

	MUST(rig->qps[0]);
	for (int i = 0; i < 100; i++) {
		MUST(!ibv_post_send(rig->qps[0], &wr, &bad));
		rig_await(rig, 1);
	}
	return NULL;
}

static inline void rig_start(struct rig *rig)
{
	rig_open(rig);
	for (int side = 0; side < 2; side++)
		rig->qps[side] = rig_qp(rig, DEPTH);
	rig_connect(rig);
}
