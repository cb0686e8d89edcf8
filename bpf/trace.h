/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define TRACE_UNKNOWN 0xffffffffU
#define TRACE_ADDRESS_SIZE 28 /* of a sockaddr_in6 */

enum trace_kind {
	TRACE_QP_CREATE,
	TRACE_QP_MODIFY,
	TRACE_QP_DESTROY,
	TRACE_MR_REG,
	TRACE_MR_DEREG,
	TRACE_CM,
	TRACE_ASYNC,
	TRACE_LOST,	 /* made in user space; `bytes` is how many */
	TRACE_CQ_CREATE, /* only if it fails */
};

/* Numbers are 0 where there is none, unless 0 is a value; then they are TRACE_UNKNOWN. */
struct trace_event {
	__u64 mono_ns, latency_ns, bytes;
	__u32 kind, pid, port, qpn;
	__s32 error; /* -errno; for a connection event, its status */
	__u32 code;  /* a queue pair's type, an event's number, or 1 for memory in a dmabuf */
	char comm[16], device[64];
	bool of_kernel; /* `comm` is the name of a module */
	union {
		struct {
			__u32 from, to, peer_qpn, peer_lid;
			__u8 peer_gid[16];
		} modify;
		__u8 addresses[2][TRACE_ADDRESS_SIZE]; /* ours and the peer's */
	};
};

/* Port 0 stands for a device's events that have no port. */
struct trace_port {
	__u32 dev_index, port;
};

/* A call that has not yet returned. It has a `depth` if a driver made it within one of its kind. */
struct trace_call_key {
	__u32 tid, kind, depth;
};

struct trace_call {
	struct trace_event event;
	__u64 qp, stack;
	__u32 depth;
	bool wanted;
};
