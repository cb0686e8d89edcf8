#include "libcore/trace/hooks.h"

#include <assert.h>

#include "libcore/util/thread.h"

#define CORE RT_MODULE_CORE
#define UVERBS RT_MODULE_UVERBS
#define BUNDLE "uverbs_attr_bundle"

enum hook_flag {
	TRACEPOINT = 1,
	OWN_TYPES = 2,	 /* it reads its own module's types, besides those of ib_core */
	OPTIONAL = 4,	 /* a kernel that lacks the function lacks the feature too */
	NEVER_FAILS = 8, /* of no use if only failures are wanted */
	FOR_CHILDREN = 16,
};

/* Adjacent rows with the same `what` are alternatives: a kernel need have only one of them. */
static const struct hook {
	const char *what, *symbol, *program, *on_return;
	const char *argument; /* the structure that the program takes the first argument for */
	enum rt_module_id module;
	unsigned flags;
} table[] = {
/* These are attached before mr_reg, so that no registration is seen without its size. */
#define SIZE(what, symbol, program, flags)                       \
	{                                                        \
		what, symbol, program, NULL, NULL, UVERBS, flags \
	}
	SIZE("the size of mr_reg", "ib_umem_get", "pin_arg3", 0),
	SIZE("the size of mr_reg", "ib_umem_get_peer", "pin_arg3", 0), /* OFED */
	SIZE("the size of mr_reg", "ib_umem_get_attr_or_va", "pin_arg5", 0),
	SIZE("the size of mr_reg", "ib_umem_odp_get", "pin_arg3", 0),
	SIZE("the size of a dmabuf", "ib_umem_dmabuf_get", "dmabuf_arg3", OPTIONAL),
	SIZE("the size of a dmabuf", "ib_umem_dmabuf_get_pinned", "dmabuf_arg3", OPTIONAL),
	SIZE("the size of a dmabuf", "ib_umem_dmabuf_get_pinned_revocable_and_lock", "dmabuf_arg3",
	     OPTIONAL),
	SIZE("the size of a dmabuf", "ib_umem_dmabuf_get_pinned_with_dma_device", "dmabuf_arg4",
	     OPTIONAL),
	{ "mr_reg", "ib_uverbs_reg_mr", "reg", "registered", BUNDLE, UVERBS, OWN_TYPES },
	{ "mr_reg", "ib_uverbs_handler_UVERBS_METHOD_REG_MR", "reg", "registered", BUNDLE, UVERBS,
	  OWN_TYPES },
	{ "mr_reg of a dmabuf", "ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR", "reg",
	  "registered", BUNDLE, UVERBS, OWN_TYPES | OPTIONAL },
	{ "mr_dereg", "ib_dereg_mr_user", "dereg", "deregistered", "ib_mr", CORE },
	{ "cq_create", "ib_uverbs_handler_UVERBS_METHOD_CQ_CREATE", "create_cq", "created_cq",
	  BUNDLE, UVERBS, OWN_TYPES },
	{ "qp_create", "ib_create_qp_user", "create_user", "created", "ib_device", CORE },
	{ "qp_create by the kernel", "ib_create_qp_kernel", "create_kernel", "created", "ib_pd",
	  CORE },
	{ "qp_modify", "ib_modify_qp_with_udata", "modify", "modified", "ib_qp", CORE },
	{ "qp_modify by the kernel", "ib_modify_qp", "modify", "modified", "ib_qp", CORE },
	{ "qp_destroy", "ib_destroy_qp_user", "destroy", "destroyed", "ib_qp", CORE },
	{ "cm", "cm_event_handler", "connection", NULL, NULL, RT_MODULE_CM,
	  TRACEPOINT | OWN_TYPES },
	{ "async events of ports", "ib_dispatch_event", "port_event", NULL, "ib_event", CORE,
	  NEVER_FAILS },
	{ "changes of GIDs", "ib_dispatch_event_clients", "gid_event", NULL, "ib_event", CORE,
	  NEVER_FAILS },
	{ "async events of queue pairs", "ib_uverbs_qp_event_handler", "qp_event", NULL, "ib_event",
	  UVERBS, NEVER_FAILS },
	{ "async events of completion queues", "ib_uverbs_cq_event_handler", "cq_event", NULL,
	  "ib_event", UVERBS, NEVER_FAILS },
	{ "children", "sched_process_free", "freed", .flags = TRACEPOINT | FOR_CHILDREN },
	{ "children", "sched_process_fork", "forked", .flags = TRACEPOINT | FOR_CHILDREN },
};

static_assert(RT_COUNT(table) <= RT_MAX_HOOKS, "struct rt_hooks is too small");

/* Attach the return probe first. Otherwise a call between the two would count as lost. */
static int attach(struct bpf_link **links, const struct bpf_object *object, const struct hook *hook)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(object, hook->program);
	int err = 0;

	if (hook->flags & TRACEPOINT) {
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

static bool is_wanted(const struct hook *hook, const struct rt_tracer_config *config)
{
	return !(hook->flags & FOR_CHILDREN && !config->children) &&
	       !(hook->flags & NEVER_FAILS && config->only_failed);
}

/* Attaches the hook if it would read the right things. Otherwise `error` is set in the result. */
static struct rt_trace_gap try_hook(struct bpf_link **links, const struct bpf_object *object,
				    const struct rt_layout *layout, const struct hook *hook)
{
	const struct rt_module *module = &layout->modules[hook->module];
	struct rt_trace_gap gap = { hook->what, hook->symbol, RT_GAP_ERROR };

	if (hook->argument &&
	    rt_layout_other_argument(layout, hook->module, hook->symbol, hook->argument))
		return (struct rt_trace_gap){ hook->what, hook->symbol, RT_GAP_ARGUMENTS, -EINVAL };
	if (hook->flags & OWN_TYPES && module->inode && !module->has_types)
		return (struct rt_trace_gap){ hook->what, module->name, RT_GAP_NO_TYPES, -ENODATA };
	/* A module that has just been loaded has the function, but its types were not read. */
	gap.error = hook->flags & OWN_TYPES && !module->has_types ? -ENOENT :
								    attach(links, object, hook);
	if (gap.error == -ENOENT && !module->inode)
		return (struct rt_trace_gap){ hook->what, module->name, RT_GAP_NO_MODULE, -ENOENT };
	if (gap.error == -ENOENT)
		gap.cause = hook->flags & OPTIONAL ? RT_GAP_NO_FEATURE : RT_GAP_NO_FUNCTION;
	return gap;
}

/* One alternative stands in for those that the kernel lacks, but not for one that it has. */
static const struct rt_trace_gap *gap_among(const struct rt_trace_gap *gaps, size_t count)
{
	bool attached = false;

	for (size_t i = 0; i < count; i++) {
		if (gaps[i].error && gaps[i].error != -ENOENT)
			return &gaps[i];
		attached |= !gaps[i].error;
	}
	return attached ? NULL : gaps;
}

int rt_hooks_attach(struct rt_hooks *hooks, const struct bpf_object *object,
		    const struct rt_layout *layout, const struct rt_tracer_config *config)
{
	struct rt_trace_gap gaps[RT_COUNT(table)] = { 0 };
	int first_error = 0;
	bool any = false;

	for (size_t i = 0; i < RT_COUNT(table); i++) {
		if (!is_wanted(&table[i], config))
			continue;
		gaps[i] = try_hook(hooks->links[i], object, layout, &table[i]);
		if (table[i].flags & FOR_CHILDREN && gaps[i].error)
			return gaps[i].error;
		any |= !gaps[i].error && table[i].on_return;
		first_error = first_error ? first_error : gaps[i].error;
	}
	for (size_t start = 0, end = 1; any && start < RT_COUNT(table); start = end++) {
		const struct rt_trace_gap *gap;

		while (end < RT_COUNT(table) && strcmp(table[end].what, table[start].what) == 0)
			end++;
		gap = gap_among(&gaps[start], end - start);
		if (gap)
			config->on_gap(config->context, gap);
	}
	return any ? 0 : first_error;
}

struct detacher {
	struct rt_thread thread;
	struct bpf_link **links;
	bool started;
};

static void detach(struct rt_thread *thread)
{
	rt_links_destroy(rt_container_of(thread, struct detacher, thread)->links, 2);
}

/* The kernel waits out grace periods for each probe, and threads can share some of them. */
void rt_hooks_detach(struct rt_hooks *hooks)
{
	struct detacher detachers[RT_COUNT(table)];

	for (size_t i = 0; i < RT_COUNT(table); i++) {
		detachers[i] = (struct detacher){ .links = hooks->links[i] };
		detachers[i].started =
			hooks->links[i][0] && !rt_thread_start(&detachers[i].thread, detach);
	}
	for (size_t i = 0; i < RT_COUNT(table); i++) {
		if (detachers[i].started)
			rt_thread_join(&detachers[i].thread, RT_NEVER);
		rt_links_destroy(hooks->links[i], 2);
	}
}
