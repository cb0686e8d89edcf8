/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a kprobe needs to read a call's arguments. */
#pragma once

#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define FROM_KERNEL __attribute__((preserve_access_index))

/* libbpf 1.1 names only five arguments, and no version names those on the stack. */
#if defined(__TARGET_ARCH_x86)
/* The seventh argument lies above the return address. */
static __always_inline __u64 first_stack_argument(const struct pt_regs *regs)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (void *)(PT_REGS_SP(regs) + 8));
	return value;
}

#define ARG6(ctx) ((ctx)->r9)
#define ARG7(ctx) first_stack_argument(ctx)
#elif defined(__TARGET_ARCH_arm64)
#define ARG6(ctx) (((const struct user_pt_regs *)(ctx))->regs[5])
#define ARG7(ctx) (((const struct user_pt_regs *)(ctx))->regs[6])
#elif defined(__TARGET_ARCH_powerpc)
#define ARG6(ctx) ((ctx)->gpr[8])
#define ARG7(ctx) ((ctx)->gpr[9])
#elif defined(__TARGET_ARCH_riscv)
#define ARG6(ctx) (((const struct user_regs_struct *)(ctx))->a5)
#define ARG7(ctx) (((const struct user_regs_struct *)(ctx))->a6)
#else
#error "the probes do not support this architecture; build with BPF=0"
#endif
