/* Why an Ethernet link is down, as its driver gives it. */
#include <net/if.h>
#include <stdio.h>

#include "libcore/device/facts.h"
#include "libcore/netdev/ethtool_netlink.h"

#define NAME "down_reason"

/* By enum ethtool_link_ext_state. The first text is the state's, and the rest are its substates'.
 */
static const char *const reasons[][7] = {
	{ "autonegotiation failed", "no partner", "no acknowledgement", "next page not exchanged",
	  "no partner in forced mode", "FEC mismatch", "no common mode" },
	{ "link training failed", "no frame lock", "timed out", "partner not ready",
	  "remote fault" },
	{ "logical mismatch", "no block lock", "no alignment marker lock", "lanes not aligned",
	  "no Firecode FEC lock", "no Reed-Solomon FEC lock" },
	{ "bad signal", "many physical errors", "unsupported rate", "reference clock lost",
	  "signal lost" },
	{ "no cable" },
	{ "cable fault", "unsupported cable", "cable test failed" },
	{ "cable EEPROM fault" },
	{ "calibration failed" },
	{ "power budget exceeded" },
	{ "overheated" },
	{ "module fault", "not ready" },
};

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	const struct rt_links *links = &inventory->addr.links;
	int err = 0;

	if (!inventory->wishes.info || !rt_same(inventory->link_layer, "Ethernet"))
		return 0;
	for (size_t leg = 0; !err && leg < links->n_legs; leg++)
		if (inventory->ifindex[leg] && !rt_netdev_is_up(&at->host->root, links->legs[leg]))
			err = rt_leg_add(inventory, &rt_source_down_reason, leg, NAME);
	return err;
}

static int take(const struct nlmsghdr *reply, void *input)
{
	uint64_t state =
		(uint64_t)rt_attr_int(rt_generic_attr(reply, ETHTOOL_A_LINKSTATE_EXT_STATE), -1);
	uint64_t substate =
		(uint64_t)rt_attr_int(rt_generic_attr(reply, ETHTOOL_A_LINKSTATE_EXT_SUBSTATE), 0);
	const char *detail;
	char text[128];

	if (state >= RT_COUNT(reasons))
		return 0;
	detail = substate ? RT_NAME_OF(reasons[state], substate) : NULL;
	snprintf(text, sizeof(text), "%s%s%s", reasons[state][0], detail ? ": " : "",
		 detail ? detail : "");
	rt_input_set_text(input, text);
	return 0;
}

static int fetch(struct rt_leg_call *call)
{
	char text[RT_NAME_MAX];
	struct rt_input *input =
		rt_group_find(call->group, rt_leg_name(call->inventory, call->leg, NAME, text));
	uint64_t flags;

	if (!input)
		return 0;
	rt_netdev_read(call->group->handle->port->root, call->inventory->addr.links.legs[call->leg],
		       "flags", text, sizeof(text));
	if (!rt_parse_number(text, &flags) && !(flags & IFF_UP)) {
		rt_input_set_text(input, "turned off");
		return 0;
	}
	rt_leg_begin(call, ETHTOOL_MSG_LINKSTATE_GET, 0);
	return rt_netlink_run(call->netlink, take, input);
}

static int read_reason(struct rt_source_handle *handle, struct rt_read_group *group)
{
	return rt_legs_read(handle, group, fetch);
}

const struct rt_source rt_source_down_reason = {
	.name = NAME,
	.label = "why the link is down",
	.via = "ethtool",
	.cost = RT_COST_HOST_LOCK,
	.discover = discover,
	.read = read_reason,
	.close = rt_legs_close,
};
