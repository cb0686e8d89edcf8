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

/* What `list` shows of a device. Strings are empty and numbers negative where there is none. */
struct rt_card {
	char driver[RT_NAME_MAX], firmware[128], pci[RT_NAME_MAX];
	int64_t numa_node;
	int64_t pcie_mts, pcie_mts_max, pcie_width, pcie_width_max;
};

/* `sysfs` may be NULL for /sys. */
int rt_host_open(struct rt_host *host, const char *sysfs, const char *name);
void rt_host_close(struct rt_host *host);
/* Asks the kernel for its devices again. Failure only leaves netlink unused. */
void rt_host_refresh(struct rt_host *host);
/* The kernel's index of the device with this name and GUID (or NULL) in sysfs; or -1. */
int64_t rt_host_index(const struct rt_host *host, const char *device, const char *guid);
void rt_host_card(struct rt_host *host, const char *device, int64_t index, struct rt_card *card);
