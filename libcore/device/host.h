/* The machine whose devices are read: its sysfs, its name, and the kernel's view by netlink. */
#pragma once

#include "libcore/device/netlink.h"
#include "libcore/device/scan.h"

struct rt_host {
	struct rt_root root;
	char name[RT_HOST_MAX], boot_id[40];
	struct rt_netlink *netlink; /* NULL on a plain tree, or before any device is seen */
	struct rt_netlink_device *devices;
	size_t n_devices;
};

/* `sysfs` may be NULL for /sys. */
int rt_host_open(struct rt_host *host, const char *sysfs, const char *name);
void rt_host_close(struct rt_host *host);
/* Asks the kernel for its devices again. Failure only leaves netlink unused. */
void rt_host_refresh(struct rt_host *host);
/* The kernel's index of the device with this name and GUID (or NULL) in sysfs; or -1. */
int64_t rt_host_index(const struct rt_host *host, const char *device, const char *guid);
/* The name of the RDMA driver, or else of the PCI one. `dir` is the device's folder. */
void rt_host_driver(const struct rt_host *host, int dir, int64_t index, char driver[RT_NAME_MAX]);
