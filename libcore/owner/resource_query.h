/* Who is using the selected ports. */
#pragma once

#include "libcore/device/host.h"
#include "libcore/owner/resources.h"
#include "libcore/util/thread.h"

/* Texts are empty where they cannot be had. */
struct rt_owner {
	int64_t pid; /* -1 for the kernel, and for a process that cannot be seen from here */
	bool kernel;
	char comm[40], user[40], job[48];
};

/* One owner's use of one port. Queues and memory belong to the device, and count at one port. */
struct rt_process_usage {
	const struct rt_owner *owner;
	const char *device;
	int64_t port; /* -1 if the device has several, and nothing tells which */
	uint64_t qps, cqs, mrs, mr_bytes;
	const struct rt_resource *qp; /* in the list of queue pairs */
};

struct rt_device_query {
	struct rt_thread thread;
	uint32_t dev_index;
	const struct rt_port_addr *addrs;
	size_t n_addrs;
	struct rt_resources resources;
	bool started;
	int thread_result; /* the thread's */
	int error;	   /* -ETIMEDOUT until it has answered */
};

struct rt_resource_query {
	struct rt_device_query *devices;
	struct rt_process_usage *usages, *qps; /* by device, port and pid */
	size_t n_devices, n_usages, n_qps;

	struct rt_port_addrs addrs;
	struct rt_selection selection;
	struct rt_owner **owners;
	size_t n_owners;
	struct rt_map owner_index, usage_index;
};

/* Asks each device on a thread of its own. rt_resource_query_free() is due in any case. */
int rt_resource_query_begin(struct rt_resource_query *query, struct rt_host *host,
			    const struct rt_selection *selection);
bool rt_resource_query_ready(const struct rt_resource_query *query);
/* Sums up the devices that have answered by `deadline`. */
int rt_resource_query_end(struct rt_resource_query *query, uint64_t deadline);
/* -EBUSY if a device still holds a thread, whose memory then stays. */
int rt_resource_query_free(struct rt_resource_query *query);

/* From /proc. False if there is no such thread, or it is hidden. */
bool rt_owner_of_thread(struct rt_owner *owner, int64_t tid);
/* A Slurm job's number or a pod's uid, from the text of /proc/PID/cgroup. */
void rt_job_of_cgroups(const char *cgroups, char *job, size_t size);
