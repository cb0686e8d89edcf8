/* Snapshots, for commands: taken now, read from a file, and written as rows. */
#pragma once

#include "cmd/stream/live_sampler.h"
#include "cmd/stream/rows.h"
#include "libcore/store/snapshot.h"
#include "libcore/store/snapshot_fields.h"

extern const struct column snapshot_columns[SNAP_COLUMNS];

/* The classes that a counter can have, for column.value_name. */
const char *counter_class_name(uint64_t class);
/* How often a recording reads it, if `named` is the list from --counters. */
enum rt_cadence recording_cadence(const char *named, const struct rt_counter *counter);

struct snapshot_request {
	struct conditions *conditions; /* name further counters, and hear of silent ports */
	struct table fields;	       /* of the command's rows */
	bool allow_no_match;	       /* a name in the selection may match nothing */
	bool quality;		       /* as in struct rt_wishes */
	bool traffic_only;	       /* leave out whatever is dear to find */
};

/* Reads every counter of the selected ports. */
int snapshot_take(struct rt_snapshot *snapshot, const struct options *options,
		  struct snapshot_request asked);
/* Drops the other hosts from the snapshot in the file `path`. It is an error if ours is not there.
 */
int snapshot_keep_own_host(struct rt_snapshot *snapshot, const char *path, bool *had_others);
/* In the shape of name_scope.find_counter, for a list of snapshots that ends in NULL. */
const struct rt_counter *snapshots_find(const void *context, const char *name);

struct cell value_cell(const struct rt_counter *counter, const struct rt_entry *entry);
/* One row. `entry->counter` is not looked at. */
void snapshot_fill(struct cell *cells, const struct rt_port *port, const struct rt_counter *counter,
		   const struct rt_entry *entry, uint64_t wall_ns, int64_t host_ports);
/* For a value that is missing because the whole device is silent, and not because it is refused. */
void snapshot_mark_unknown(struct cell *cells);
/* For a port with unread counters: leaves the gates that are put to rows undecided. */
void snapshot_note_unread(struct conditions *conditions, const struct rt_port *port);
void snapshot_fill_held(struct cell *cells, const struct rt_snapshot *snapshot,
			const struct rt_snapshot_port *stored, size_t index);
void snapshot_count(struct port_counts *port_counts, const struct rt_snapshot *snapshot,
		    const struct rt_snapshot_port *stored);
