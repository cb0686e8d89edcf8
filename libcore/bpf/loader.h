/* What loading and attaching any BPF program takes. */
#pragma once

#include <bpf/libbpf.h>

#include "libcore/bpf/capabilities.h"

enum rt_kprobe_at {
	RT_AT_ENTRY,
	RT_AT_RETURN
};

/* Where the caller's process ids mean something, for bpf_get_ns_current_pid_tgid(). */
struct rt_pid_namespace {
	uint64_t dev, inode;
};

/*
 * Only between rt_probe_enter() and rt_probe_leave() does a thread use its permitted capabilities,
 * so file capabilities never apply to a path that a user names. libbpf is silent meanwhile.
 */
struct rt_probe_scope {
	uint64_t effective;
	libbpf_print_fn_t print;
};

/* Passes libbpf's warnings to `print`, for the whole process. NULL drops them. */
void rt_probe_set_log(int (*print)(const char *format, va_list args));
void rt_probe_enter(struct rt_probe_scope *scope);
void rt_probe_leave(const struct rt_probe_scope *scope);

/* Attaches by perf event, which unlike tracefs leaves nothing behind if we are killed. */
int rt_kprobe_attach(struct bpf_link **link, const struct bpf_program *program, const char *symbol,
		     enum rt_kprobe_at at);
void rt_links_destroy(struct bpf_link **links, size_t count);
int rt_pid_namespace(struct rt_pid_namespace *space);
