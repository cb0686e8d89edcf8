/* The types that every command shares: ports, their counters, and samples of those. */
#pragma once

#include "libcore/util/base.h"

#define RT_NAME_MAX 64 /* with the terminator; the kernel's limit for a device */
#define RT_HOST_MAX 256
#define RT_MAX_PORTS 4096    /* of one host */
#define RT_MAX_COUNTERS 4096 /* of one port */
#define RT_NO_COUNTER (-1)

enum rt_class {
	RT_CLASS_OTHER,
	RT_CLASS_TRAFFIC,
	RT_CLASS_LINK,
	RT_CLASS_GAUGE,
	/* The next five have a sum. */
	RT_CLASS_ERRORS,
	RT_CLASS_APP_ERRORS,
	RT_CLASS_RETRANSMITS,
	RT_CLASS_CONGESTION,
	RT_CLASS_LINK_CHANGES, /* has no members: it is worked out from the link's counters */
	RT_CLASS_QUALITY,      /* tells of a link's margin, and rises on healthy links too */
	RT_CLASS_INFO,	       /* what the port is, and how it is set up */
	RT_CLASSES,
};

static inline bool rt_class_has_sum(int class)
{
	return class >= RT_CLASS_ERRORS && class <= RT_CLASS_LINK_CHANGES;
}

/* What a counter does at the top of its width. */
enum rt_kind {
	RT_KIND_COUNTS, /* never gets there, so a fall is a reset */
	RT_KIND_WRAPS,
	RT_KIND_SATURATES,
	RT_KIND_LEVEL, /* a gauge or a setting: it has no delta */
	RT_KIND_REAL,  /* a level with a sign and a fraction; its raw value has a double's bits */
	RT_KIND_TEXT,  /* a level whose raw value is a hash of its text; only in snapshots */
	RT_KINDS,
};

static inline double rt_real_of(uint64_t raw)
{
	double real;

	return *(double *)memcpy(&real, &raw, sizeof(real));
}

static inline uint64_t rt_raw_of(double real)
{
	uint64_t raw;

	return *(uint64_t *)memcpy(&raw, &real, sizeof(raw));
}

/* One bit is dropped, since all ones stand for a value that could not be read. */
static inline uint64_t rt_text_raw(const char *text)
{
	return rt_hash(RT_HASH_START, text, strlen(text)) >> 1;
}

/* Counters of one lane are read together and share a time stamp. */
enum rt_lane {
	RT_LANE_TRAFFIC, /* every tick, from the source of the traffic totals */
	RT_LANE_EXTRA,	 /* every tick, from elsewhere */
	RT_LANE_SLOW,	 /* once a second */
	RT_LANE_SIDE, /* seldom, and on a thread of their own, since they take a host-wide lock */
	RT_LANES,
};

/* What it takes to read a counter. */
enum rt_cost {
	RT_COST_LOW,	     /* its source's counters are best read together */
	RT_COST_PER_COUNTER, /* a firmware command each, so they are spread over time or threads */
	RT_COST_HOST_LOCK,   /* many commands, under a lock that all of the host's netdevs share */
};

/* Recordings hold these numbers. */
enum rt_port_type {
	RT_TYPE_PHYSICAL,
	RT_TYPE_VIRTUAL,
	RT_TYPE_REPRESENTOR,
	RT_TYPE_MANAGEMENT,
	RT_TYPE_SOFTWARE,
	RT_TYPES,
};

/* Counters that commands find by meaning. */
enum rt_role {
	RT_TX_BYTES,
	RT_RX_BYTES,
	RT_TX_PACKETS,
	RT_RX_PACKETS,
	RT_RX_DROPS,
	RT_LINK_STATE,
	RT_LINK_RATE, /* Mb/s */
	RT_LINK_PHYS_STATE,
	RT_LINK_LID,
	RT_LINK_DOWNED,
	RT_CARRIER_DOWNS,
	RT_UNREAD,    /* never has a value: it stands for counters that could not be listed */
	RT_UNCOUNTED, /* how many processes have queue pairs that hw_counters do not see */
	RT_ROLES,
};

#define RT_TOTALS (RT_RX_DROPS + 1)
#define RT_STATE_DOWN 1
#define RT_STATE_ACTIVE 4

static inline bool rt_role_is_bytes(enum rt_role role)
{
	return role == RT_TX_BYTES || role == RT_RX_BYTES;
}

/* Most samples have only the first four counters, the bytes and packets, so loops unroll for that.
 */
#define RT_TRAFFIC_COUNTERS 4
#define RT_TRAFFIC_ONLY 0xf

struct rt_counter {
	char name[RT_NAME_MAX];
	uint8_t class, kind, lane;
	uint8_t bits;
	uint8_t scale; /* units in one step of the raw value */
	uint8_t cost;  /* files keep neither this nor `optional` */
	bool optional; /* whether the port has it shows only when it is read */
	bool has_parts;
	int16_t parent; /* the counter that counts this one's events too, or RT_NO_COUNTER */
};

static inline bool rt_is_level(const struct rt_counter *counter)
{
	return counter->kind >= RT_KIND_LEVEL;
}

/* A counter of one leg of a bond is named "NETDEV:NAME". This gives the NAME of any counter. */
static inline const char *rt_base_name(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon + 1 : name;
}

/* A port whose counters change, or whose device returns, is a new rt_port. */
struct rt_port {
	char host[RT_HOST_MAX], device[RT_NAME_MAX];
	char boot_id[40], guid[20], link_layer[16], netdev[16]; /* empty if unknown */
	uint32_t number;
	uint32_t generation;   /* tells apart the ports of one stream */
	int64_t dev_index;     /* the kernel's, new at each registration; -1 if unknown */
	char registration[11]; /* unlike dev_index, also new when ib_core is reloaded; or empty */
	bool joined;	       /* it came after the stream had begun */
	bool old_format;       /* it comes from a file of format 1, which has fewer counters */
	uint8_t type;	       /* enum rt_port_type */
	int16_t role[RT_ROLES];
	struct rt_counter *counters; /* a counter's id is its place here */
	size_t n_counters;
};

struct rt_sample {
	uint64_t tick;
	uint64_t mono_ns, wall_ns; /* one instant on both clocks */
	uint64_t stamp[RT_LANES];  /* monotonic, for rates */
	const uint64_t *present;   /* a bit a counter */
	const uint64_t *values;	   /* raw; only those present may be looked at */
	const char *const *texts;  /* by id, for counters of RT_KIND_TEXT; or NULL */
	uint64_t missed;	   /* ticks since the port's last sample that had none */
	bool failed;		   /* a read gave no value; files do not keep this */
	bool final_incomplete;	   /* the last one, which is of every counter, and some could not be
				      read */
	bool late;		   /* the port did not answer, and nothing is present */
};

/* Why a port's samples come to an end. */
enum rt_end {
	RT_END_WHOLE,	 /* the stream has ended, with a last sample of every counter */
	RT_END_CUT,	 /* the stream has ended without one */
	RT_END_DROPPED,	 /* the stream goes on; the port is now excluded, or is described anew */
	RT_END_VANISHED, /* the stream goes on, and the device has gone */
	RT_END_MOVED,	 /* likewise, but it is a virtual function that a pod has taken */
};

/* Finds the roles and wholes of a finished list of counters. */
void rt_port_index(struct rt_port *port);
int rt_port_find(const struct rt_port *port, const char *name);
/* The name of a leg's counter, in `buffer`; or `name` itself if `leg` is NULL. */
const char *rt_name_of_leg(const char *leg, const char *name, char *buffer, size_t size);
/* As rt_port_find(). Where only a bond's legs have such a counter, it finds the first leg's. */
int rt_port_find_any_leg(const struct rt_port *port, const char *name);
/* Natural order of host, device and number: mlx5_2 comes before mlx5_10. */
int rt_port_compare(const struct rt_port *a, const struct rt_port *b);
/* Host, device and number as one key for a map. Returns its length. */
#define RT_PORT_KEY_MAX (RT_HOST_MAX + RT_NAME_MAX + sizeof(uint32_t))
size_t rt_port_key(const struct rt_port *port, char *key);
void rt_port_free(struct rt_port *port);
