#include "libcore/trace/hooks.h"

#include <assert.h>

#define CHILDREN "children"

/* Adjacent rows with the same `what` are alternatives: a kernel need have only one of them. */
static const struct hook {
	const char *what, *symbol, *program, *on_return;
	bool tracepoint;
} table[] = {
	/* These are attached before mr_reg, so that no registration is seen without its size. */
	{ "the size of mr_reg", "ib_umem_get", "pin_arg3" },
	{ "the size of mr_reg", "ib_umem_get_attr_or_va", "pin_arg5" },
	{ "the size of mr_reg", "ib_umem_odp_get", "pin_arg3" },
	{ "the size of a dmabuf", "ib_umem_dmabuf_get", "dmabuf_arg3" },
	{ "the size of a dmabuf", "ib_umem_dmabuf_get_pinned", "dmabuf_arg3" },
	{ "the size of a dmabuf", "ib_umem_dmabuf_get_pinned_revocable_and_lock", "dmabuf_arg3" },
	{ "the size of a dmabuf", "ib_umem_dmabuf_get_pinned_with_dma_device", "dmabuf_arg4" },
	{ "mr_reg", "ib_uverbs_reg_mr", "reg", "registered" },
	{ "mr_reg", "ib_uverbs_handler_UVERBS_METHOD_REG_MR", "reg", "registered" },
	{ "mr_reg of a dmabuf", "ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR", "reg",
	  "registered" },
	{ "mr_dereg", "ib_dereg_mr_user", "dereg", "deregistered" },
	{ "qp_create", "ib_create_qp_user", "create_user", "created" },
	{ "qp_create by the kernel", "ib_create_qp_kernel", "create_kernel", "created" },
	{ "qp_modify", "ib_modify_qp_with_udata", "modify", "modified" },
	{ "qp_modify by the kernel", "ib_modify_qp", "modify", "modified" },
	{ "qp_destroy", "ib_destroy_qp_user", "destroy", "destroyed" },
	{ "cm", "cm_event_handler", "connection", .tracepoint = true },
	{ "async events of ports", "ib_dispatch_event", "port_event" },
	{ "async events of queue pairs", "ib_uverbs_qp_event_handler", "qp_event" },
	{ "async events of completion queues", "ib_uverbs_cq_event_handler", "cq_event" },
	{ CHILDREN, "sched_process_free", "freed", .tracepoint = true },
	{ CHILDREN, "sched_process_fork", "forked", .tracepoint = true },
};

static_assert(RT_COUNT(table) <= RT_MAX_HOOKS, "struct rt_hooks is too small");

/* Attach the return probe first. Otherwise a call between the two would count as lost. */
static int attach(struct bpf_link **links, const struct bpf_object *object, const struct hook *hook)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(object, hook->program);
	int err = 0;

	if (hook->tracepoint) {
		links[0] = bpf_program__attach_raw_tracepoint(program, hook->symbol);
		return links[0] ? 0 : rt_errno();
	}
	if (hook->on_return)
		err = rt_kprobe_attach(&links[1],
				       bpf_object__find_program_by_name(object, hook->on_return),
				       hook->symbol, RT_AT_RETURN);
	if (!err)
		err = rt_kprobe_attach(&links[0], program, hook->symbol, RT_AT_ENTRY);
	if (err)
		rt_links_destroy(links, 2);
	return err;
}

int rt_hooks_attach(struct rt_hooks *hooks, const struct bpf_object *object,
		    const struct rt_tracer_config *config)
{
	int errors[RT_COUNT(table)], first_error = 0;
	bool any = false;

	for (size_t i = 0; i < RT_COUNT(table); i++) {
		bool for_children = strcmp(table[i].what, CHILDREN) == 0;

		errors[i] = for_children && !config->children ?
				    0 :
				    attach(hooks->links[i], object, &table[i]);
		if (for_children && errors[i])
			return errors[i];
		any |= !errors[i] && table[i].on_return;
		first_error = first_error ? first_error : errors[i];
	}
	for (size_t start = 0, end; any && start < RT_COUNT(table); start = end) {
		bool attached = false;

		for (end = start;
		     end < RT_COUNT(table) && strcmp(table[end].what, table[start].what) == 0;
		     end++)
			attached |= !errors[end];
		if (!attached && config->missing)
			config->missing(config->context, table[start].what, table[start].symbol,
					errors[start]);
	}
	return any ? 0 : first_error;
}

void rt_hooks_detach(struct rt_hooks *hooks)
{
	for (size_t i = 0; i < RT_COUNT(table); i++)
		rt_links_destroy(hooks->links[i], 2);
}
