/* Carries out a plan's jobs: by files, the counter probe, netlink or ethtool. */
#pragma once

#include "libcore/source/ethtool.h"
#include "libcore/source/mad_probe.h"
#include "libcore/sample/plan.h"
#include "libcore/source/rxe_probe.h"

/* One port's handles, for one thread. Those that are missing are opened at first use. */
struct rt_sources {
	const struct rt_inventory *inventory;
	int device, netdev; /* folders, which follow a rename */
	bool keep_open; /* a plain tree's files are replaced, so they are opened for each read */
	unsigned extra_retries;
	const volatile struct mad_slot *slot;
	const struct rt_rxe_probe *rxe;
	struct rt_netlink *netlink;
	struct rt_ethtool *ethtool;
	_Atomic int no_netlink;	  /* why hw_counters come from sysfs, or 0 */
	_Atomic uint32_t faults;  /* advances when an input first fails */
	_Atomic uint32_t removed; /* the device has answered that it is gone */
};

/* A folder that cannot be opened gives its error to every read in it. */
void rt_sources_open(struct rt_sources *sources, const struct rt_plan *plan,
		     const struct rt_root *root, bool streaming);
void rt_sources_close(struct rt_sources *sources);
/* Sets each input's `ok` and `value`, and the job's `stamp` and `uncertainty_ns`. May sleep for
 * long. */
void rt_group_read(struct rt_read_group *group, struct rt_sources *sources);
/* How far apart the reads of a job that has just gone through the kernel's cache must be, or 0. */
uint64_t rt_group_cache_ns(const struct rt_read_group *group, const struct rt_sources *sources);
