/* What loading and attaching any BPF program takes. */
#pragma once

#include <bpf/libbpf.h>

#include "libcore/bpf/capabilities.h"

/* Where the caller's process ids mean something, for bpf_get_ns_current_pid_tgid(). */
struct rt_pid_namespace {
	uint64_t dev, inode;
};

/*
 * The calling thread has its permitted capabilities only between these two, and libbpf is silent.
 * Under file capabilities that keeps them from every path that a user names.
 */
struct rt_probe_scope {
	uint64_t effective;
	libbpf_print_fn_t print;
};

/* Passes libbpf's warnings to `print`, for the whole process. NULL drops them. */
void rt_probe_set_log(int (*print)(const char *format, va_list args));
void rt_probe_enter(struct rt_probe_scope *scope);
void rt_probe_leave(const struct rt_probe_scope *scope);

/* By perf event only, which unlike tracefs leaves nothing behind when the process is killed. */
int rt_kprobe_attach(struct bpf_link **link, const struct bpf_program *program, const char *symbol,
		     bool on_return);
void rt_links_destroy(struct bpf_link **links, size_t count);
int rt_pid_namespace(struct rt_pid_namespace *space);
