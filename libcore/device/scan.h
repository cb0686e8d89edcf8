/* Finding devices and ports, and choosing among them. Nothing here waits for a device. */
#pragma once

#include <sys/types.h>

#include "libcore/device/links.h"

/* The inode stays the same across a rename, and is new when a device of the same name returns. */
struct rt_device {
	char name[RT_NAME_MAX];
	ino_t inode;
};

struct rt_port_addr {
	struct rt_device device;
	uint32_t number;
	bool first;		  /* of its device's ports */
	bool named;		  /* the sampler's selection has it by name */
	char netdev[IF_NAMESIZE]; /* empty if it has none in this namespace */
	struct rt_links links;
	int error; /* why the device's ports could not be listed; this address then stands for them
		    */
};

struct rt_port_addrs {
	struct rt_port_addr *addrs;
	size_t count;
};

/* Comma lists of DEV, DEV/PORT, DEV:PORT, globs of those, and netdevs. Either may be NULL. */
struct rt_selection {
	const char *ports, *exclude;
	bool exact; /* `ports` has only plain names of devices */
};

static inline bool rt_same_addr(const struct rt_port_addr *a, const struct rt_port_addr *b)
{
	return a->device.inode == b->device.inode && a->number == b->number;
}

int rt_scan_devices(const struct rt_root *root, struct rt_device **devices, size_t *count);
/*
 * Appends one device's ports, or every device's. A device that cannot be read is no error here, but
 * gets a port 1 with `error` set. -E2BIG beyond RT_MAX_PORTS.
 */
int rt_scan_ports(const struct rt_root *root, const struct rt_device *device,
		  struct rt_port_addrs *all);
int rt_scan(const struct rt_root *root, struct rt_port_addrs *all);

bool rt_selects(const struct rt_selection *selection, const struct rt_port_addr *addr);
/* Whether the selection has the port by name, and not just by a glob or by default. */
bool rt_selection_names(const struct rt_selection *selection, const struct rt_port_addr *addr);
/* The address of a stored port, so that a selection can be applied to it. */
struct rt_port_addr rt_port_addr_of(const struct rt_port *port);
bool rt_excludes(const struct rt_selection *selection, const struct rt_port_addr *addr);
/* Finds a name in selection->ports that matches none of `all`. */
bool rt_selection_stray(const struct rt_selection *selection, const struct rt_port_addrs *all,
			char *name, size_t size);
