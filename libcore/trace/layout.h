/* Finds where the loaded RDMA modules keep what the probes read. */
#pragma once

#include <sys/types.h>

#include "bpf/trace_layout.h"
#include "libcore/util/base.h"

enum rt_module_id {
	RT_MODULE_CORE,
	RT_MODULE_UVERBS,
	RT_MODULE_CM,
	RT_MODULES
};

struct rt_module {
	const char *name;
	ino_t inode; /* of its folder in sysfs, which is new at each loading; 0 if not loaded */
	bool out_of_tree; /* so the types in vmlinux say nothing about it */
	bool has_types;	  /* each of its members in TRACE_MEMBERS was found */
	struct btf *btf;  /* its own, or NULL */
};

struct rt_layout {
	struct trace_place places[TRACE_N_MEMBERS];
	struct rt_module modules[RT_MODULES];
	struct btf *vmlinux;
};

/* Fails if the kernel has no BTF. A module that lacks it only has `has_types` unset. */
int rt_layout_load(struct rt_layout *layout);
/* Frees the BTF, which is megabytes. Only rt_layout_other_argument() needs it. */
void rt_layout_free_btf(struct rt_layout *layout);
/* Whether BTF has the function, and its first argument is no pointer to that structure. */
bool rt_layout_other_argument(const struct rt_layout *layout, enum rt_module_id id,
			      const char *function, const char *structure);
/* Whether the module has been loaded since rt_layout_load(), so that it has no probes. */
bool rt_module_is_new(const struct rt_module *module);
