/* Makes DC queue pairs on mlx5_0, and holds them if asked: `dc_user INITIATORS TARGETS [hold]`. */
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>
#include <unistd.h>

#include "tests/bench/bench.h"

static void make_qps(struct ibv_qp_init_attr_ex attr, enum mlx5dv_dc_type type, const char *count)
{
	void *library = dlopen("libmlx5.so.1", RTLD_NOW);
	__typeof__(mlx5dv_create_qp) *create = library ? dlsym(library, "mlx5dv_create_qp") : NULL;
	struct mlx5dv_qp_init_attr dc = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
					  .dc_init_attr.dc_type = type };

	MUST(create);
	for (long left = strtol(count, NULL, 10); left > 0; left--)
		MUST(create(attr.pd->context, &attr, &dc));
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_DRIVER,
					    .comp_mask = IBV_QP_INIT_ATTR_PD,
					    .cap = { .max_send_wr = 1, .max_send_sge = 1 } };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;

	while (devices && *devices && strcmp((*devices)->name, "mlx5_0") != 0)
		devices++;
	MUST(argc > 2 && devices && *devices && (context = ibv_open_device(*devices)));
	MUST((attr.pd = ibv_alloc_pd(context)));
	MUST((attr.send_cq = attr.recv_cq = ibv_create_cq(context, 1, NULL, NULL, 0)));
	make_qps(attr, MLX5DV_DCTYPE_DCI, argv[1]);
	attr.cap = (struct ibv_qp_cap){ 0 };
	MUST((attr.srq = ibv_create_srq(attr.pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1 } })));
	make_qps(attr, MLX5DV_DCTYPE_DCT, argv[2]);
	if (argc > 3 && puts("ready") && !fflush(stdout))
		pause();
	return 0;
}
