/* Which native counters a port has, and where each is read. */
#pragma once

#include "libcore/counter/catalogue.h"
#include "libcore/device/host.h"

struct rt_driver_counter {
	char name[RT_NAME_MAX];
	char file[RT_NAME_MAX]; /* its name at the source */
	enum rt_source source;
	bool in_sysfs;
};

struct rt_inventory {
	struct rt_port_addr addr;
	char guid[20], link_layer[16];
	char card[RT_NAME_MAX]; /* the same for all functions of one adapter */
	int64_t dev_index;	/* -1 where netlink cannot be used */
	unsigned ifindex;	/* of a netdev that ethtool may be asked about, or 0 */
	struct rt_driver_counter *natives;
	size_t n_natives;
	int error;	      /* why some counters are not in `natives`; or 0 */
	const char *unlisted; /* the folder that it is about, or NULL */
	bool has_folders;     /* false in a network namespace that the device is only shared with */
	bool representor;     /* of a switchdev device, whose traffic its first port reports */
	bool flits;	      /* counters/ has no bytes, though it seems to */
	bool stale_pma;	      /* counters/ moves once a second, and wraps */
};

/*
 * Asks the device nothing, so a stuck one cannot hold it up. What cannot be listed is left out and
 * sets `error`. The call itself fails only past RT_MAX_COUNTERS, or without memory.
 */
int rt_inventory_take(struct rt_inventory *inventory, struct rt_host *host,
		      const struct rt_port_addr *addr);
/* Whether there may be names that only the device can give. */
bool rt_inventory_incomplete(const struct rt_inventory *inventory, bool with_optional_counters);
/* Adds those names. It may wait for as long as the device is stuck. */
void rt_inventory_complete(struct rt_inventory *inventory);
int rt_inventory_copy(struct rt_inventory *copy, const struct rt_inventory *inventory);
void rt_inventory_free(struct rt_inventory *inventory);

const struct rt_driver_counter *rt_inventory_find(const struct rt_inventory *inventory,
						  const char *name);
/* NULL for a port that reports no traffic. */
const struct rt_mapping *rt_inventory_mapping(const struct rt_inventory *inventory);
/* Changes when the list of names does, or the netdev is another. */
uint64_t rt_inventory_digest(const struct rt_inventory *inventory);
