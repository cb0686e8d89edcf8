/* The state of a port's link, and how often its netdev has lost the carrier. */
#include <unistd.h>

#include "libcore/source/source.h"

static int discover_link(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	static const struct rt_counter_file files[RT_ROLES] = {
		[RT_LINK_STATE] = { "state", rt_parse_state },
		/* A port without a cable refuses `rate`, and we must see at once when that ends. */
		[RT_LINK_RATE] = { "rate", rt_parse_milli, .harmless_error = -EINVAL },
		[RT_LINK_PHYS_STATE] = { "phys_state", rt_parse_state },
		[RT_LINK_LID] = { "lid", rt_parse_number },
	};
	int err = 0;

	for (int role = 0; !err && role < RT_ROLES; role++)
		if (files[role].name && rt_names_have(&at->port_entries, files[role].name))
			err = rt_inventory_add(inventory, &rt_source_link, rt_role_name(role),
					       &files[role]);
	return err;
}

const struct rt_source rt_source_link = {
	.name = "link",
	.label = "link state",
	.in_port = true,
	.discover = discover_link,
};

static int discover_netdev(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	const char *netdev = inventory->addr.netdev, *flaps = rt_role_name(RT_CARRIER_DOWNS);
	uint64_t ifindex;
	int dir, err = 0;

	if (!netdev[0] || strcmp(inventory->link_layer, "Ethernet") != 0)
		return 0;
	dir = rt_dir_open(at->host->root.fd, "class/net/%s", netdev);
	if (dir < 0) {
		rt_inventory_unlisted(inventory, dir == -ENOENT ? 0 : dir, "netdev's folder");
		return 0;
	}
	if (faccessat(dir, flaps, F_OK, 0) == 0)
		err = rt_inventory_add(inventory, &rt_source_netdev, flaps,
				       &(struct rt_counter_file){ .parse = rt_parse_number });
	/* A virtual function's ethtool would only repeat its physical function's pause frames. */
	if (at->physical && inventory->dev_index >= 0 && !at->representor &&
	    rt_read_number(dir, "ifindex", &ifindex) == 0 && ifindex == if_nametoindex(netdev))
		inventory->ifindex = (unsigned)ifindex;
	close(dir);
	return err;
}

/* If the folder cannot be opened, each read gets the error and reports it. */
static int open_netdev(struct rt_source_handle *handle)
{
	handle->dir = rt_dir_open(handle->port->root->fd, "class/net/%s",
				  handle->port->inventory->addr.netdev);
	return 0;
}

static void close_netdev(struct rt_source_handle *handle)
{
	rt_close(&handle->dir);
}

const struct rt_source rt_source_netdev = {
	.name = "netdev",
	.label = "carrier",
	.discover = discover_netdev,
	.open = open_netdev,
	.close = close_netdev,
};
