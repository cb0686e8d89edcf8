/*
 * Asks a device which counters it has beyond those in sysfs. A stuck device can hold that question
 * for a minute, so a thread of its own asks it, and the answer may be picked up later.
 */
#pragma once

#include "libcore/source/inventory.h"
#include "libcore/util/thread.h"

/* The queries that were not answered in time. A zeroed list is empty. */
struct rt_name_queries {
	struct rt_name_query *first;
};

/* Asks, unless the same question is still open. `device` is the device's folder. */
void rt_name_query_start(struct rt_name_queries *queries, struct rt_inventory *inventory,
			 int device);
/* Completes `inventory`, or else sets its `error`: -ETIMEDOUT if the answer is still to come. */
void rt_name_query_finish(struct rt_name_queries *queries, struct rt_inventory *inventory,
			  uint64_t deadline);
/* Whether a query about this port, or about any if `addr` is NULL, is still waiting for its device.
 */
bool rt_name_query_pending(const struct rt_name_queries *queries, const struct rt_port_addr *addr);
/* Waits for the queries until `deadline`, and frees them. -EBUSY if any is still waiting. */
int rt_name_queries_close(struct rt_name_queries *queries, uint64_t deadline);
