/* A port's state and rate, and the addresses that the subnet manager has given it. */
#include <stdio.h>

#include "libcore/device/facts.h"
#include "libcore/source/source.h"

#define LANES_SHIFT 48 /* the `rate` file gives two values, and one read of it is dear enough */
/* What mlx5 says where it does not know an Ethernet link's mode. */
#define MADE_UP_MBPS 40000
/* Each partition key costs a command, so a longer gap is taken for the table's end. */
#define MAX_PKEY_GAP 4
#define MAX_PKEYS 256

struct link {
	uint64_t speeds[RT_MAX_LEGS]; /* 0 if unknown */
	uint64_t speeds_digest;	      /* of all that changes when they do */
};

/* "400 Gb/sec (4X NDR)" */
static int parse_rate(const char *text, uint64_t *value)
{
	const char *bracket = strchr(text, '(');
	int err = rt_parse_milli(text, value);
	uint64_t lanes;

	if (!err && bracket && rt_parse_digits(bracket + 1, 10, &lanes) && lanes <= UINT8_MAX)
		*value |= lanes << LANES_SHIFT;
	return err;
}

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	static const struct {
		const char *name;
		struct rt_counter_file file;
		bool info, infiniband;
	} counters[] = {
		{ "link_state", { "state", rt_parse_state } },
		/* A port without a cable refuses `rate`, and we must see at once when that ends. */
		{ "link_rate_mbps", { "rate", parse_rate, .harmless_error = -EINVAL } },
		{ "link_phys_state", { "phys_state", rt_parse_state } },
		{ "link_lid", { "lid", rt_parse_number }, .infiniband = true },
		{ "sm_lid", { "sm_lid", rt_parse_number }, .info = true, .infiniband = true },
		{ "pkeys", { "pkeys", .optional = true }, .info = true, .infiniband = true },
	};
	bool ethernet = rt_same(inventory->link_layer, "Ethernet");
	size_t legs = inventory->addr.links.n_legs;
	char name[RT_NAME_MAX];
	int err = 0;

	for (size_t i = 0; !err && i < RT_COUNT(counters); i++)
		if (rt_names_have(&at->port_entries, counters[i].file.name) &&
		    (inventory->wishes.info || !counters[i].info) &&
		    !(ethernet && counters[i].infiniband))
			err = rt_inventory_add(inventory, &rt_source_link, counters[i].name,
					       &counters[i].file);
	if (!rt_names_have(&at->port_entries, "rate"))
		return err;
	if (!err && inventory->wishes.info)
		err = rt_inventory_add(inventory, &rt_source_link, "lanes",
				       &(struct rt_counter_file){ .optional = true });
	for (size_t leg = 0; !err && legs > 1 && leg < legs; leg++)
		for (int role = RT_LINK_STATE; !err && role <= RT_LINK_RATE; role++)
			err = rt_inventory_add(
				inventory, &rt_source_link,
				rt_leg_name(inventory, leg, rt_role_name(role), name), NULL);
	return err;
}

static int take_port(const struct nlmsghdr *reply, void *group)
{
	static const struct {
		const char *key;
		int attribute;
	} fields[] = { { "state", RDMA_NLDEV_ATTR_PORT_STATE },
		       { "phys_state", RDMA_NLDEV_ATTR_PORT_PHYS_STATE },
		       { "lid", RDMA_NLDEV_ATTR_LID },
		       { "sm_lid", RDMA_NLDEV_ATTR_SM_LID } };
	struct rt_attrs attrs;

	rt_attrs_of_message(&attrs, reply);
	for (size_t i = 0; i < RT_COUNT(fields); i++)
		if (attrs.of[fields[i].attribute])
			rt_group_set(group, fields[i].key,
				     (uint64_t)rt_attr_int(attrs.of[fields[i].attribute], -1));
	return 0;
}

/* Each file would make the driver's whole query of the port again, where netlink makes it once. */
static bool query_port(struct rt_sources *port, struct rt_read_group *group)
{
	const struct rt_inventory *inventory = port->inventory;
	struct rt_netlink *netlink;
	struct nlmsghdr *request;

	if (!rt_group_find(group, "phys_state") || rt_sources_netlink(port, &netlink))
		return false;
	request = rt_netlink_begin(netlink, RDMA_NLDEV_CMD_PORT_GET, 0);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)inventory->dev_index);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, inventory->addr.number);
	return rt_netlink_run(netlink, take_port, group) == 0;
}

/* A netdev's `speed` takes the host-wide lock, so it is read only after the link has changed. */
static void refresh_speeds(const struct rt_sources *port, struct link *link, uint64_t driver_rate)
{
	const struct rt_links *links = &port->inventory->addr.links;
	uint64_t digest = RT_HASH_START ^ driver_rate;
	bool up[RT_MAX_LEGS], known = true;
	char text[32];

	for (size_t leg = 0; leg < links->n_legs; leg++) {
		up[leg] = rt_netdev_is_up(port->root, links->legs[leg]);
		rt_netdev_read(port->root, links->legs[leg], "carrier_down_count", text,
			       sizeof(text));
		digest = rt_hash(rt_hash(digest, text, strlen(text)), &up[leg], sizeof(*up));
	}
	if (digest == link->speeds_digest && port->root->live)
		return;
	for (size_t leg = 0; leg < links->n_legs; leg++) {
		int err = up[leg] ? rt_netdev_read(port->root, links->legs[leg], "speed", text,
						   sizeof(text)) :
				    -ENOLINK;

		if (err || rt_parse_number(text, &link->speeds[leg]) ||
		    link->speeds[leg] >= UINT32_MAX)
			link->speeds[leg] = 0;
		known &= !up[leg] || !rt_is_shortage(err);
	}
	link->speeds_digest = known ? digest : 0;
}

/* The sum of the legs that carry traffic, or 0 if that of any is unknown. */
static uint64_t bond_rate(const struct rt_sources *port, const struct link *link,
			  struct rt_read_group *group)
{
	const struct rt_links *links = &port->inventory->addr.links;
	uint64_t sum = 0;
	bool known = true;

	for (size_t leg = 0; leg < links->n_legs; leg++) {
		char name[RT_NAME_MAX], role[16];
		struct rt_input *own = rt_group_find(
			group, rt_leg_name(port->inventory, leg, rt_role_name(RT_LINK_RATE), name));

		if (own && link->speeds[leg])
			rt_input_set(own, link->speeds[leg]);
		else if (own)
			rt_input_withdraw(own);
		rt_netdev_read(port->root, links->legs[leg], "bonding_slave/state", role,
			       sizeof(role));
		if (rt_same(role, "backup"))
			continue;
		sum += link->speeds[leg];
		known &= link->speeds[leg] || !rt_netdev_is_up(port->root, links->legs[leg]);
	}
	return known ? sum : 0;
}

static void read_rate(struct rt_source_handle *handle, struct rt_read_group *group,
		      struct rt_input *rate)
{
	const struct rt_inventory *inventory = handle->port->inventory;
	struct rt_input *lanes = rt_group_find(group, "lanes");
	bool ethernet = rt_same(inventory->link_layer, "Ethernet");
	size_t legs = ethernet ? inventory->addr.links.n_legs : 0;
	struct link *link = handle->state;
	uint64_t mbps, own_mbps;

	rt_input_read_file(group, rate);
	if (!rate->ok)
		return;
	mbps = own_mbps = rate->value & ((UINT64_C(1) << LANES_SHIFT) - 1);
	/* Other drivers round a netdev's speed to one of the few that InfiniBand has. */
	if (legs > 1 || (legs && (!inventory->mlx5 || mbps == MADE_UP_MBPS))) {
		refresh_speeds(handle->port, link, rate->value);
		if (legs > 1 || link->speeds[0])
			mbps = legs > 1 ? bond_rate(handle->port, link, group) : link->speeds[0];
	}
	if (lanes && rate->value >> LANES_SHIFT && mbps == own_mbps && (!legs || inventory->mlx5))
		rt_input_set(lanes, rate->value >> LANES_SHIFT);
	rate->value = mbps;
	/* A virtual function whose netdev is in a pod has nothing to check a made-up rate against.
	 */
	if ((!mbps && legs > 1) ||
	    (inventory->addr.links.shares_cable && ethernet && !legs && mbps == MADE_UP_MBPS))
		rt_input_withdraw(rate);
}

static void read_leg_states(const struct rt_sources *port, struct rt_read_group *group)
{
	const struct rt_links *links = &port->inventory->addr.links;
	char name[RT_NAME_MAX];

	for (size_t leg = 0; links->n_legs > 1 && leg < links->n_legs; leg++)
		rt_group_set(group,
			     rt_leg_name(port->inventory, leg, rt_role_name(RT_LINK_STATE), name),
			     rt_netdev_is_up(port->root, links->legs[leg]) ? RT_STATE_ACTIVE :
									     RT_STATE_DOWN);
}

static void read_pkeys(const struct rt_source_handle *handle, struct rt_input *pkeys)
{
	char text[MAX_PKEYS * sizeof(" 255=0xffff")] = "", *end = text;

	for (unsigned slot = 0, gap = 0; slot < MAX_PKEYS && gap < MAX_PKEY_GAP; slot++) {
		char path[sizeof(pkeys->path) + 16];
		uint64_t key;
		int err;

		snprintf(path, sizeof(path), "%s/%u", pkeys->path, slot);
		err = rt_read_number(handle->dir, path, &key);
		if (err == -ENOENT)
			break;
		if (err)
			return;
		/* The top bit only says whether the port is a full member. */
		gap = key & 0x7fff ? 0 : gap + 1;
		if (!gap)
			end += sprintf(end, " %u=0x%04x", slot, (uint16_t)key);
	}
	if (end > text)
		rt_input_set_text(pkeys, text + 1);
}

static int read_link(struct rt_source_handle *handle, struct rt_read_group *group)
{
	struct rt_input *state = rt_group_find(group, "state"),
			*rate = rt_group_find(group, "rate");
	struct rt_input *pkeys = rt_group_find(group, "pkeys");
	uint64_t value = RT_STATE_ACTIVE;
	bool by_netlink;

	if (!handle->state && !(handle->state = calloc(1, sizeof(struct link))))
		return -ENOMEM;
	by_netlink = query_port(handle->port, group);
	if (state)
		rt_input_read_file(group, state);
	if (state && state->ok)
		value = state->value;
	else if (rate && !state)
		rt_inventory_ask_state(handle->port->inventory, handle->dir, &value);
	/* Drivers make up a rate for a link that is down. */
	if (rate && value == RT_STATE_DOWN)
		rt_input_withdraw(rate);
	else if (rate)
		read_rate(handle, group, rate);
	read_leg_states(handle->port, group);
	if (pkeys)
		read_pkeys(handle, pkeys);
	return by_netlink ? 0 : RT_USE_FILES;
}

static void close_link(struct rt_source_handle *handle)
{
	free(handle->state);
}

const struct rt_source rt_source_link = {
	.name = "link",
	.label = "link state",
	.via = "netlink",
	.in_port = true,
	.discover = discover,
	.read = read_link,
	.close = close_link,
};
