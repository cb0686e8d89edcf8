// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The module in the port's cage, and its memory in the layouts of SFF-8472, SFF-8636 and CMIS.
 * The numbers that index `map` are the byte addresses of those specifications.
 */
#include <linux/debugfs.h>
#include <linux/mlx5/port.h>

#include "mlx5fw.h"

#define MAP_BYTES 256 /* the lower half, and one page as the upper half */
#define MAX_READ_BYTES 128
#define NOT_CONNECTED 3
#define I2C_ERROR 9
#define WAVELENGTH_NM 850
#define SUPPLY 33000 /* in steps of 100 microvolts */

/* Each quantity's limits, in the order and the steps that all three layouts use. */
enum {
	HIGH_ALARM,
	LOW_ALARM,
	HIGH_WARNING,
	LOW_WARNING,
	N_LIMITS
};
static const int temperature_limits[] = { CABLE_ALARM_DEGREES * 256, -5 * 256, 70 * 256, 0 };
static const int supply_limits[] = { 36300, 29700, 34650, 31350 };
static const int lane_limits[N_MONITORS][N_LIMITS] = {
	[RX_POWER] = { 40000, 500, 25000, 1000 },
	[TX_POWER] = { 35000, 1000, 20000, 2000 },
	[BIAS] = { 6000, 1000, 5000, 2000 },
};

static const struct monitor {
	const char *name;
	u32 step, first, increment; /* lanes differ, so that a reader cannot mix them up unseen */
} monitors[N_MONITORS] = {
	[RX_POWER] = { "rx_nanowatts", 100, 800000, 10000 },
	[TX_POWER] = { "tx_nanowatts", 100, 1000000, 10000 },
	[BIAS] = { "bias_microamps", 2, 7000, 100 },
};

struct model {
	const char *name;
	bool (*fill)(const struct card *card, u8 *map, u8 address, u8 page);
	u8 identifier, lanes; /* a passive cable has no lanes to monitor, and no pages */
};

static int temperature(const struct card *card)
{
	return clamp_t(s64, atomic_read(&card->cable.millidegrees) * 256LL / 1000, S16_MIN,
		       S16_MAX);
}

static int reading(const struct card *card, uint monitor, uint lane)
{
	return min_t(u32, card->cable.lanes[monitor][lane] / monitors[monitor].step, U16_MAX);
}

static bool beyond(int value, const int *limits, uint limit)
{
	return limit == HIGH_ALARM || limit == HIGH_WARNING ? value > limits[limit] :
							      value < limits[limit];
}

/* Four flags, with the high alarm as the highest. They do not latch. */
static u8 flags(int value, const int *limits)
{
	u8 nibble = 0;
	uint limit;

	for (limit = 0; limit < N_LIMITS; limit++)
		nibble = nibble << 1 | beyond(value, limits, limit);
	return nibble;
}

static void put_limits(u8 *to, const int *limits)
{
	uint limit;

	for (limit = 0; limit < N_LIMITS; limit++)
		put_big(to + 2 * limit, 2, limits[limit]);
}

static void put_lanes(const struct card *card, u8 *to, uint monitor)
{
	uint lane;

	for (lane = 0; lane < card->cable.model->lanes; lane++)
		put_big(to + 2 * lane, 2, reading(card, monitor, lane));
}

static void put_text(u8 *to, uint bytes, const char *text)
{
	memcpy_and_pad(to, bytes, text, strlen(text), ' ');
}

/* The date follows the serial number in every layout, and the revision the part number. */
static void put_label(const struct card *card, u8 *vendor, u8 *part, uint revision_bytes,
		      u8 *serial)
{
	char text[17];

	put_text(vendor, 16, KBUILD_MODNAME);
	put_text(part, 16, card->cable.model->name);
	put_text(part + 16, revision_bytes, "A1");
	snprintf(text, sizeof(text), "LAB%05u", card->place);
	put_text(serial, 16, text);
	put_text(serial + 16, 8, "240101");
}

static void put_checksum(u8 *map, uint first, uint at)
{
	while (first < at)
		map[at] += map[first++];
}

static void sff8472_identity(const struct card *card, u8 *map)
{
	map[0] = card->cable.model->identifier;
	map[1] = 0x04;	/* described by this memory */
	map[2] = 0x07;	/* an LC connector */
	map[36] = 0x02; /* 25GBASE-SR */
	put_label(card, map + 20, map + 40, 4, map + 68);
	put_big(map + 60, 2, WAVELENGTH_NM);
	map[92] = 0x68; /* calibrated monitors, of average power */
	map[93] = 0x80; /* with flags */
	map[94] = 0x08; /* revision 12 */
	put_checksum(map, 0, 63);
	put_checksum(map, 64, 95);
}

static void sff8472_monitors(const struct card *card, u8 *map)
{
	const int values[] = { temperature(card), SUPPLY, reading(card, BIAS, 0),
			       reading(card, TX_POWER, 0), reading(card, RX_POWER, 0) };
	const int *limits[] = { temperature_limits, supply_limits, lane_limits[BIAS],
				lane_limits[TX_POWER], lane_limits[RX_POWER] };
	uint i;

	for (i = 0; i < ARRAY_SIZE(values); i++) {
		u8 nibble = flags(values[i], limits[i]), shift = 6 - i % 4 * 2;

		put_limits(map + 8 * i, limits[i]);
		put_big(map + 96 + 2 * i, 2, values[i]);
		map[112 + i / 4] |= nibble >> 2 << shift;
		map[116 + i / 4] |= (nibble & 3) << shift;
	}
	put_checksum(map, 0, 95);
}

static bool sff8472(const struct card *card, u8 *map, u8 address, u8 page)
{
	if (address == MLX5_I2C_ADDR_LOW)
		sff8472_identity(card, map);
	else
		sff8472_monitors(card, map);
	return !page;
}

static void sff8636_monitors(const struct card *card, u8 *map)
{
	static const u8 order[] = { RX_POWER, BIAS, TX_POWER };
	uint i, lane;

	map[6] = flags(temperature(card), temperature_limits) << 4;
	put_big(map + 22, 2, temperature(card));
	put_big(map + 26, 2, SUPPLY);
	for (i = 0; i < ARRAY_SIZE(order); i++) {
		put_lanes(card, map + 34 + 8 * i, order[i]);
		for (lane = 0; lane < card->cable.model->lanes; lane++)
			map[9 + 2 * i + lane / 2] |=
				flags(reading(card, order[i], lane), lane_limits[order[i]])
				<< (lane % 2 ? 0 : 4);
	}
}

static void sff8636_identity(const struct card *card, u8 *map)
{
	map[128] = card->cable.model->identifier;
	map[131] = 0x80; /* byte 192 names the standard */
	put_label(card, map + 148, map + 168, 2, map + 196);
	if (card->cable.model->lanes) {
		map[130] = 0x0c; /* an MPO connector */
		put_big(map + 186, 2, WAVELENGTH_NM * 20);
		map[192] = 0x02; /* 100GBASE-SR4 */
		map[220] = 0x3c; /* every monitor, of average power */
	} else {
		map[130] = 0x23; /* no connector */
		map[146] = 2;	 /* metres */
		map[147] = 0xa0; /* plain copper */
		map[192] = 0x0b; /* 100GBASE-CR4 */
	}
	put_checksum(map, 128, 191);
	put_checksum(map, 192, 223);
}

static bool sff8636(const struct card *card, u8 *map, u8 address, u8 page)
{
	map[0] = card->cable.model->identifier;
	map[1] = 0x08; /* revision 2.10 */
	if (card->cable.model->lanes)
		sff8636_monitors(card, map);
	else
		map[2] = 0x04; /* flat memory */
	if (page == 0) {
		sff8636_identity(card, map);
	} else if (page == 3) {
		put_limits(map + 128, temperature_limits);
		put_limits(map + 144, supply_limits);
		put_limits(map + 176, lane_limits[RX_POWER]);
		put_limits(map + 184, lane_limits[BIAS]);
		put_limits(map + 192, lane_limits[TX_POWER]);
	}
	return address == MLX5_I2C_ADDR_LOW && page <= 3;
}

static void cmis_lower(const struct card *card, u8 *map)
{
	uint lanes = card->cable.model->lanes, limit;

	map[0] = card->cable.model->identifier;
	map[1] = 0x50;	 /* revision 5.0 */
	map[3] = 3 << 1; /* ready */
	map[90] = 0xff;	 /* there is one application */
	if (!lanes) {
		map[2] = 0x80;			  /* flat memory */
		map[85] = 0x03;			  /* passive copper */
		put_big(map + 86, 4, 0x1d018801); /* 400G CR8 */
		return;
	}
	map[85] = 0x01;						    /* multimode fibre */
	put_big(map + 86, 4, lanes == 8 ? 0x11108801 : 0x4f114401); /* 400G SR8 or SR4 */
	for (limit = 0; limit < N_LIMITS; limit++)
		map[9] |= beyond(temperature(card), temperature_limits, limit) << limit;
	put_big(map + 14, 2, temperature(card));
	put_big(map + 16, 2, SUPPLY);
}

static void cmis_identity(const struct card *card, u8 *map)
{
	map[128] = card->cable.model->identifier;
	put_label(card, map + 129, map + 148, 2, map + 166);
	if (card->cable.model->lanes) {
		map[203] = 0x0c;			     /* an MPO connector */
		map[210] = 0xff << card->cable.model->lanes; /* the lanes that it lacks */
	} else {
		map[202] = 0x40 | 2; /* metres */
		map[203] = 0x23;     /* no connector */
		map[212] = 0x0a;     /* plain copper */
	}
	put_checksum(map, 128, 222);
}

static void cmis_lanes(const struct card *card, u8 *map, uint monitor, uint values, uint alarms)
{
	uint lane, limit;

	put_lanes(card, map + values, monitor);
	for (lane = 0; lane < card->cable.model->lanes; lane++)
		for (limit = 0; limit < N_LIMITS; limit++)
			if (beyond(reading(card, monitor, lane), lane_limits[monitor], limit))
				map[alarms + limit] |= BIT(lane);
}

static bool cmis(const struct card *card, u8 *map, u8 address, u8 page)
{
	cmis_lower(card, map);
	switch (page) {
	case 0x00:
		cmis_identity(card, map);
		break;
	case 0x01:
		put_big(map + 138, 2, WAVELENGTH_NM * 20);
		map[151] = 0x10; /* received power is an average */
		map[159] = 0x03; /* it monitors temperature and supply */
		map[160] = 0x07; /* and bias and both powers */
		put_checksum(map, 130, 255);
		break;
	case 0x02:
		put_limits(map + 128, temperature_limits);
		put_limits(map + 136, supply_limits);
		put_limits(map + 176, lane_limits[TX_POWER]);
		put_limits(map + 184, lane_limits[BIAS]);
		put_limits(map + 192, lane_limits[RX_POWER]);
		put_checksum(map, 128, 255);
		break;
	case 0x10:
		break;
	case 0x11:
		memset(map + 128, 0x44, card->cable.model->lanes / 2); /* activated */
		cmis_lanes(card, map, TX_POWER, 154, 139);
		cmis_lanes(card, map, BIAS, 170, 143);
		cmis_lanes(card, map, RX_POWER, 186, 149);
		break;
	default:
		return false;
	}
	return address == MLX5_I2C_ADDR_LOW;
}

static const struct model models[] = {
	/* clang-format off */
	{ "qsfpdd", cmis, 0x18, 8 },
	{ "osfp", cmis, 0x19, 8 },
	{ "qsfp112", cmis, 0x1e, 4 },
	{ "copper", cmis, 0x18 },
	{ "qsfp28", sff8636, 0x11, 4 },
	{ "copper28", sff8636, 0x11 },
	{ "sfp", sff8472, 0x03, 1 },
	{ "none" },
	/* clang-format on */
};

static bool present(const struct card *card)
{
	return card->cable.model->fill && !card->cable.removed;
}

bool cable_has_sensor(const struct card *card)
{
	return present(card) && card->cable.model->lanes;
}

static u8 read_memory(const struct card *card, void *reg)
{
	uint first = MLX5_GET(mcia_reg, reg, device_address), bytes = MLX5_GET(mcia_reg, reg, size);
	u8 page = MLX5_GET(mcia_reg, reg, page_number), map[MAP_BYTES] = {};
	const struct model *model = card->cable.model;

	if (!present(card))
		return NOT_CONNECTED;
	if (bytes > MAX_READ_BYTES || first + bytes > MAP_BYTES || (page && !model->lanes) ||
	    !model->fill(card, map, MLX5_GET(mcia_reg, reg, i2c_device_address), page))
		return I2C_ERROR;
	/* The kernels have different names for the data, which follows four words. */
	memcpy(reg + 16, map + first, bytes);
	return 0;
}

int mcia(struct card *card, void *reg, bool write)
{
	u8 status;

	if (card->virtual)
		return MLX5_CMD_STAT_BAD_PARAM_ERR;
	status = read_memory(card, reg);
	MLX5_SET(mcia_reg, reg, status, status);
	return 0;
}

const struct model *find_model(const char *name)
{
	uint i;

	for (i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(models[i].name, name))
			return &models[i];
	return NULL;
}

void cable_init(struct card *card)
{
	struct dentry *dir = debugfs_create_dir("cable", card->dir);
	struct cable *cable = &card->cable;
	char name[32];
	uint i, lane;

	atomic_set(&cable->millidegrees, 45000);
	debugfs_create_atomic_t("millidegrees", 0644, dir, &cable->millidegrees);
	debugfs_create_bool("removed", 0644, dir, &cable->removed);
	for (i = 0; i < N_MONITORS; i++)
		for (lane = 0; lane < cable->model->lanes; lane++) {
			cable->lanes[i][lane] = monitors[i].first + lane * monitors[i].increment;
			snprintf(name, sizeof(name), "%s_%u", monitors[i].name, lane);
			debugfs_create_u32(name, 0644, dir, &cable->lanes[i][lane]);
		}
}
