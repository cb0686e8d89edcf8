/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The members of RDMA types that the trace probes read. CO-RE cannot find them: libbpf prefers the
 * types in vmlinux, which are not those of a stack that was built out of tree, as OFED is.
 */
#pragma once

#include <linux/types.h>

/* X(name, the module whose BTF is asked, structure, path, the most bytes that it may have) */
#define TRACE_MEMBERS(X)                                                      \
	X(DEVICE_NAME, CORE, ib_device, "name", 64)                           \
	X(DEVICE_INDEX, CORE, ib_device, "index", 4)                          \
	X(DEVICE_DRIVER, CORE, ib_device, "ops.driver_id", 4)                 \
	X(PD_DEVICE, CORE, ib_pd, "device", 8)                                \
	X(QP_DEVICE, CORE, ib_qp, "device", 8)                                \
	X(QP_NUMBER, CORE, ib_qp, "qp_num", 4)                                \
	X(QP_PORT, CORE, ib_qp, "port", 4)                                    \
	X(QP_TYPE, CORE, ib_qp, "qp_type", 4)                                 \
	X(QP_ID, CORE, ib_qp, "res.id", 4)                                    \
	X(QP_TASK, CORE, ib_qp, "res.task", 8)                                \
	X(QP_MODULE, CORE, ib_qp, "res.kern_name", 8)                         \
	X(CQ_TASK, CORE, ib_cq, "res.task", 8)                                \
	X(MR_DEVICE, CORE, ib_mr, "device", 8)                                \
	X(MR_LENGTH, CORE, ib_mr, "length", 8)                                \
	X(MR_MODULE, CORE, ib_mr, "res.kern_name", 8)                         \
	X(INIT_TYPE, CORE, ib_qp_init_attr, "qp_type", 4)                     \
	X(ATTR_STATE, CORE, ib_qp_attr, "qp_state", 4)                        \
	X(ATTR_PEER_QPN, CORE, ib_qp_attr, "dest_qp_num", 4)                  \
	X(ATTR_PORT, CORE, ib_qp_attr, "port_num", 4)                         \
	X(ATTR_AH_FLAGS, CORE, ib_qp_attr, "ah_attr.ah_flags", 4)             \
	X(ATTR_AH_TYPE, CORE, ib_qp_attr, "ah_attr.type", 4)                  \
	X(ATTR_PEER_GID, CORE, ib_qp_attr, "ah_attr.grh.dgid", 16)            \
	X(ATTR_PEER_LID, CORE, ib_qp_attr, "ah_attr.ib.dlid", 4)              \
	X(EVENT_DEVICE, CORE, ib_event, "device", 8)                          \
	X(EVENT_TYPE, CORE, ib_event, "event", 4)                             \
	X(EVENT_PORT, CORE, ib_event, "element.port_num", 4)                  \
	X(EVENT_QP, CORE, ib_event, "element.qp", 8)                          \
	X(EVENT_CQ, CORE, ib_event, "element.cq", 8)                          \
	X(CONTEXT_DEVICE, CORE, ib_ucontext, "device", 8)                     \
	X(BUNDLE_FILE, UVERBS, uverbs_attr_bundle, "ufile", 8)                \
	X(FILE_CONTEXT, UVERBS, ib_uverbs_file, "ucontext", 8)                \
	X(ID_DEVICE, CM, rdma_id_private, "id.device", 8)                     \
	X(ID_PORT, CM, rdma_id_private, "id.port_num", 4)                     \
	X(ID_SOURCE, CM, rdma_id_private, "id.route.addr.src_addr", 128)      \
	X(ID_DESTINATION, CM, rdma_id_private, "id.route.addr.dst_addr", 128) \
	X(ID_QPN, CM, rdma_id_private, "qp_num", 4)                           \
	X(ID_TASK, CM, rdma_id_private, "res.task", 8)                        \
	X(ID_MODULE, CM, rdma_id_private, "res.kern_name", 8)                 \
	X(CM_EVENT_TYPE, CM, rdma_cm_event, "event", 4)                       \
	X(CM_EVENT_STATUS, CM, rdma_cm_event, "status", 4)

#define TRACE_MEMBER_NAME(name, ...) MEMBER_##name,

enum trace_member {
	TRACE_MEMBERS(TRACE_MEMBER_NAME) TRACE_N_MEMBERS
};

struct trace_place {
	__u32 offset, size;
};

/* What the probes read of a device and a queue pair for which the tracer has asked by netlink. */
struct trace_witness {
	__u64 device, qp_device; /* addresses */
	__u32 index, qp_seen, qp_id, qpn, port, qp_type;
	char name[64];
};
