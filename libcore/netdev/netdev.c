/* What sysfs has of a RoCE port's netdevs: how often they lost the carrier, and bad frames. */
#include <stdio.h>
#include <unistd.h>

#include "libcore/source/source.h"

/* A bond's files are found from class/net. One netdev's are in its folder, which follows a rename.
 */
static int open_folder(const struct rt_root *root, const struct rt_links *links)
{
	return rt_dir_open(root->fd, "class/net/%s", links->n_legs > 1 ? "" : links->legs[0]);
}

static int add_file(struct rt_inventory *inventory, int dir, const char *netdev, const char *file,
		    const char *name)
{
	char path[RT_NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", inventory->addr.links.n_legs > 1 ? netdev : ".",
		 file);
	/* Reading it, and not just looking for it, makes mlx5 refresh it for the first sample. */
	if (rt_read_number(dir, path, &(uint64_t){ 0 }) == -ENOENT)
		return 0;
	return rt_inventory_add(inventory, &rt_source_netdev, name,
				&(struct rt_counter_file){ path, rt_parse_number });
}

static int add_leg(struct rt_inventory *inventory, int dir, size_t leg)
{
	static const char *const files[][2] = {
		{ "carrier_down_count", "carrier_down_count" },
		/* rx_errors is left out, since some drivers count a full receive ring in it. */
		{ "statistics/rx_crc_errors", "netdev_rx_crc_errors" },
		{ "statistics/rx_frame_errors", "netdev_rx_frame_errors" },
	};
	/* mlx5 refreshes these files only after a read, so there they are a last resort. */
	bool by_ethtool =
		inventory->mlx5 && (inventory->ifindex[leg] || !inventory->wishes.optional);
	size_t count = by_ethtool || inventory->addr.links.shares_cable ? 1 : RT_COUNT(files);
	char name[RT_NAME_MAX];
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = add_file(inventory, dir, inventory->addr.links.legs[leg], files[i][0],
			       rt_leg_name(inventory, leg, files[i][1], name));
	return err;
}

/* Sysfs may be another network namespace's, where the same name means another netdev. */
static void find_indexes(struct rt_inventory *inventory, const struct rt_root *root)
{
	const struct rt_links *links = &inventory->addr.links;

	for (size_t leg = 0; leg < links->n_legs; leg++) {
		char path[RT_NAME_MAX];
		uint64_t ifindex;

		snprintf(path, sizeof(path), "class/net/%s/ifindex", links->legs[leg]);
		if (!rt_read_number(root->fd, path, &ifindex) &&
		    ifindex == if_nametoindex(links->legs[leg]))
			inventory->ifindex[leg] = (unsigned)ifindex;
	}
	inventory->has_optional |= inventory->ifindex[0] != 0;
}

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	const struct rt_links *links = &inventory->addr.links;
	const struct rt_wishes *wishes = &inventory->wishes;
	const char *flaps = rt_role_name(RT_CARRIER_DOWNS);
	bool ethernet = rt_same(inventory->link_layer, "Ethernet");
	bool has_own_faults = ethernet && !links->shares_cable;
	int dir, err = 0;

	if (inventory->dev_index >= 0 && (wishes->optional || wishes->info) &&
	    (has_own_faults || wishes->names || (wishes->quality && !links->shares_cable)))
		find_indexes(inventory, &at->host->root);
	if (!links->n_legs || !ethernet)
		return 0;
	inventory->lacks_ethtool = at->host->root.live && wishes->optional && has_own_faults &&
				   links->type != RT_TYPE_SOFTWARE && !inventory->ifindex[0];
	dir = open_folder(&at->host->root, links);
	if (dir < 0) {
		rt_inventory_unlisted(inventory, dir == -ENOENT ? 0 : dir, "netdev's folder");
		return 0;
	}
	if (links->n_legs > 1)
		err = add_file(inventory, dir, inventory->addr.netdev, flaps, flaps);
	for (size_t leg = 0; !err && leg < links->n_legs; leg++)
		err = add_leg(inventory, dir, leg);
	close(dir);
	return err;
}

/* If the folder cannot be opened, each read gets the error and reports it. */
static int open_netdev(struct rt_source_handle *handle)
{
	handle->dir = open_folder(handle->port->root, &handle->port->inventory->addr.links);
	return 0;
}

static void close_netdev(struct rt_source_handle *handle)
{
	rt_close(&handle->dir);
}

const struct rt_source rt_source_netdev = {
	.name = "netdev",
	.label = "the netdev's counters",
	.discover = discover,
	.open = open_netdev,
	.close = close_netdev,
};
