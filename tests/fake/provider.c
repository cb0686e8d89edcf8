/* A libibverbs whose provider does nothing, to time the shim and to test it without a device. */
#include <infiniband/verbs.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int post_nothing(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	return 0;
}

static int poll_nothing(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return 0;
}

static void start(struct ibv_qp_ex *qp)
{
}

static void write_nothing(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
}

static void set_nothing(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
}

static int complete(struct ibv_qp_ex *qp)
{
	return 0;
}

static int receive_nothing(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return 0;
}

static struct ibv_device only_device = { .name = "nothing0" };
static struct ibv_context context = {
	.device = &only_device,
	.ops = { .post_send = post_nothing, .post_recv = receive_nothing, .poll_cq = poll_nothing },
};

EXPORTED struct ibv_device **ibv_get_device_list(int *num_devices)
{
	static struct ibv_device *list[] = { &only_device, NULL };

	if (getenv("FAKE_EFA"))
		only_device.node_type = IBV_NODE_UNSPECIFIED;
	return list;
}

EXPORTED void ibv_free_device_list(struct ibv_device **list)
{
}

EXPORTED struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return device == &only_device ? &context : NULL;
}

EXPORTED struct ibv_cq *ibv_create_cq(struct ibv_context *owner, int cqe, void *cq_context,
				      struct ibv_comp_channel *channel, int comp_vector)
{
	return calloc(1, sizeof(struct ibv_cq));
}

EXPORTED struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	static uint32_t count;
	struct ibv_qp_ex *qp = malloc(sizeof(*qp));

	if (qp)
		*qp = (struct ibv_qp_ex){ { .context = &context, .qp_num = ++count },
					  .wr_start = start,
					  .wr_rdma_write = write_nothing,
					  .wr_set_sge = set_nothing,
					  .wr_complete = complete };
	if (qp && qp_init_attr)
		qp->qp_base.send_cq = qp_init_attr->send_cq;
	return (struct ibv_qp *)qp;
}

EXPORTED struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return (struct ibv_qp_ex *)qp;
}
