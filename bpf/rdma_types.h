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

struct rdma_restrack_entry {
	struct task_struct *task;
};

struct ib_device {
	char name[64];
	__u32 index;
};

struct ib_pd {
	struct ib_device *device;
};

struct ib_qp {
	struct ib_device *device;
	__u32 qp_num, port;
	struct rdma_restrack_entry res;
};

struct ib_cq {
	struct rdma_restrack_entry res;
};

struct ib_mr {
	struct ib_device *device;
	__u64 length;
};

enum ib_qp_type {
	IB_QPT_SMI
};
enum ib_qp_state {
	IB_QPS_RESET
};
enum ib_event_type {
	IB_EVENT_CQ_ERR
};
enum rdma_ah_attr_type {
	RDMA_AH_ATTR_TYPE_IB = 1
};
enum rdma_cm_event_type {
	RDMA_CM_EVENT_ADDR_RESOLVED
};

struct ib_qp_init_attr {
	enum ib_qp_type qp_type;
};

union ib_gid {
	__u8 raw[16];
};

struct ib_global_route {
	union ib_gid dgid;
};

struct ib_ah_attr {
	__u16 dlid;
};

struct rdma_ah_attr {
	struct ib_global_route grh;
	__u8 ah_flags;
	enum rdma_ah_attr_type type;
	struct ib_ah_attr ib;
};

struct ib_qp_attr {
	enum ib_qp_state qp_state;
	__u32 dest_qp_num, port_num;
	struct rdma_ah_attr ah_attr;
};

struct ib_event {
	struct ib_device *device;
	union {
		struct ib_cq *cq;
		struct ib_qp *qp;
		__u32 port_num;
	} element;
	enum ib_event_type event;
};

struct ib_ucontext {
	struct ib_device *device;
};

struct ib_uverbs_file {
	struct ib_ucontext *ucontext;
};

struct uverbs_attr_bundle {
	struct ib_uverbs_file *ufile;
};

struct __kernel_sockaddr_storage {
	unsigned short ss_family;
};

struct rdma_addr {
	struct __kernel_sockaddr_storage src_addr, dst_addr;
};

struct rdma_route {
	struct rdma_addr addr;
};

struct rdma_cm_id {
	struct ib_device *device;
	struct rdma_route route;
	__u32 port_num;
};

struct rdma_id_private {
	struct rdma_cm_id id;
	__u32 qp_num;
	struct rdma_restrack_entry res;
};

struct rdma_cm_event {
	enum rdma_cm_event_type event;
	int status;
};

#pragma clang attribute pop
