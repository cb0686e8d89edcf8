/* RDMA netlink, and generic netlink: one request at a time, through libmnl. */
#pragma once

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "libcore/counter/port.h"

struct rt_netlink;

struct rt_netlink_device {
	char name[RT_NAME_MAX];
	uint64_t guid;
	uint32_t index;
};

/* The attributes of one level of a message, by type. */
struct rt_attrs {
	const struct nlattr *of[RDMA_NLDEV_ATTR_MAX];
};

/* libmnl's own macros narrow a pointer difference. */
#define rt_attr_for_each(attr, start, length)                                                   \
	for ((attr) = (start);                                                                  \
	     mnl_attr_ok(attr, (int)((const char *)(start) + (length) - (const char *)(attr))); \
	     (attr) = mnl_attr_next(attr))
#define rt_attr_for_each_in(attr, nest) \
	rt_attr_for_each(attr, mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest))

/* Returns 0 to go on, or -errno to end the request. */
typedef int rt_netlink_fn(const struct nlmsghdr *reply, void *context);

int rt_netlink_open(struct rt_netlink **netlink);
void rt_netlink_close(struct rt_netlink *netlink);
/* Starts a request, to which the caller adds attributes. `flags` is NLM_F_DUMP or 0. */
struct nlmsghdr *rt_netlink_begin(struct rt_netlink *netlink, int command, uint16_t flags);
int rt_netlink_run(struct rt_netlink *netlink, rt_netlink_fn *fn, void *context);

/* The same for a family of generic netlink, such as "ethtool". */
int rt_netlink_open_generic(struct rt_netlink **netlink, const char *family);
struct nlmsghdr *rt_netlink_begin_generic(struct rt_netlink *netlink, uint8_t command);
/* The first attribute of that type at the top of a generic reply, or NULL. */
const struct nlattr *rt_generic_attr(const struct nlmsghdr *reply, uint16_t type);

void rt_attrs_of_message(struct rt_attrs *attrs, const struct nlmsghdr *message);
void rt_attrs_of_nest(struct rt_attrs *attrs, const struct nlattr *nest);
/* An integer of any width, or `otherwise` if it is absent or malformed. */
int64_t rt_attr_int(const struct nlattr *attr, int64_t otherwise);
const char *rt_attr_text(const struct nlattr *attr);

int rt_netlink_devices(struct rt_netlink *netlink, struct rt_netlink_device **devices,
		       size_t *count);
/* The RDMA driver's name, or NULL if the device has no verbs interface to tell it. */
const char *rt_netlink_driver(struct rt_netlink *netlink, uint32_t index);

/* `value` is NULL when only names were asked for. */
typedef int rt_stat_fn(void *context, const char *name, const struct nlattr *value);
/*
 * Goes through a port's hw_counters. RDMA_NLDEV_CMD_STAT_GET makes one call to the driver, past the
 * cache. RDMA_NLDEV_CMD_STAT_GET_STATUS gives only names, and needs Linux 5.16. Returns -EMSGSIZE
 * if the counters do not fit in a reply.
 */
int rt_netlink_stats(struct rt_netlink *netlink, int command, uint32_t index, uint32_t port,
		     rt_stat_fn *fn, void *context);
