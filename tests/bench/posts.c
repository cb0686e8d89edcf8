/* Prints the ns of a post, a post by ibv_wr_*, and an empty poll, over 16 queue pairs. */
#include <infiniband/verbs.h>

#include "tests/bench/bench.h"

#define QPS 16

static struct ibv_qp_ex *qps[QPS];
static struct ibv_cq cq;

static double time_of(int what, unsigned calls)
{
	struct ibv_sge sge = { .length = 4096 };
	struct ibv_send_wr *bad,
		wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE };
	uint64_t start = rt_now();
	struct ibv_wc wc;

	for (unsigned i = 0; what == 0 && i < calls; i++)
		ibv_post_send(&qps[i % QPS]->qp_base, &wr, &bad);
	for (unsigned i = 0; what == 1 && i < calls; i++) {
		ibv_wr_start(qps[i % QPS]);
		ibv_wr_rdma_write(qps[i % QPS], 0, 0);
		ibv_wr_set_sge(qps[i % QPS], 0, 0, 4096);
		ibv_wr_complete(qps[i % QPS]);
	}
	for (unsigned i = 0; what == 2 && i < calls; i++)
		ibv_poll_cq(&cq, 1, &wc);
	return (double)(rt_now() - start) / calls;
}

int main(int argc, char **argv)
{
	double figures[ROUNDS];

	MUST(argc == 2);
	cq.context = ibv_open_device(ibv_get_device_list(NULL)[0]);
	for (int i = 0; i < QPS; i++)
		qps[i] = ibv_qp_to_qp_ex(ibv_create_qp(&(struct ibv_pd){ cq.context }, NULL));
	for (int what = 0; what < 3; what++) {
		for (int round = 0; round < ROUNDS; round++)
			figures[round] = time_of(what, (unsigned)strtoul(argv[1], NULL, 10));
		printf(what < 2 ? "%.2f " : "%.2f\n", bench_median(figures, ROUNDS));
	}
	return 0;
}
