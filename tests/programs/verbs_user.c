/* Uses rxe0 in the ways that the tests of trace, ps and run need: `verbs_user MODE [NUMBER]`. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/verbs.h"

#define LINK(name) .name = ibv_##name,

static struct rig rig = { VERBS(LINK) };
static long number;

/* Prints the mean time of a creation, in microseconds. */
static void storm(void)
{
	uint64_t spent = 0;

	rig_open(&rig);
	for (long i = 0; i < number; i++) {
		uint64_t start = rt_clock(CLOCK_MONOTONIC);
		struct ibv_qp *qp = rig_qp(&rig, 1);

		spent += rt_clock(CLOCK_MONOTONIC) - start;
		MUST(!ibv_destroy_qp(qp));
	}
	printf("%.1f\n", (double)spent / 1e3 / (double)number);
}

static void *make_qps(void *stay)
{
	for (long i = 0; i < number; i++)
		rig_qp(&rig, 1);
	if (stay && puts("ready") && !fflush(stdout))
		pause();
	return NULL;
}

/* Twice NUMBER queue pairs: from a thread that has ended, and from one that has not. */
static void hold(void)
{
	pthread_t thread;

	rig_open(&rig);
	MUST(!pthread_create(&thread, NULL, make_qps, NULL) && !pthread_join(thread, NULL));
	MUST(!pthread_create(&thread, NULL, make_qps, &rig) && !pthread_join(thread, NULL));
}

static void threads(void)
{
	pthread_t all[4];

	rig_start(&rig);
	for (size_t i = 0; i < RT_COUNT(all); i++)
		MUST(!pthread_create(&all[i], NULL, rig_write, &rig));
	for (size_t i = 0; i < RT_COUNT(all); i++)
		pthread_join(all[i], NULL);
}

/* It writes, and so do a forked child and, through exec, a grandchild. Then it is killed. */
static void family(void)
{
	rig_start(&rig);
	rig_write(&rig);
	if (!fork()) {
		rig_start(&rig);
		rig_write(&rig);
		execlp("verbs_loaded", "verbs_loaded", "dlvsym", NULL);
	}
	MUST(wait(NULL) > 0);
	raise(SIGKILL);
}

/* The second of three requests is refused. Then a write fails, and the next is flushed. */
static void faults(void)
{
	struct ibv_sge sges[32] = { { (uintptr_t)rig.buffer, 10 } };
	struct ibv_send_wr *bad, wrs[3];

	rig_start(&rig);
	sges[0].lkey = rig.mr->lkey;
	for (int i = 0; i < 3; i++)
		wrs[i] = (struct ibv_send_wr){ .next = i < 2 ? &wrs[i + 1] : NULL,
					       .sg_list = sges,
					       .num_sge = i == 1 ? 32 : 1,
					       .opcode = IBV_WR_RDMA_WRITE,
					       .wr.rdma = { (uintptr_t)rig.buffer, rig.mr->rkey } };
	MUST(ibv_post_send(rig.qps[0], wrs, &bad) && bad == &wrs[1]);
	rig_await(&rig, 1);
	wrs[1].num_sge = 1;
	wrs[1].wr.rdma.rkey ^= 0x55;
	MUST(!ibv_post_send(rig.qps[0], &wrs[1], &bad));
	rig_await(&rig, 2);
}

static void batch(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct ibv_sge sges[] = { { (uintptr_t)rig.buffer, 30, rig.mr->lkey },
				  { (uintptr_t)rig.buffer, 70, rig.mr->lkey } };

	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, rig.mr->rkey, (uintptr_t)rig.buffer + 4096);
	ibv_wr_set_sge_list(qp, 2, sges);
	ibv_wr_rdma_read(qp, rkey, (uintptr_t)rig.buffer + 4096);
	ibv_wr_set_sge(qp, rig.mr->lkey, (uintptr_t)rig.buffer, 2000);
}

/* One batch is aborted, one works, and in one the read fails. */
static void extended(void)
{
	struct ibv_qp_init_attr_ex attr = {
		.cap = { DEPTH, 1, 2, 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ
	};
	struct ibv_cq_ex *cq;
	struct ibv_qp_ex *qp;

	rig_open(&rig);
	MUST((cq = ibv_create_cq_ex(rig.context, &(struct ibv_cq_init_attr_ex){ .cqe = DEPTH })));
	attr.send_cq = attr.recv_cq = ibv_cq_ex_to_cq(cq);
	attr.pd = rig.pd;
	MUST((rig.qps[0] = ibv_create_qp_ex(rig.context, &attr)) &&
	     (qp = ibv_qp_to_qp_ex(rig.qps[0])));
	rig.qps[1] = rig_qp(&rig, 1);
	rig_connect(&rig);
	batch(qp, rig.mr->rkey);
	ibv_wr_abort(qp);
	for (uint32_t wrong = 0; wrong < 2; wrong++) {
		batch(qp, rig.mr->rkey ^ wrong);
		MUST(!ibv_wr_complete(qp));
	}
	for (bool failed = false; !failed;) {
		if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
			continue;
		failed = cq->status != IBV_WC_SUCCESS;
		ibv_end_poll(cq);
	}
}

/* A completion queue overflows, and a send queue is drained. */
static void events(void)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE };
	struct ibv_async_event event;

	rig_open(&rig);
	MUST((rig.cq = ibv_create_cq(rig.context, 1, NULL, NULL, 0)));
	for (int side = 0; side < 2; side++)
		rig.qps[side] = rig_qp(&rig, DEPTH);
	rig_connect(&rig);
	MUST(!ibv_modify_qp(rig.qps[1], &(struct ibv_qp_attr){ .qp_state = IBV_QPS_SQD },
			    IBV_QP_STATE));
	MUST(!ibv_get_async_event(rig.context, &event) && event.event_type == IBV_EVENT_SQ_DRAINED);
	for (int i = 0; i <= rig.cq->cqe; i++)
		MUST(!ibv_post_send(rig.qps[0], &wr, &bad));
	MUST(!ibv_get_async_event(rig.context, &event) && event.event_type == IBV_EVENT_CQ_ERR);
	printf("%u\n", rig.qps[1]->qp_num);
}

static void named(void)
{
	prctl(PR_SET_NAME, "a\"\t\033[2J\377");
	hold();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "storm", storm },   { "hold", hold },	  { "threads", threads },
		      { "family", family }, { "faults", faults }, { "extended", extended },
		      { "events", events }, { "named", named } };

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < RT_COUNT(modes); i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
