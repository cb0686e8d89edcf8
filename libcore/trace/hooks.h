/* Where the trace programs attach. */
#pragma once

#include "libcore/bpf/loader.h"
#include "libcore/trace/tracer.h"

#define RT_MAX_HOOKS 32

struct rt_hooks {
	struct bpf_link *links[RT_MAX_HOOKS][2];
};

/* Attaches what it can. It fails only if that is nothing, or the filter for children. */
int rt_hooks_attach(struct rt_hooks *hooks, const struct bpf_object *object,
		    const struct rt_tracer_config *config);
void rt_hooks_detach(struct rt_hooks *hooks);
