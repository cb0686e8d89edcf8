/*
 * The temperature and the light of a cable's module, from its EEPROM. That takes CAP_NET_ADMIN.
 * Only the needed bytes are read, since reading a module's alarm flags would clear them.
 */
#include <math.h>
#include <stdio.h>

#include "libcore/netdev/ethtool_netlink.h"

#define MAIN_ADDRESS 0x50
#define SFP_MONITOR_ADDRESS 0x51
#define MAX_LANES 8

struct bytes {
	unsigned char at[2 * MAX_LANES];
	size_t length;
};

struct eeprom {
	struct rt_leg_call *call;
	uint8_t address;
	int error; /* after one, nothing more is read or given */
};

static int take(const struct nlmsghdr *reply, void *context)
{
	const struct nlattr *data = rt_generic_attr(reply, ETHTOOL_A_MODULE_EEPROM_DATA);
	struct bytes *bytes = context;

	if (!data || mnl_attr_get_payload_len(data) != bytes->length)
		return -EPROTO;
	memcpy(bytes->at, mnl_attr_get_payload(data), bytes->length);
	return 0;
}

static struct bytes read_bytes(struct eeprom *eeprom, uint8_t page, uint32_t offset,
			       uint32_t length)
{
	struct bytes bytes = { .length = length };
	struct nlmsghdr *request;

	if (eeprom->error)
		return bytes;
	request = rt_leg_begin(eeprom->call, ETHTOOL_MSG_MODULE_EEPROM_GET, 0);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, offset);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, length);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, page);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, eeprom->address);
	eeprom->error = rt_netlink_run(eeprom->call->netlink, take, &bytes);
	return bytes;
}

static unsigned read_byte(struct eeprom *eeprom, uint8_t page, uint32_t offset)
{
	return read_bytes(eeprom, page, offset, 1).at[0];
}

static void give(struct eeprom *eeprom, const char *name, double value)
{
	/* Adding 0 turns a negative zero into the usual one. */
	if (!eeprom->error)
		rt_leg_give(eeprom->call, name, rt_raw_of(round(value * 100) / 100 + 0.0));
}

static void give_temperature(struct eeprom *eeprom, uint32_t offset)
{
	struct bytes bytes = read_bytes(eeprom, 0, offset, 2);

	give(eeprom, "module_temperature_celsius",
	     (int16_t)(bytes.at[0] << 8 | bytes.at[1]) / 256.0);
}

/* `lanes` is a mask. The unit is 0.1 uW, so darkness is given as the least of it, -40 dBm. */
static void give_powers(struct eeprom *eeprom, const char *side, uint8_t page, uint32_t offset,
			unsigned lanes)
{
	uint32_t count = lanes ? 32 - (uint32_t)__builtin_clz(lanes) : 0;
	struct bytes bytes =
		count ? read_bytes(eeprom, page, offset, 2 * count) : (struct bytes){ 0 };

	for (size_t lane = 0; lane < count; lane++) {
		int power = bytes.at[2 * lane] << 8 | bytes.at[2 * lane + 1];
		char name[RT_NAME_MAX];

		snprintf(name, sizeof(name), "%s_power_dbm_lane%zu", side, lane);
		if (lanes >> lane & 1)
			give(eeprom, name, 10 * log10(MAX(power, 1) / 10000.0));
	}
}

/* SFF-8472. A module that leaves its calibration to the host is passed over. */
static void read_sfp(struct eeprom *eeprom)
{
	enum {
		HAS_MONITORS = 0x40,
		EXTERNAL_CALIBRATION = 0x10
	};

	if ((read_byte(eeprom, 0, 92) & (HAS_MONITORS | EXTERNAL_CALIBRATION)) != HAS_MONITORS)
		return;
	eeprom->address = SFP_MONITOR_ADDRESS;
	give_temperature(eeprom, 96);
	give_powers(eeprom, "rx", 0, 104, 1);
	give_powers(eeprom, "tx", 0, 102, 1);
}

/* SFF-8636. */
static void read_qsfp(struct eeprom *eeprom)
{
	enum {
		FIRST_COPPER_TECHNOLOGY = 0xa0,
		HAS_TX_POWER = 0x04
	};

	if (read_byte(eeprom, 0, 147) >= FIRST_COPPER_TECHNOLOGY)
		return;
	give_temperature(eeprom, 22);
	give_powers(eeprom, "rx", 0, 34, 0xf);
	if (read_byte(eeprom, 0, 220) & HAS_TX_POWER)
		give_powers(eeprom, "tx", 0, 50, 0xf);
}

static void read_cmis(struct eeprom *eeprom)
{
	enum {
		FLAT_MEMORY = 0x80,
		HAS_TX_POWER = 0x02,
		HAS_RX_POWER = 0x04,
		LANE_PAGE = 0x11
	};
	unsigned monitors, lanes;

	if (read_byte(eeprom, 0, 2) & FLAT_MEMORY)
		return;
	give_temperature(eeprom, 14);
	monitors = read_byte(eeprom, 1, 160);
	lanes = ~read_byte(eeprom, 0, 210) & 0xff;
	if (monitors & HAS_RX_POWER)
		give_powers(eeprom, "rx", LANE_PAGE, 186, lanes);
	if (monitors & HAS_TX_POWER)
		give_powers(eeprom, "tx", LANE_PAGE, 154, lanes);
}

static int fetch(struct rt_leg_call *call)
{
	struct eeprom eeprom = { call, MAIN_ADDRESS };

	/* The identifiers are those of SFF-8024. */
	switch (read_byte(&eeprom, 0, 0)) {
	case 0x03:
		read_sfp(&eeprom);
		break;
	case 0x0c:
	case 0x0d:
	case 0x11:
		read_qsfp(&eeprom);
		break;
	case 0x18:
	case 0x19:
	case 0x1b:
	case 0x1e:
	case 0x1f:
	case 0x20:
		read_cmis(&eeprom);
		break;
	default:
		break;
	}
	return eeprom.error;
}

static int query(struct rt_inventory *inventory)
{
	const char *names = inventory->wishes.names;

	if (!inventory->ifindex[0] || inventory->addr.links.shares_cable ||
	    !(inventory->wishes.quality ||
	      (names && (strstr(names, "_power") || strstr(names, "module_temp")))))
		return 0;
	return rt_legs_query(inventory, &rt_source_module, fetch);
}

static int read_module(struct rt_source_handle *handle, struct rt_read_group *group)
{
	return rt_legs_read(handle, group, fetch);
}

const struct rt_source rt_source_module = {
	.name = "module",
	.label = "the cable's module",
	.via = "ethtool",
	.cost = RT_COST_HOST_LOCK,
	.query = query,
	.read = read_module,
	.close = rt_legs_close,
};
