/*
 * Makes snapshots of the first and the last values of a stream. The last one's ports also get their
 * history.
 */
#pragma once

#include "libcore/counter/port_table.h"
#include "libcore/store/snapshot.h"

struct rt_snapshot_builder {
	struct rt_snapshot *first; /* may be NULL */
	struct rt_snapshot *last;
	struct rt_port_table ports;
};

struct rt_snapshot_builder rt_snapshot_builder_for(struct rt_snapshot *first,
						   struct rt_snapshot *last);
/* -E2BIG past a snapshot's limits; -EEXIST if two machines have the name of the item's host. */
int rt_snapshot_builder_add(struct rt_snapshot_builder *builder, const struct rt_item *item);
void rt_snapshot_builder_free(struct rt_snapshot_builder *builder);
