#include "libcore/netdev/ethtool_netlink.h"

#define ANY_HEADER 1 /* every request has its header under this type */

struct nlmsghdr *rt_leg_begin(const struct rt_leg_call *call, uint8_t command, uint32_t flags)
{
	struct nlmsghdr *request = rt_netlink_begin_generic(call->netlink, command);
	struct nlattr *header = mnl_attr_nest_start(request, ANY_HEADER);

	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_DEV_INDEX, call->inventory->ifindex[call->leg]);
	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_COMPACT_BITSETS | flags);
	mnl_attr_nest_end(request, header);
	return request;
}

int rt_leg_add(struct rt_inventory *inventory, const struct rt_source *source, size_t leg,
	       const char *name)
{
	char full[RT_NAME_MAX];

	return rt_inventory_add(inventory, source, rt_leg_name(inventory, leg, name, full),
				&(struct rt_counter_file){ .optional = true });
}

void rt_leg_give(struct rt_leg_call *call, const char *name, uint64_t raw)
{
	char full[RT_NAME_MAX];

	if (call->group)
		rt_group_set(call->group, rt_leg_name(call->inventory, call->leg, name, full), raw);
	else if (!call->error)
		call->error = rt_leg_add(call->found, call->source, call->leg, name);
}

static int fetch_all(struct rt_leg_call *call, rt_leg_fetch_fn *fetch)
{
	int err = call->netlink ? 0 : rt_netlink_open_generic(&call->netlink, ETHTOOL_GENL_NAME);

	for (; call->netlink && !rt_is_shortage(err) &&
	       call->leg < call->inventory->addr.links.n_legs;
	     call->leg++)
		err = fetch(call);
	return rt_is_shortage(err) ? err : call->error;
}

int rt_legs_query(struct rt_inventory *inventory, const struct rt_source *source,
		  rt_leg_fetch_fn *fetch)
{
	struct rt_leg_call call = { .inventory = inventory, .found = inventory, .source = source };
	int err = fetch_all(&call, fetch);

	rt_netlink_close(call.netlink);
	return err;
}

int rt_legs_read(struct rt_source_handle *handle, struct rt_read_group *group,
		 rt_leg_fetch_fn *fetch)
{
	struct rt_leg_call call = { handle->state, handle->port->inventory, .group = group };
	int err = fetch_all(&call, fetch);

	handle->state = call.netlink;
	return err;
}

void rt_legs_close(struct rt_source_handle *handle)
{
	rt_netlink_close(handle->state);
}
