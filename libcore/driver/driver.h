/* What each driver's counters mean, as data. docs/drivers.md explains the choices. */
#pragma once

#include "libcore/counter/port.h"

/* One line for each file of this folder. Where names with a '*' overlap, the earlier line wins. */
#define RT_DRIVERS(X) \
	X(common) \
	X(mlx5) \
	X(ethernet) \
	X(mlx4) \
	X(efa) \
	X(iwarp) \
	X(bnxt_re) \
	X(erdma) \
	X(hns) \
	X(rxe) \
	X(hfi1) \
	X(mana) \
	X(ionic)

/* The most names that all drivers together may have, without and with a '*'. */
#define RT_MAX_PLAIN_NAMES 512
#define RT_MAX_WILD_NAMES 512
#define RT_MAX_PARTS 3

struct rt_class_entry {
	enum rt_class class;
	const char *names;  /* separated by '|'; a '*' stands for any text, and a plain name wins */
	/* Counters that count the same events, among others. The first that a port has applies. */
	const char *parents[2];
	uint8_t bits;	 /* 32 if mlx4 or mlx5 wraps there */
	uint8_t kind;	 /* only for RT_KIND_REAL and RT_KIND_TEXT */
	bool ethtool;	 /* these are statistics of the netdev's driver */
	bool in_format_2; /* a file of format 1 lacks them, though the port had them */
};

#define RT_ETHTOOL .ethtool = true
#define RT_NEW_ETHTOOL .ethtool = true, .in_format_2 = true

/* Which of a driver's counters make up the five totals. */
struct rt_mapping {
	unsigned rank;		 /* of the mappings that fit a port, the lowest rank wins */
	const char *source;	 /* the name of a struct rt_source; NULL means "hw_counters" */
	const char *required[2]; /* the mapping fits a port whose `source` has all of these */
	const char *totals[RT_TOTALS][RT_MAX_PARTS]; /* by role; the parts that exist are summed */
	bool words;		 /* bytes are counted in words of four */
	bool narrow;		 /* the driver is mlx5, so the `bits` of the classes apply */
	bool pma_wraps;		 /* the error counters of counters/ wrap, and do not stop */
	uint16_t refresh_ms;	 /* the values move only this often; 0 if they are always fresh */
};

struct rt_driver {
	struct rt_class_entry classes[32];
	struct rt_mapping mappings[2];
};

#define RT_DECLARE_DRIVER(name) extern const struct rt_driver rt_driver_##name;
#define RT_DRIVER_ADDRESS(name) &rt_driver_##name,
RT_DRIVERS(RT_DECLARE_DRIVER)
static const struct rt_driver *const rt_drivers[] = { RT_DRIVERS(RT_DRIVER_ADDRESS) };

/* Walks `classes` or `mappings` of every driver, with the unused entries, which are all zeros. */
#define rt_drivers_for_each(entry, table) \
	for (size_t driver_ = 0; driver_ < RT_COUNT(rt_drivers); driver_++) \
		for ((entry) = rt_drivers[driver_]->table; \
		     (entry) < rt_drivers[driver_]->table + RT_COUNT(rt_drivers[0]->table); (entry)++)

/* A field of a performance management block. Offsets are in bits, and 0 means absent. */
struct rt_pma_field {
	const char *name;
	uint16_t offset, wide_offset; /* in PortCounters and in PortCountersExtended */
	uint8_t bits;		      /* in PortCounters */
};

const struct rt_pma_field *rt_pma_field(const char *name);
