/* Lists a device's queue pairs, completion queues and memory regions by RDMA netlink. */
#pragma once

#include "libcore/device/netlink.h"
#include "libcore/util/map.h"
#include "libcore/verbs/names.h"

enum rt_resource_kind {
	RT_CONTEXT,
	RT_PD,
	RT_CM_ID,
	RT_CQ,
	RT_MR,
	RT_QP,
	RT_RESOURCE_KINDS
};

/* Numbers are -1 where the kernel gives none. */
struct rt_resource {
	enum rt_resource_kind kind;
	int64_t id, port, context, pd;
	int64_t tid;	 /* the creating thread, or else that of the PD or context */
	char kernel[32]; /* the module that owns it, or empty */
	int64_t bytes, type, state, peer_qpn;
	int64_t users;	  /* of a PD: its QPs, MRs, address handles and the like, listed or not */
	char subtype[16]; /* the driver's name for a QP of a type of its own, or empty */
	char peer[RT_ADDRESS_MAX]; /* the peer's address, if the QP has a CM id */
};

struct rt_resources {
	struct rt_resource *all;
	size_t count;
	struct rt_map index;
	int qp_error; /* why the list of QPs broke off; the other kinds are whole */
};

/*
 * The kernel queries the card for each queue pair, so this can block for a long time. With a `pid`
 * other than 0, the queue pairs are left out if that process does not use the device.
 */
int rt_resources_read(struct rt_resources *resources, uint32_t dev_index, int64_t pid);
void rt_resources_free(struct rt_resources *resources);
