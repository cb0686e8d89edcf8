/*
 * Posts ten writes of 100 bytes through each copy of provider.c that is named, from a child too.
 * With FAKE_DIRECT it posts none, and with FAKE_VENDOR_CQ it makes its completion queue unseen.
 * It uses only what every C library has, so that tests can build it for each of them.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))
#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void post_through(void *library)
{
	struct ibv_device **devices = FIND(library, ibv_get_device_list)(NULL);
	struct ibv_pd pd = { FIND(library, ibv_open_device)(devices[0]) };
	struct ibv_sge sge = { .length = 100 };
	struct ibv_send_wr *bad,
		wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE };
	static struct ibv_cq vendor_cq;
	struct ibv_qp_init_attr attr = { .send_cq = &vendor_cq };
	struct ibv_qp *qp;

	MUST(pd.context);
	if (!getenv("FAKE_VENDOR_CQ"))
		attr.send_cq = FIND(library, ibv_create_cq)(pd.context, 1, NULL, NULL, 0);
	qp = FIND(library, ibv_create_qp)(&pd, &attr);
	MUST(qp && qp->context == pd.context && !dlerror());
	for (int i = 0; i < 10 && !getenv("FAKE_DIRECT"); i++)
		MUST(!ibv_post_send(qp, &wr, &bad));
}

int main(int argc, char **argv)
{
	void *library = NULL;
	int status;

	/* RTLD_NEXT must mean "after this program", and not "after the shim". */
	MUST(dlsym(RTLD_NEXT, "dlsym") == (void *)dlsym);
	MUST(!dlsym(RTLD_DEFAULT, "ibv_open_device") && dlerror());
	for (int i = 1; i < argc; i++) {
		library = dlopen(argv[i], RTLD_NOW);
		MUST(library);
		post_through(library);
	}
	if (library && !fork()) {
		post_through(library);
		_exit(0);
	}
	MUST(!library || (wait(&status) > 0 && !status));
	puts("the job ran");
	return 0;
}
