#include "libcore/source/inventory.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/source/ethtool.h"

const struct rt_driver_counter *rt_inventory_find(const struct rt_inventory *inventory,
						  const char *name)
{
	for (size_t i = 0; i < inventory->n_natives; i++)
		if (rt_same(inventory->natives[i].name, name))
			return &inventory->natives[i];
	return NULL;
}

/* The first source to have a name keeps it. A device's counter that comes second gets a prefix. */
static int add(struct rt_inventory *inventory, const char *name, const char *file,
	       enum rt_source source, bool in_sysfs)
{
	struct rt_driver_counter native = { .source = source, .in_sysfs = in_sysfs };

	RT_COPY(native.name, name);
	RT_COPY(native.file, file);
	if (source == RT_SOURCE_DEVICE && rt_inventory_find(inventory, name))
		snprintf(native.name, sizeof(native.name), "device_%.56s", name);
	if (rt_inventory_find(inventory, native.name))
		return 0;
	if (inventory->n_natives == RT_MAX_COUNTERS - RT_TOTALS - 1)
		return -E2BIG;
	if (RT_GROW(inventory->natives, inventory->n_natives))
		return -ENOMEM;
	inventory->natives[inventory->n_natives++] = native;
	return 0;
}

static void note_unlisted(struct rt_inventory *inventory, int err, const char *folder)
{
	if (err && !inventory->error) {
		inventory->error = err;
		inventory->unlisted = folder;
	}
}

static int add_list(struct rt_inventory *inventory, const struct rt_names *list,
		    enum rt_source source)
{
	int err = 0;

	for (size_t i = 0; !err && i < list->count; i++) {
		const char *name = list->names[i];
		const struct rt_pma_field *field =
			source == RT_SOURCE_PMA ? rt_pma_field(name) : NULL;

		err = add(inventory, name, name,
			  field && field->wide_offset ? RT_SOURCE_PMA_WIDE : source, true);
	}
	return err;
}

static int add_folder(struct rt_inventory *inventory, int dir, const char *folder,
		      enum rt_source source)
{
	struct rt_names list;
	int err;

	note_unlisted(inventory, rt_dir_list(&list, dir, folder), folder);
	err = add_list(inventory, &list, source);
	free(list.names);
	return err;
}

static int add_hw_name(void *inventory, const char *name, const struct nlattr *value)
{
	(void)value;
	return add(inventory, name, name, RT_SOURCE_HW, false);
}

static int add_ethtool_name(void *inventory, const char *name, uint64_t value)
{
	(void)value;
	return add(inventory, name, name, RT_SOURCE_ETHTOOL, false);
}

static int add_link(struct rt_inventory *inventory, const struct rt_names *entries)
{
	static const char *const files[RT_ROLES] = {
		[RT_LINK_STATE] = "state",
		[RT_LINK_RATE] = "rate",
		[RT_LINK_PHYS_STATE] = "phys_state",
		[RT_LINK_LID] = "lid",
	};
	int err = 0;

	for (int role = 0; !err && role < RT_ROLES; role++)
		if (files[role] && rt_names_have(entries, files[role]))
			err = add(inventory, rt_role_name(role), files[role], RT_SOURCE_LINK, true);
	return err;
}

/* A virtual function would only repeat its physical function's pause frames. */
static int add_netdev(struct rt_inventory *inventory, const struct rt_host *host, bool physical)
{
	const char *netdev = inventory->addr.netdev, *flaps = rt_role_name(RT_CARRIER_DOWNS);
	uint64_t ifindex;
	int dir, err = 0;

	if (!netdev[0] || strcmp(inventory->link_layer, "Ethernet") != 0)
		return 0;
	dir = rt_dir_open(host->root.fd, "class/net/%s", netdev);
	if (dir < 0) {
		note_unlisted(inventory, dir == -ENOENT ? 0 : dir, "netdev's folder");
		return 0;
	}
	if (faccessat(dir, flaps, F_OK, 0) == 0)
		err = add(inventory, flaps, flaps, RT_SOURCE_NETDEV, true);
	if (physical && inventory->dev_index >= 0 && !inventory->representor &&
	    rt_read_number(dir, "ifindex", &ifindex) == 0 && ifindex == if_nametoindex(netdev))
		inventory->ifindex = (unsigned)ifindex;
	close(dir);
	return err;
}

/* Returns whether the device is a physical function. */
static bool identify(struct rt_inventory *inventory, int device)
{
	char *card = inventory->card, driver[RT_NAME_MAX];
	bool physical = rt_read_link_name(device, "device/physfn", card, RT_NAME_MAX) != 0;

	if (physical && rt_read_link_name(device, "device", card, RT_NAME_MAX))
		rt_copy(card, RT_NAME_MAX, inventory->addr.device.name);
	else
		*strchrnul(card, '.') = '\0';
	rt_read_text(device, "node_guid", inventory->guid, sizeof(inventory->guid));
	rt_read_link_name(device, "device/driver", driver, sizeof(driver));
	inventory->stale_pma = strcmp(driver, "be2net") == 0;
	inventory->flits = strcmp(driver, "hfi1") == 0;
	return physical;
}

static int add_counters(struct rt_inventory *inventory, int device, int port)
{
	struct rt_names entries, own;
	int err;

	note_unlisted(inventory, rt_dir_list(&entries, port, "."), "folder");
	note_unlisted(inventory, rt_dir_list(&own, device, "hw_counters"), "device's hw_counters");
	/* In switchdev mode mlx5 moves its own counters to the device. */
	inventory->representor = !inventory->addr.first && rt_names_have(&own, "rx_write_requests");
	inventory->has_folders = rt_names_have(&entries, "counters") ||
				 rt_names_have(&entries, "hw_counters") ||
				 rt_names_have(&entries, "counters_ext") || own.count;
	err = add_link(inventory, &entries);
	if (!err && !inventory->representor)
		err = add_folder(inventory, port, "counters", RT_SOURCE_PMA);
	if (!err)
		err = add_folder(inventory, port, "hw_counters", RT_SOURCE_HW);
	if (!err && inventory->addr.first)
		err = add_list(inventory, &own, RT_SOURCE_DEVICE);
	if (!err && rt_names_have(&entries, "counters_ext") && !inventory->representor)
		err = add_folder(inventory, port, "counters_ext", RT_SOURCE_EXT);
	free(entries.names);
	free(own.names);
	return err;
}

int rt_inventory_take(struct rt_inventory *inventory, struct rt_host *host,
		      const struct rt_port_addr *addr)
{
	int device = rt_dir_open(host->root.fd, RT_CLASS_DIR "/%s", addr->device.name);
	int port = device < 0 ? device : rt_dir_open(device, "ports/%u", addr->number);
	int err = 0;

	*inventory = (struct rt_inventory){ .addr = *addr, .dev_index = -1 };
	note_unlisted(inventory, addr->error ? addr->error : MIN(port, 0), "folder");
	if (!inventory->error) {
		bool physical = identify(inventory, device);

		inventory->dev_index = rt_host_index(host, addr->device.name, inventory->guid);
		rt_read_text(port, "link_layer", inventory->link_layer,
			     sizeof(inventory->link_layer));
		err = add_counters(inventory, device, port);
		if (!err)
			err = add_netdev(inventory, host, physical);
	}
	/* A state that is never read makes the port one that does not answer. */
	if (!err && inventory->error)
		err = add(inventory, rt_role_name(RT_LINK_STATE), "state", RT_SOURCE_LINK, false);
	rt_close(&port);
	rt_close(&device);
	if (err)
		rt_inventory_free(inventory);
	return err;
}

/* Only RoCE ports have optional counters, which sysfs does not show, and pause counters. */
bool rt_inventory_incomplete(const struct rt_inventory *inventory, bool with_optional_counters)
{
	return inventory->dev_index >= 0 &&
	       (!inventory->has_folders ||
		(with_optional_counters && strcmp(inventory->link_layer, "Ethernet") == 0));
}

void rt_inventory_complete(struct rt_inventory *inventory)
{
	uint32_t index = (uint32_t)inventory->dev_index, port = inventory->addr.number;
	struct rt_ethtool *ethtool = NULL;
	struct rt_netlink *netlink = NULL;
	int err = rt_netlink_open(&netlink);

	/* Even the bare names wait for a lock that a stuck reader holds. */
	if (!err && rt_netlink_stats(netlink, index, port, false, add_hw_name, inventory) &&
	    !inventory->has_folders)
		err = rt_netlink_stats(netlink, index, port, true, add_hw_name, inventory);
	if (!rt_is_shortage(err) && inventory->ifindex) {
		err = rt_ethtool_open(&ethtool, inventory->ifindex);
		if (!err)
			err = rt_ethtool_pause(ethtool, false, add_ethtool_name, inventory);
	}
	/* Any other error says that the kernel or the driver has no such counters. */
	note_unlisted(inventory, rt_is_shortage(err) ? err : 0, NULL);
	rt_netlink_close(netlink);
	rt_ethtool_close(ethtool);
}

int rt_inventory_copy(struct rt_inventory *copy, const struct rt_inventory *inventory)
{
	*copy = *inventory;
	copy->natives = NULL;
	for (copy->n_natives = 0; copy->n_natives < inventory->n_natives; copy->n_natives++) {
		if (RT_GROW(copy->natives, copy->n_natives)) {
			rt_inventory_free(copy);
			return -ENOMEM;
		}
		copy->natives[copy->n_natives] = inventory->natives[copy->n_natives];
	}
	return 0;
}

void rt_inventory_free(struct rt_inventory *inventory)
{
	free(inventory->natives);
	inventory->natives = NULL;
	inventory->n_natives = 0;
}

static bool fits(const struct rt_inventory *inventory, const struct rt_mapping *mapping)
{
	for (size_t i = 0;
	     i < RT_COUNT(mapping->required_counters) && mapping->required_counters[i]; i++) {
		const struct rt_driver_counter *sign =
			rt_inventory_find(inventory, mapping->required_counters[i]);

		if (!sign || sign->source != mapping->source)
			return false;
	}
	for (size_t i = 0; i < inventory->n_natives; i++)
		if (inventory->natives[i].source == mapping->source)
			return true;
	return false;
}

const struct rt_mapping *rt_inventory_mapping(const struct rt_inventory *inventory)
{
	for (const struct rt_mapping *mapping = rt_mappings; mapping->family; mapping++)
		if (fits(inventory, mapping))
			return mapping;
	return NULL;
}

uint64_t rt_inventory_digest(const struct rt_inventory *inventory)
{
	uint64_t digest =
		RT_HASH_START ^ inventory->ifindex ^ (uint64_t)(inventory->error != 0) << 32;

	for (size_t i = 0; i < inventory->n_natives; i++)
		digest = rt_hash(digest, inventory->natives[i].name,
				 strlen(inventory->natives[i].name) + 1);
	return digest;
}
