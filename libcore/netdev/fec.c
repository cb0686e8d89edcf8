/* What forward error correction has mended on an Ethernet link, and what it could not. */
#include <stdio.h>

#include "libcore/netdev/ethtool_netlink.h"

/* The histogram is newer than the headers that we build with. */
enum {
	STAT_HISTOGRAM_BIN = ETHTOOL_A_FEC_STAT_CORR_BITS + 1,
	BIN_LOW = 2,
	BIN_HIGH,
	BIN_VALUE,
};

static const char *const totals[] = {
	[ETHTOOL_A_FEC_STAT_CORRECTED] = "fec_corrected_blocks",
	[ETHTOOL_A_FEC_STAT_UNCORR] = "fec_uncorrectable_blocks",
	[ETHTOOL_A_FEC_STAT_CORR_BITS] = "fec_corrected_bits",
};

/* A bin counts the blocks that had from `low` to `high` symbols wrong. */
static void take_bin(struct rt_leg_call *call, const struct nlattr *bin)
{
	int64_t fields[BIN_VALUE + 1] = { -1, -1, -1, -1, -1 };
	const struct nlattr *attr;
	char name[RT_NAME_MAX];

	rt_attr_for_each_in(attr, bin)
		if (mnl_attr_get_type(attr) <= BIN_VALUE)
			fields[mnl_attr_get_type(attr)] = rt_attr_int(attr, -1);
	if (fields[BIN_LOW] < 0 || fields[BIN_HIGH] < 0)
		return;
	snprintf(name, sizeof(name),
		 fields[BIN_LOW] == fields[BIN_HIGH] ? "fec_bin_%u" : "fec_bin_%u_%u",
		 (unsigned)fields[BIN_LOW], (unsigned)fields[BIN_HIGH]);
	rt_leg_give(call, name, (uint64_t)fields[BIN_VALUE]);
}

int rt_fec_take(const struct nlmsghdr *reply, void *call)
{
	const struct nlattr *stats = rt_generic_attr(reply, ETHTOOL_A_FEC_STATS), *attr;

	if (!stats)
		return 0;
	rt_attr_for_each_in(attr, stats) {
		uint16_t type = mnl_attr_get_type(attr);
		uint64_t total;

		if (type == STAT_HISTOGRAM_BIN)
			take_bin(call, attr);
		/* The total comes first, and then perhaps each lane. One that is not counted is
		 * empty. */
		if (!RT_NAME_OF(totals, type) || mnl_attr_get_payload_len(attr) < sizeof(total))
			continue;
		memcpy(&total, mnl_attr_get_payload(attr), sizeof(total));
		rt_leg_give(call, totals[type], total);
	}
	return 0;
}

static int fetch(struct rt_leg_call *call)
{
	rt_leg_begin(call, ETHTOOL_MSG_FEC_GET, ETHTOOL_FLAG_STATS);
	return rt_netlink_run(call->netlink, rt_fec_take, call);
}

/* Only the histogram's names take a call, so that is left out unless it is wished for. */
static int query(struct rt_inventory *inventory)
{
	const struct rt_links *links = &inventory->addr.links;
	const char *names = inventory->wishes.names;
	int err = 0;

	if (!inventory->ifindex[0] || !inventory->wishes.optional || links->shares_cable ||
	    links->type == RT_TYPE_SOFTWARE || !rt_same(inventory->link_layer, "Ethernet"))
		return 0;
	for (size_t leg = 0; leg < links->n_legs; leg++)
		for (size_t i = ETHTOOL_A_FEC_STAT_CORRECTED; !err && i < RT_COUNT(totals); i++)
			err = rt_leg_add(inventory, &rt_source_fec, leg, totals[i]);
	if (!err && (inventory->wishes.quality || (names && strstr(names, "fec_"))))
		err = rt_legs_query(inventory, &rt_source_fec, fetch);
	return err;
}

static int read_fec(struct rt_source_handle *handle, struct rt_read_group *group)
{
	return rt_legs_read(handle, group, fetch);
}

const struct rt_source rt_source_fec = {
	.name = "fec",
	.label = "FEC",
	.via = "ethtool",
	.cost = RT_COST_HOST_LOCK,
	.query = query,
	.read = read_fec,
	.close = rt_legs_close,
};
