/* Attaches the programs of bpf/trace.bpf.c to the kernel's functions and tracepoints. */
#pragma once

#include "libcore/bpf/loader.h"
#include "libcore/trace/layout.h"
#include "libcore/trace/tracer.h"

#define RT_MAX_HOOKS 32

struct rt_hooks {
	struct bpf_link *links[RT_MAX_HOOKS][2];
};

/* Fails only if no verb can be traced, or if config->children is set and forks cannot be. */
int rt_hooks_attach(struct rt_hooks *hooks, const struct bpf_object *object,
		    const struct rt_layout *layout, const struct rt_tracer_config *config);
void rt_hooks_detach(struct rt_hooks *hooks);
