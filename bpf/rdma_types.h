/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The members of kernel types that the probes read. libbpf finds their real places. */
#pragma once

#include "bpf/kprobe.h"

#pragma clang attribute push(FROM_KERNEL, apply_to = record)

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct task_struct {
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	char comm[16];
};

/* Only as a member of a driver's own type: see bpf/trace_layout.h. */
struct ib_device {
	__u32 index;
};

#pragma clang attribute pop
