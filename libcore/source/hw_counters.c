/* A driver's own counters: the port's hw_counters, by netlink if possible, and the device's. */
#include "libcore/source/source.h"

#define DEFAULT_LIFESPAN_MS 10
#define MAX_JIFFY_NS (10 * RT_MS)

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	/* An uplink's own counters are always 0, and the true ones are the device's. */
	if (inventory->addr.links.uplink)
		return 0;
	if (inventory->dev_index >= 0) {
		inventory->needs_query |= !inventory->has_folders;
		/* Only RoCE has optional counters, which sysfs does not show. */
		inventory->has_optional |= strcmp(inventory->link_layer, "Ethernet") == 0;
	}
	return rt_inventory_add_folder(inventory, at->port, "hw_counters", &rt_source_hw_counters);
}

static int add_name(void *inventory, const char *name, const struct nlattr *value)
{
	(void)value;
	return rt_inventory_add(inventory, &rt_source_hw_counters, name, NULL);
}

static int query(struct rt_inventory *inventory)
{
	uint32_t index = (uint32_t)inventory->dev_index, port = inventory->addr.number;
	struct rt_netlink *netlink = NULL;
	int err;

	if (inventory->addr.links.uplink)
		return 0;
	err = rt_netlink_open(&netlink);
	/* Before Linux 5.16, the names come only with their values. */
	if (!err &&
	    rt_netlink_stats(netlink, RDMA_NLDEV_CMD_STAT_GET_STATUS, index, port, add_name,
			     inventory) &&
	    !inventory->has_folders)
		err = rt_netlink_stats(netlink, RDMA_NLDEV_CMD_STAT_GET, index, port, add_name,
				       inventory);
	rt_netlink_close(netlink);
	return err;
}

static int set_value(void *group, const char *name, const struct nlattr *value)
{
	if (value)
		rt_group_set(group, name, mnl_attr_get_u64(value));
	return 0;
}

static int read_netlink(struct rt_source_handle *handle, struct rt_read_group *group)
{
	const struct rt_inventory *inventory = handle->port->inventory;
	struct rt_netlink *netlink = NULL;
	int err = handle->why_files;

	if (!err || err == -EINVAL)
		handle->why_files = rt_sources_netlink(handle->port, &netlink);
	if (handle->why_files)
		return RT_USE_FILES;
	err = rt_netlink_stats(netlink, RDMA_NLDEV_CMD_STAT_GET, (uint32_t)inventory->dev_index,
			       inventory->addr.number, set_value, group);
	/*
	 * Only sysfs will do for more counters than fit in a reply, or on a kernel before 5.3. That
	 * answers EINVAL, as a card does that fails for the moment, so netlink is tried again.
	 */
	handle->why_files = err == -EMSGSIZE || err == -EOPNOTSUPP || err == -EPERM ||
					    err == -EACCES ||
					    (err == -EINVAL && handle->method != RT_METHOD_OWN) ?
				    err :
				    0;
	return handle->why_files ? RT_USE_FILES : err;
}

/* Another reader may have filled the kernel's cache, so a value can be a whole lifespan old. */
static uint64_t cache_ns(const struct rt_source_handle *handle)
{
	uint64_t lifespan_ms;
	char path[RT_NAME_MAX];

	snprintf(path, sizeof(path), "%shw_counters/lifespan",
		 handle->source->in_port ? handle->port->inventory->folder : "");
	if (rt_read_number(handle->dir, path, &lifespan_ms))
		lifespan_ms = DEFAULT_LIFESPAN_MS;
	return 4 * (lifespan_ms * RT_MS + MAX_JIFFY_NS);
}

static void explain(const struct rt_source_handle *handle, enum rt_read_method method, FILE *out)
{
	if (method == RT_METHOD_FILES && handle->port->root->live)
		fprintf(out, " (netlink: %s)", strerror(-handle->why_files));
}

const struct rt_source rt_source_hw_counters = {
	.name = "hw_counters",
	.label = "hw_counters",
	.via = "netlink",
	.folder = "hw_counters/",
	.in_port = true,
	.discover = discover,
	.query = query,
	.read = read_netlink,
	.cache_ns = cache_ns,
	.explain = explain,
};

/* One port has the device's counters. A name that the port has too gets a prefix. */
static int discover_device(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	int err = 0;

	for (size_t i = 0;
	     !err && inventory->addr.links.has_device_counters && i < at->device_counters.count;
	     i++) {
		struct rt_counter_file file = { at->device_counters.names[i], rt_parse_number };
		char prefixed[RT_NAME_MAX];

		snprintf(prefixed, sizeof(prefixed), "device_%.56s", file.name);
		err = rt_inventory_add(
			inventory, &rt_source_device_counters,
			rt_inventory_find(inventory, file.name) ? prefixed : file.name, &file);
	}
	return err;
}

const struct rt_source rt_source_device_counters = {
	.name = "device_counters",
	.label = "the device's hw_counters",
	.folder = "hw_counters/",
	.discover = discover_device,
	.cache_ns = cache_ns,
};
