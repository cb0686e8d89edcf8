/* What loading and attaching any BPF program takes. */
#pragma once

#include <bpf/libbpf.h>

#include "libcore/util/base.h"

/* Where the caller's process ids mean something, for bpf_get_ns_current_pid_tgid(). */
struct rt_pid_namespace {
	uint64_t dev, inode;
};

/*
 * The calling thread has its permitted capabilities only between these two, and libbpf is silent.
 * Under file capabilities that keeps them from every path that a user names.
 */
struct rt_probe_scope {
	uint32_t effective[2];
	libbpf_print_fn_t print;
};

/* Lets libbpf speak through `print` after all, for the whole process. */
void rt_probe_set_log(libbpf_print_fn_t print);
void rt_probe_enter(struct rt_probe_scope *scope);
void rt_probe_leave(const struct rt_probe_scope *scope);
/* Empties the effective set of the calling thread. */
int rt_capabilities_lower(void);
/* Whether BPF has any chance: trying without one costs time and fills the audit log. */
bool rt_probe_permitted(bool needs_module_types);

/* By perf event only, which unlike tracefs leaves nothing behind when the process is killed. */
int rt_kprobe_attach(struct bpf_link **link, const struct bpf_program *program, const char *symbol,
		     bool on_return);
void rt_links_destroy(struct bpf_link **links, size_t count);
int rt_pid_namespace(struct rt_pid_namespace *space);
