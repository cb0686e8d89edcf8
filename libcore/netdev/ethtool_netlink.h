/* What the sources that use ethtool's netlink share: one function both finds and reads a leg's
 * values. */
#pragma once

#include <linux/ethtool_netlink.h>

#include "libcore/source/source.h"

struct rt_leg_call {
	struct rt_netlink *netlink;
	const struct rt_inventory *inventory;
	size_t leg;
	/* Either the values go to `group`, or their names go to `found`. */
	struct rt_read_group *group;
	struct rt_inventory *found;
	const struct rt_source *source;
	int error;
};

/* An error that is no shortage says only that the leg has no such values at present. */
typedef int rt_leg_fetch_fn(struct rt_leg_call *call);

int rt_legs_query(struct rt_inventory *inventory, const struct rt_source *source,
		  rt_leg_fetch_fn *fetch);
int rt_legs_read(struct rt_source_handle *handle, struct rt_read_group *group,
		 rt_leg_fetch_fn *fetch);
void rt_legs_close(struct rt_source_handle *handle);

/* Starts a request about the leg, to be sent by rt_netlink_run(). */
struct nlmsghdr *rt_leg_begin(const struct rt_leg_call *call, uint8_t command, uint32_t flags);
void rt_leg_give(struct rt_leg_call *call, const char *name, uint64_t raw);
/* Adds a counter that the leg may turn out not to have. */
int rt_leg_add(struct rt_inventory *inventory, const struct rt_source *source, size_t leg,
	       const char *name);

/* In fec.c, for its test: takes the reply to ETHTOOL_MSG_FEC_GET. */
int rt_fec_take(const struct nlmsghdr *reply, void *call);
