/*
 * mlx5's hw_counters see only the queue pairs that have joined their counter set, which those of
 * GPU-initiated transports do not. The kernel cannot list such queue pairs, so this counts the
 * processes that use the device and have loaded such a transport.
 */
#include <stdio.h>

#include "libcore/source/source.h"
#include "libcore/util/map.h"

/* Reading a process's mappings holds a lock that the process needs too. */
#define LOOK_EVERY_NS (5 * RT_SEC)

struct users {
	struct rt_map earlier, now; /* from pids to whether they have such a transport */
	uint64_t count, next_look;
	bool look_again; /* at the processes that had none, since a job may load one late */
};

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	(void)at;
	if (!inventory->mlx5 || inventory->dev_index < 0 || !inventory->wishes.optional ||
	    !inventory->addr.links.has_device_counters)
		return 0;
	return rt_inventory_add(inventory, &rt_source_uncounted, rt_role_name(RT_UNCOUNTED), NULL);
}

static bool has_transport(uint32_t pid)
{
	static const char *const libraries[] = { "/nvshmem_transport_ibgda.so",
						 "/nvshmem_transport_ibdevx.so",
						 "/libdoca_gpunetio" };
	char path[32], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0)
		for (size_t i = 0; i < RT_COUNT(libraries); i++)
			found |= strstr(line, libraries[i]) != NULL;
	free(line);
	fclose(maps);
	return found;
}

static int take_domains(const struct nlmsghdr *reply, void *context)
{
	struct users *users = context;
	const struct nlattr *entry;
	struct rt_attrs attrs, domain;

	rt_attrs_of_message(&attrs, reply);
	if (!attrs.of[RDMA_NLDEV_ATTR_RES_PD])
		return 0;
	rt_attr_for_each_in(entry, attrs.of[RDMA_NLDEV_ATTR_RES_PD]) {
		uint32_t pid;
		ssize_t has;

		rt_attrs_of_nest(&domain, entry);
		pid = (uint32_t)rt_attr_int(domain.of[RDMA_NLDEV_ATTR_RES_PID], 0);
		if (!pid || rt_map_get(&users->now, &pid, sizeof(pid)) >= 0)
			continue;
		has = rt_map_get(&users->earlier, &pid, sizeof(pid));
		if (has < 0 || (!has && users->look_again))
			has = has_transport(pid);
		if (rt_map_put(&users->now, &pid, sizeof(pid), (size_t)has))
			return -ENOMEM;
		users->count += (uint64_t)has;
	}
	return 0;
}

static int read_users(struct rt_source_handle *handle, struct rt_read_group *group)
{
	struct users *users = handle->state;
	struct rt_netlink *netlink;
	int err;

	if (!users && !(users = handle->state = calloc(1, sizeof(*users))))
		return -ENOMEM;
	err = rt_sources_netlink(handle->port, &netlink);
	if (err)
		return err;
	rt_map_free(&users->earlier);
	*users = (struct users){ .earlier = users->now,
				 .next_look = users->next_look,
				 .look_again = group->started >= users->next_look };
	if (users->look_again)
		users->next_look = group->started + LOOK_EVERY_NS;
	mnl_attr_put_u32(rt_netlink_begin(netlink, RDMA_NLDEV_CMD_RES_PD_GET, NLM_F_DUMP),
			 RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)handle->port->inventory->dev_index);
	err = rt_netlink_run(netlink, take_domains, users);
	if (!err)
		rt_input_set(group->inputs, users->count);
	return err;
}

static void close_users(struct rt_source_handle *handle)
{
	struct users *users = handle->state;

	if (!users)
		return;
	rt_map_free(&users->earlier);
	rt_map_free(&users->now);
	free(users);
}

const struct rt_source rt_source_uncounted = {
	.name = "uncounted",
	.label = "GPU-initiated users",
	.via = "netlink",
	.discover = discover,
	.read = read_users,
	.close = close_users,
};
