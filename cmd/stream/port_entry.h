/* rt_port_table_follow() for commands, which end when memory runs out. */
#pragma once

#include "cmd/cli/log.h"
#include "libcore/counter/port_table.h"

static inline void *port_entry(struct rt_port_table *table, const struct rt_item *item)
{
	void *entry;
	int err = rt_port_table_follow(table, item, &entry);

	if (rt_unlikely(err))
		die_on_oom(err);
	return entry;
}
