#include "libcore/netdev/ethtool_netlink.h"

#include <linux/genetlink.h>

#include "tests/unit/check.h"

static void put_bin(struct nlmsghdr *reply, uint32_t low, uint32_t high, uint64_t value)
{
	struct nlattr *bin = mnl_attr_nest_start(reply, 5);

	mnl_attr_put_u32(reply, 2, low);
	mnl_attr_put_u32(reply, 3, high);
	/* The kernel writes a value in 32 bits if it fits. */
	if (value <= UINT32_MAX)
		mnl_attr_put_u32(reply, 4, (uint32_t)value);
	else
		mnl_attr_put_u64(reply, 4, value);
	mnl_attr_nest_end(reply, bin);
}

TEST(a_fec_reply_gives_its_totals_and_each_bin_of_its_histogram)
{
	static const uint64_t lanes[] = { 30, 10, 20 };
	static uint64_t buffer[64];
	struct nlmsghdr *reply = mnl_nlmsg_put_header(buffer);
	struct rt_inventory inventory = { 0 };
	struct rt_leg_call call = { .inventory = &inventory,
				    .found = &inventory,
				    .source = &rt_source_fec };
	struct rt_source_handle handle = { &rt_source_fec };
	struct rt_read_group group = { &handle };
	struct nlattr *stats;

	mnl_nlmsg_put_extra_header(reply, GENL_HDRLEN);
	stats = mnl_attr_nest_start(reply, ETHTOOL_A_FEC_STATS);
	mnl_attr_put(reply, ETHTOOL_A_FEC_STAT_CORRECTED, sizeof(lanes), lanes);
	mnl_attr_put(reply, ETHTOOL_A_FEC_STAT_UNCORR, 0, lanes);
	put_bin(reply, 0, 0, UINT64_C(1) << 40);
	put_bin(reply, 4, 7, 9);
	mnl_attr_nest_end(reply, stats);

	rt_fec_take(reply, &call);
	CHECK(inventory.n_natives == 3);
	for (size_t i = 0; i < inventory.n_natives; i++)
		CHECK(rt_group_input(&group, &inventory.natives[i]) >= 0);
	call.group = &group;
	rt_fec_take(reply, &call);
	CHECK(rt_group_find(&group, "fec_corrected_blocks")->value == 30);
	CHECK(rt_group_find(&group, "fec_bin_0")->value == UINT64_C(1) << 40);
	CHECK(rt_group_find(&group, "fec_bin_4_7")->value == 9);
	rt_group_free(&group);
	rt_inventory_free(&inventory);
}
