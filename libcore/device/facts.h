/* What a port is and how it is set up, as far as the kernel knows without asking the card. */
#pragma once

#include "libcore/device/scan.h"

/* Each is a field of `list`, and a counter of class info in a snapshot. */
#define RT_FACT_NAMES                                                                               \
	"type,link_layer,driver,firmware,board_id,hca_type,pci,parent_pci,vfs_elsewhere,numa_node," \
	"pcie_gts,pcie_width,pcie_gts_max,pcie_width_max,links,links_down,netdev_state,netdev_mtu," \
	"mtu,gids"

/* Takes a fact that the port has. `text` is NULL if it is a number. */
typedef void rt_fact_fn(void *context, const char *name, const char *text, double number);

struct rt_fact_request {
	const struct rt_root *root;
	int device; /* its folder */
	const struct rt_port_addr *addr;
	const char *link_layer, *driver;
	rt_fact_fn *take;
	void *context;
};

void rt_facts_read(const struct rt_fact_request *request);
/* False only if the netdev is known to be down, or to have no carrier. */
bool rt_netdev_is_up(const struct rt_root *root, const char *netdev);
/* One of a netdev's files, as rt_read_text() reads it. */
int rt_netdev_read(const struct rt_root *root, const char *netdev, const char *file, char *text,
		   size_t size);
