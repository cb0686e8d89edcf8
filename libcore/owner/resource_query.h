/* Finds the processes that use the selected ports, and sums their resources. */
#pragma once

#include "libcore/device/host.h"
#include "libcore/owner/resources.h"
#include "libcore/util/thread.h"

/* A string is empty if it is unknown. */
struct rt_owner {
	int64_t pid; /* -1 for the kernel, and for a process that cannot be seen from here */
	bool kernel;
	char comm[40], user[40], job[48];
};

/* One owner's usage of one port. CQs and MRs have no port, and are counted at only one. */
struct rt_process_usage {
	const struct rt_owner *owner;
	const char *device;
	int64_t port; /* -1 if the device has several ports, and no resource names one */
	uint64_t qps, cqs, mrs, mr_bytes;
	bool more_qps;		      /* there may be queue pairs that the kernel does not list */
	uint64_t pd_users;	      /* what its PDs say they hold */
	const struct rt_resource *qp; /* set only in rt_resource_query.qps */
};

/* mlx5 never lists a DC target. So if the PDs hold more than MRs, a count of 0 may be wrong. */
static inline bool rt_usage_hides_qps(const struct rt_process_usage *usage)
{
	return !usage->qps && usage->pd_users > usage->mrs;
}

struct rt_device_query {
	struct rt_thread thread;
	uint32_t dev_index;
	int64_t pid;
	const struct rt_port_addr *addrs;
	size_t n_addrs;
	struct rt_resources resources;
	bool started;
	int thread_result; /* valid once the thread is joined */
	int error;	   /* -ETIMEDOUT until the device has answered */
};

struct rt_resource_query {
	struct rt_device_query *devices;
	struct rt_process_usage *usages, *qps; /* sorted by device, port and pid */
	size_t n_devices, n_usages, n_qps;

	struct rt_port_addrs addrs;
	struct rt_selection selection;
	struct rt_owner **owners;
	size_t n_owners;
	struct rt_map owner_index, usage_index;
};

/* Reads each device on a thread of its own. Call rt_resource_query_free() even on failure. */
int rt_resource_query_begin(struct rt_resource_query *query, struct rt_host *host,
			    const struct rt_selection *selection);
/* Likewise, but only the usages of `pid` are sure to be whole, which spares the cards. 0 is all. */
int rt_resource_query_begin_for(struct rt_resource_query *query, struct rt_host *host,
				const struct rt_selection *selection, int64_t pid);
bool rt_resource_query_ready(const struct rt_resource_query *query);
/* Sums up the devices that have answered by `deadline`. */
int rt_resource_query_end(struct rt_resource_query *query, uint64_t deadline);
/* Returns -EBUSY if a thread is still blocked in a device. The query must then stay allocated. */
int rt_resource_query_free(struct rt_resource_query *query);

/* Fills in `owner` from /proc. Returns false if the thread does not exist or is hidden. */
bool rt_owner_of_thread(struct rt_owner *owner, int64_t tid);
/* Finds a Slurm job's id or a Kubernetes pod's uid in the text of /proc/PID/cgroup. */
void rt_job_of_cgroups(const char *cgroups, char *job, size_t size);
