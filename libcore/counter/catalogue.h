/* What is known about counters by their names. No device is ever recognised by its own name. */
#pragma once

#include "libcore/counter/port.h"

/* Where a native counter is read. */
enum rt_source {
	RT_SOURCE_PMA_WIDE, /* counters/: the traffic files, of 64 bits on most cards */
	RT_SOURCE_PMA,	    /* counters/: the other files, PortCounters */
	RT_SOURCE_HW,	    /* the port's hw_counters/, or netlink */
	RT_SOURCE_DEVICE,   /* the device's hw_counters/ */
	RT_SOURCE_EXT,	    /* counters_ext/, in vendors' kernels */
	RT_SOURCE_LINK,	    /* state, rate and the like */
	RT_SOURCE_NETDEV,   /* the sysfs folder of the port's network device */
	RT_SOURCE_ETHTOOL,
	RT_SOURCE_RXE, /* our own BPF count of Soft-RoCE's bytes */
	RT_SOURCES,
};

#define RT_MAX_PARTS 3

/* How one family of drivers reports traffic. It applies where all of `required_counters` exist. */
struct rt_mapping {
	const char *family;
	enum rt_source source;
	const char *required_counters[2];
	const char *totals[RT_TOTALS][RT_MAX_PARTS]; /* each is the sum of those parts that exist */
	uint8_t byte_scale;
	uint16_t refresh_ms; /* the values move only this often; 0 if always fresh */
};

/* In order of precedence, ended by a NULL family. */
extern const struct rt_mapping rt_mappings[];

/* A field of a performance management block. Offsets are in bits, and 0 means absent. */
struct rt_pma_field {
	const char *name;
	uint16_t offset, wide_offset; /* in PortCounters and in PortCountersExtended */
	uint8_t bits;		      /* in PortCounters */
};

const struct rt_pma_field *rt_pma_field(const char *name);

/*
 * Fills in a native counter from its name; one that is not known is a 64-bit count of class other.
 * `wide` says that the source's counters have 64 bits where other cards' have 32.
 */
void rt_catalogue_describe(struct rt_counter *counter, const char *name, enum rt_source source,
			   bool wide);
bool rt_catalogue_knows(const char *name);

typedef bool rt_has_counter_fn(const void *port, const char *name);
/* Finds the port's counter that counts this one's events too. `parent` has RT_NAME_MAX bytes. */
bool rt_catalogue_parent(const char *name, rt_has_counter_fn *has, const void *port, char *parent);

const char *rt_role_name(enum rt_role role);

/* The counter of role RT_UNREAD. A port that has it leaves every class's sum unknown. */
static inline struct rt_counter rt_unread_counter(void)
{
	struct rt_counter counter;

	rt_catalogue_describe(&counter, rt_role_name(RT_UNREAD), RT_SOURCE_HW, true);
	counter.lane = RT_LANE_SLOW;
	return counter;
}

/* RT_ROLES for a counter that has none. */
enum rt_role rt_role_of(const char *name);
const char *rt_class_name(enum rt_class class);
const char *rt_kind_name(enum rt_kind kind);
/* These two return -ENOENT for a name that is none. */
int rt_class_parse(const char *name);
int rt_kind_parse(const char *name);
const char *rt_state_name(uint64_t state);
const char *rt_phys_state_name(uint64_t state);
