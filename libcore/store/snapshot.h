/* A reading of every counter of some ports, of any number of hosts. See docs/formats.md. */
#pragma once

#include "libcore/counter/delta.h"
#include "libcore/counter/stream.h"
#include "libcore/store/input_buffer.h"
#include "libcore/util/map.h"

#define RT_SNAPSHOT_FORMAT 2
#define RT_SNAPSHOT_MAX_PORTS 2000000
/* From here on a double, and so jq, cannot hold every integer. */
#define RT_EXACT_IN_DOUBLE (UINT64_C(1) << 53)
#define RT_VALUE_MODULUS 65536

struct rt_entry {
	uint64_t raw, mono_ns;
	uint32_t counter; /* in rt_snapshot.counters */
	bool known;
};

struct rt_rise {
	uint32_t counter; /* in rt_snapshot.counters */
	struct rt_delta delta;
};

/* What a recording saw of a port on the way to its last values. */
struct rt_history {
	const struct rt_snapshot_port *origin; /* the port at the recording's start, or NULL */
	struct rt_rise *rises;
	size_t n_rises;
	uint64_t first_ns;
	uint32_t runs; /* of unbroken samples; 0 for a port that is not from a recording */
	uint32_t departures;
};

struct rt_snapshot_port {
	struct rt_port port; /* has no counters of its own */
	struct rt_entry *entries;
	size_t n_entries;
	uint64_t mono_ns, wall_ns; /* of its newest entry */
	int64_t host_ports;	   /* how many its host had, selected or not; -1 if unknown */
	struct rt_history history;
	bool gone;     /* rt_snapshot_finish() drops it */
	bool vanished; /* it had gone by the recording's end, and is kept for its history */
};

struct rt_snapshot {
	struct rt_snapshot_port **ports;
	struct rt_counter *counters; /* each description once */
	size_t n_ports, n_counters;
	struct rt_map port_index, counter_index;
	struct rt_map host_sizes; /* how many ports each host has */
	char **texts;		  /* each once */
	struct rt_map text_index; /* by raw value */
	bool has_duplicate_names; /* some name has more than one description */
	bool json;		  /* the form of the file that it came from */
};

void rt_snapshot_free(struct rt_snapshot *snapshot);

/*
 * The port of that host, device and number, which is added if need be. One of another boot or
 * registration gives way to the newer; `*held` is NULL if that is not this one.
 * -E2BIG past RT_MAX_PORTS on one host, or RT_SNAPSHOT_MAX_PORTS in all.
 */
int rt_snapshot_find_or_add(struct rt_snapshot *snapshot, const struct rt_port *port,
			    uint64_t wall_ns, struct rt_snapshot_port **stored);
/* The port that has this one's name now, or NULL. */
struct rt_snapshot_port *rt_snapshot_find(const struct rt_snapshot *snapshot,
					  const struct rt_port *port);
int rt_snapshot_rename(struct rt_snapshot *snapshot, struct rt_snapshot_port *stored,
		       const char *device);
/* Forgets the values that it held, to hold `port`. */
void rt_snapshot_port_reset(struct rt_snapshot_port *stored, const struct rt_port *port);
/* Returns its place in snapshot->counters. */
ssize_t rt_snapshot_counter(struct rt_snapshot *snapshot, const struct rt_counter *counter);
/* Keeps a copy of the text of an entry of RT_KIND_TEXT. */
int rt_snapshot_add_text(struct rt_snapshot *snapshot, const char *text);
/* The text of such an entry. NULL for any other, for one that is unknown, and for NULL. */
const char *rt_snapshot_text(const struct rt_snapshot *snapshot, const struct rt_entry *entry);
/* The text of the port's counter of that name, or NULL. */
const char *rt_snapshot_fact(const struct rt_snapshot *snapshot,
			     const struct rt_snapshot_port *stored, const char *name);
/* Whether it is a management port that is listed, and was not read. */
bool rt_snapshot_left_alone(const struct rt_snapshot *snapshot,
			    const struct rt_snapshot_port *stored);
/* Keeps the newer of this and what the port has of the same name. -E2BIG past RT_MAX_COUNTERS. */
int rt_snapshot_put(const struct rt_snapshot *snapshot, struct rt_snapshot_port *stored,
		    const struct rt_entry *entry, uint64_t wall_ns);
int rt_snapshot_port_append(struct rt_snapshot_port *stored, const struct rt_entry *entry);
void rt_snapshot_port_set_time(struct rt_snapshot_port *stored, uint64_t mono_ns, uint64_t wall_ns);
/* Sorts the ports, and drops those that have gone. Nothing can be added afterwards. */
void rt_snapshot_finish(struct rt_snapshot *snapshot);
/* How many ports from `start` on are of one host. */
size_t rt_snapshot_host_size(const struct rt_snapshot *snapshot, size_t start);
const struct rt_entry *rt_snapshot_entry(const struct rt_snapshot *snapshot,
					 const struct rt_snapshot_port *stored, const char *name);
/* Whether the port has said anything. One that has not is stuck or broken. */
bool rt_snapshot_answered(const struct rt_snapshot *snapshot,
			  const struct rt_snapshot_port *stored);

/* Says which limits -E2BIG stands for. Returns -EBADMSG. */
int rt_snapshot_too_large(struct rt_input_buffer *input);

/* Adds a file's rows. -EBADMSG leaves the cause in input->problem. */
int rt_snapshot_read(struct rt_snapshot *snapshot, struct rt_input_buffer *input);
