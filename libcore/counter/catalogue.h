/* What is known about counters by their names. No device is ever recognised by its own name. */
#pragma once

#include "libcore/driver/driver.h"

/* Counters of one name have different widths on different cards. */
enum rt_width {
	RT_WIDTH_64,
	RT_WIDTH_NARROW, /* 32 bits where the driver's table says so */
	RT_WIDTH_PMA,	 /* the width of the counter's field in PortCounters */
};

/* A 64-bit count of class other. */
static inline struct rt_counter rt_plain_counter(const char *name)
{
	struct rt_counter counter = { .bits = 64, .scale = 1, .parent = RT_NO_COUNTER };

	RT_COPY(counter.name, name);
	return counter;
}

/* Fills in a counter from its name. One of an unknown name is plain. */
void rt_catalogue_describe(struct rt_counter *counter, const char *name, enum rt_width width);
/* The line of a driver's table that has this name, or NULL. */
const struct rt_class_entry *rt_catalogue_entry(const char *name);

static inline bool rt_catalogue_knows(const char *name)
{
	return rt_catalogue_entry(name);
}

typedef bool rt_has_counter_fn(const void *port, const char *name);
/* Finds the port's counter that also counts the events of `name`. `parent` has RT_NAME_MAX bytes.
 */
bool rt_catalogue_parent(const char *name, rt_has_counter_fn *has, const void *port, char *parent);

const char *rt_role_name(enum rt_role role);

/* The counter of role RT_UNREAD. A port that has it leaves every class's sum unknown. */
static inline struct rt_counter rt_unread_counter(void)
{
	struct rt_counter counter;

	rt_catalogue_describe(&counter, rt_role_name(RT_UNREAD), RT_WIDTH_64);
	counter.lane = RT_LANE_SLOW;
	return counter;
}

/* Returns RT_ROLES for a counter without a role. */
enum rt_role rt_role_of(const char *name);
const char *rt_class_name(enum rt_class class);
const char *rt_kind_name(uint64_t kind);
const char *rt_type_name(uint64_t type);
/* These three return -ENOENT for an unknown name. */
int rt_class_parse(const char *name);
int rt_kind_parse(const char *name);
int rt_type_parse(const char *name);
const char *rt_state_name(uint64_t state);
const char *rt_phys_state_name(uint64_t state);
/* For a counter of RT_KIND_REAL whose file counts in thousandths, as hwmon's do. */
int rt_parse_thousandths(const char *text, uint64_t *raw);
int rt_parse_state(const char *text, uint64_t *value); /* "4: ACTIVE", or "ACTIVE" */
