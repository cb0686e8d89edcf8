/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A kprobe's view of a call. Written out here, so that one machine can build for both targets. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define FROM_KERNEL __attribute__((preserve_access_index))

#if defined(__TARGET_ARCH_x86)
struct registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp;
};

#define ARG1(regs) ((regs)->di)
#define ARG2(regs) ((regs)->si)
#define ARG3(regs) ((regs)->dx)
#define ARG4(regs) ((regs)->cx)
#define ARG5(regs) ((regs)->r8)
#define ARG6(regs) ((regs)->r9)
#define RESULT(regs) ((regs)->ax)

/* On the stack, above the return address. */
static __always_inline __u64 ARG7(const struct registers *regs)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (void *)(regs->sp + 8));
	return value;
}
#elif defined(__TARGET_ARCH_arm64)
struct registers {
	__u64 x[31];
};

#define ARG1(regs) ((regs)->x[0])
#define ARG2(regs) ((regs)->x[1])
#define ARG3(regs) ((regs)->x[2])
#define ARG4(regs) ((regs)->x[3])
#define ARG5(regs) ((regs)->x[4])
#define ARG6(regs) ((regs)->x[5])
#define ARG7(regs) ((regs)->x[6])
#define RESULT(regs) ((regs)->x[0])
#else
#error "rdmatop's probes are written for x86-64 and arm64"
#endif
