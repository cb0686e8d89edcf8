#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/device/pci.h"
#include "libcore/device/scan.h"

#define LOWER "lower_"
#define MAX_DEPTH 8 /* the kernel's limit for stacked netdevs */
#define MAX_FUNCTIONS 8

/* One RDMA device, while its ports' links are worked out. */
struct search {
	int dir, net;		    /* its folder, and class/net */
	char bus_name[RT_NAME_MAX]; /* of its PCI function; empty for a software device */
	bool has_netdevs;	    /* the function has netdevs, in this namespace or another */
};

static bool exists(int dir, const char *folder, const char *name)
{
	char path[2 * RT_NAME_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return faccessat(dir, path, F_OK, 0) == 0;
}

/*
 * A port's GID names its netdev even if that is in another namespace, where the name may be that
 * of a stranger here. Another function's netdev is ours only if a bond has made the two one device.
 */
static bool is_our_cable(const struct search *search, const char *netdev)
{
	char path[RT_NAME_MAX + 16], function[RT_NAME_MAX];

	if (!search->has_netdevs || exists(search->dir, "device/net", netdev))
		return true;
	snprintf(path, sizeof(path), "%s/device", netdev);
	return rt_read_link_name(search->net, path, function, sizeof(function)) == 0 &&
	       rt_pci_same_card(function, search->bus_name) &&
	       !exists(search->net, path, "infiniband") && !exists(search->net, path, "physfn");
}

static void add_leg(const struct search *search, const char *netdev, struct rt_links *links)
{
	if (links->n_legs < RT_MAX_LEGS && is_our_cable(search, netdev))
		rt_copy(links->legs[links->n_legs++], IF_NAMESIZE, netdev);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void find_legs(const struct search *search, const char *netdev, struct rt_links *links,
		      int depth)
{
	char path[RT_NAME_MAX + 16], slaves[RT_MAX_LEGS * IF_NAMESIZE], *rest = slaves, *slave;
	struct rt_names entries;
	bool stacked = false;

	rt_dir_list(&entries, search->net, netdev);
	for (size_t i = 0; depth < MAX_DEPTH && i < entries.count; i++) {
		if (strncmp(entries.names[i], LOWER, strlen(LOWER)) != 0)
			continue;
		find_legs(search, entries.names[i] + strlen(LOWER), links, depth + 1);
		stacked = true;
	}
	/* A copy of sysfs often lacks the links, and then only the bond's own list is left. */
	snprintf(path, sizeof(path), "%s/bonding/slaves", netdev);
	if (!stacked && rt_read_text(search->net, path, slaves, sizeof(slaves)) == 0)
		while ((slave = strsep(&rest, " ")) && *slave)
			add_leg(search, slave, links);
	else if (!stacked && entries.count)
		add_leg(search, netdev, links);
	free(entries.names);
}

/* The oldest netdev of the function that has this dev_port. Younger ones are its children. */
static void find_bus_netdev(int dir, const char *function, uint64_t dev_port, char *netdev)
{
	int net = rt_dir_open(dir, "%s/net", function);
	uint64_t oldest = UINT64_MAX;
	struct rt_names list;

	if (net < 0)
		return;
	rt_dir_list(&list, net, ".");
	for (size_t i = 0; i < list.count; i++) {
		char path[RT_NAME_MAX + 16];
		uint64_t own_port, ifindex = 0;

		snprintf(path, sizeof(path), "%s/dev_port", list.names[i]);
		if (rt_read_number(net, path, &own_port) || own_port != dev_port)
			continue;
		snprintf(path, sizeof(path), "%s/ifindex", list.names[i]);
		if (list.count > 1)
			rt_read_number(net, path, &ifindex);
		if (ifindex < oldest)
			rt_copy(netdev, IF_NAMESIZE, list.names[i]);
		oldest = MIN(oldest, ifindex);
	}
	free(list.names);
	rt_close(&net);
}

/* A bond that is down has no GID, and is found from its leg. */
static void take_bond_above(const struct search *search, struct rt_port_addr *addr)
{
	char path[RT_NAME_MAX + 16], master[IF_NAMESIZE];
	struct rt_links links = addr->links;

	snprintf(path, sizeof(path), "%s/master", addr->netdev);
	if (rt_read_link_name(search->net, path, master, sizeof(master)) ||
	    !exists(search->net, master, "bonding") || !search->has_netdevs)
		return;
	links.n_legs = 0;
	find_legs(search, master, &links, 0);
	if (links.n_legs > 1) {
		addr->links = links;
		RT_COPY(addr->netdev, master);
	}
}

static void find_cables(const struct search *search, struct rt_port_addr *addr)
{
	if (!addr->netdev[0])
		return;
	find_legs(search, addr->netdev, &addr->links, 0);
	if (addr->links.n_legs == 1)
		take_bond_above(search, addr);
	if (!addr->links.n_legs && search->has_netdevs && search->net >= 0)
		addr->netdev[0] = '\0';
}

static void link_plain_port(const struct search *search, struct rt_port_addr *addr)
{
	char path[64];

	snprintf(path, sizeof(path), "ports/%u/gid_attrs/ndevs/0", addr->number);
	/* IPoIB and iWARP show their netdevs only on the bus device, where dev_port counts from 0.
	 */
	if (rt_read_text(search->dir, path, addr->netdev, sizeof(addr->netdev)) &&
	    rt_read_text(search->dir, "parent", addr->netdev, sizeof(addr->netdev)))
		find_bus_netdev(search->dir, "device", addr->number - 1, addr->netdev);
	find_cables(search, addr);
}

/* The paths of our function, and of those of the card that have given up their devices to it. */
static size_t find_functions(const struct search *search, char (*paths)[RT_NAME_MAX + 16])
{
	size_t count = 1;

	RT_COPY(paths[0], "device");
	for (char number = '1'; number < '0' + MAX_FUNCTIONS && search->bus_name[0]; number++) {
		char *path = paths[count];

		snprintf(path, sizeof(*paths), "device/../%.*s%c",
			 (int)strlen(search->bus_name) - 1, search->bus_name, number);
		count += exists(search->dir, path, "net") &&
			 !exists(search->dir, path, "infiniband") &&
			 !exists(search->dir, path, "physfn");
	}
	return count;
}

/*
 * In switchdev mode mlx5 has a port for each port of a function's switch, of which the last is the
 * uplink. One device may hold several functions' ports in a row: with an uplink each, as for the
 * planes of a ConnectX-8, or in a bond with only the first function's.
 */
static void link_switchdev_ports(const struct search *search, struct rt_port_addr *ports,
				 size_t count)
{
	char paths[MAX_FUNCTIONS][RT_NAME_MAX + 16];
	size_t functions = find_functions(search, paths), each;
	uint64_t vfs = 0;
	bool bonded;

	rt_read_number(search->dir, "device/sriov_totalvfs", &vfs);
	if (count < functions * (vfs + 1) + 1)
		functions = 1;
	bonded = count % functions;
	each = (count + functions - 1) / functions;
	for (size_t i = 0; i < count; i++) {
		struct rt_links *links = &ports[i].links;

		links->uplink = i % each == each - 1 && (!bonded || i < each);
		links->has_traffic = links->has_device_counters = i == each - 1;
		links->type = links->uplink ? RT_TYPE_PHYSICAL : RT_TYPE_REPRESENTOR;
		if (links->uplink)
			find_bus_netdev(search->dir, paths[i / each], 0, ports[i].netdev);
		find_cables(search, &ports[i]);
	}
}

/* mlx5's sub-device for managing the planes of a link is the only kind without a verbs device. */
static bool is_sub_device(int dir, const char *name)
{
	struct rt_names verbs;
	bool named = false;
	size_t count;

	rt_dir_list(&verbs, dir, "device/infiniband_verbs");
	count = verbs.count;
	for (size_t i = 0; i < count; i++) {
		char path[RT_NAME_MAX + 32], owner[RT_NAME_MAX];

		snprintf(path, sizeof(path), "device/infiniband_verbs/%s/ibdev", verbs.names[i]);
		named |= rt_read_text(dir, path, owner, sizeof(owner)) || rt_same(owner, name);
	}
	free(verbs.names);
	return count && !named;
}

static enum rt_port_type type_of_device(const struct search *search, const char *name)
{
	if (!search->bus_name[0])
		return exists(search->dir, ".", "parent") ? RT_TYPE_SOFTWARE : RT_TYPE_PHYSICAL;
	if (rt_pci_is_virtual(search->dir))
		return RT_TYPE_VIRTUAL;
	if (is_sub_device(search->dir, name) ||
	    rt_pci_manages_switch(search->dir, search->bus_name))
		return RT_TYPE_MANAGEMENT;
	return RT_TYPE_PHYSICAL;
}

void rt_find_links(const struct rt_root *root, int dir, struct rt_port_addr *ports, size_t count)
{
	struct search search = { dir, rt_dir_open(root->fd, "class/net"),
				 .has_netdevs = exists(dir, "device", "net") };
	struct rt_links links = { .has_traffic = true };

	rt_read_link_name(dir, "device", search.bus_name, sizeof(search.bus_name));
	RT_COPY(links.function, search.bus_name);
	links.type = type_of_device(&search, ports->device.name);
	links.shares_cable = links.type == RT_TYPE_VIRTUAL &&
			     (exists(dir, "device", "physfn") || exists(dir, "device", "sfnum"));
	for (size_t i = 0; i < count; i++) {
		ports[i].links = links;
		ports[i].links.has_device_counters = !i;
	}
	/* In switchdev mode mlx5 moves its own counters to the device. */
	if (count > 1 && exists(dir, "hw_counters", "rx_write_requests"))
		link_switchdev_ports(&search, ports, count);
	else if (links.type != RT_TYPE_MANAGEMENT)
		for (size_t i = 0; i < count; i++)
			link_plain_port(&search, &ports[i]);
	rt_close(&search.net);
}
