/* The PCI function behind an RDMA device. Each `dir` is the RDMA device's folder in sysfs. */
#pragma once

#include "libcore/device/sysfs.h"

/* Each is negative where there is none. Speeds are in MT/s. */
struct rt_pcie_link {
	int64_t mts, width, mts_max, width_max;
};

/* Whether two addresses are of functions of one card. */
bool rt_pci_same_card(const char *a, const char *b);
bool rt_pci_is_virtual(int dir);
/* Whether it is one of the four functions that manage an NVSwitch tray. Only root can tell. */
bool rt_pci_manages_switch(int dir, const char *address);
/* The narrowest hop on the way to the root, beside what the card itself could have. */
struct rt_pcie_link rt_pcie_link(int dir);
/* Closes a function's or a bridge's folder, and opens that of the bridge above it; or -errno. */
int rt_pci_go_up(int function);
/* Whether the function's driver has an RDMA device, and that is in another network namespace. */
bool rt_pci_device_is_elsewhere(int dir, const char *function);
