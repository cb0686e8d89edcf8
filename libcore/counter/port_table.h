/*
 * What one consumer of a stream keeps for each port. Each consumer has a table of its own, so any
 * number of them can read the same items.
 */
#pragma once

#include "libcore/counter/meter.h"
#include "libcore/counter/stream.h"

/* The consumer sets the first three fields, and zeroes the rest. */
struct rt_port_table {
	size_t entry_size;
	bool metered; /* an entry begins with a struct rt_meter, which the table makes */
	void (*release)(void *entry); /* frees what else an entry holds; may be NULL */

	void **entries; /* by port->generation; NULL where there is no port */
	size_t size;
	void *removed;
};

#define RT_PORT_TABLE(type, ...) ((struct rt_port_table){ .entry_size = sizeof(type), __VA_ARGS__ })

#define rt_port_table_for_each(entry, table)             \
	for (size_t at_ = 0; at_ < (table)->size; at_++) \
		if (((entry) = (table)->entries[at_]))

int rt_port_table_change(struct rt_port_table *table, const struct rt_item *item, void **entry);
void rt_port_table_free(struct rt_port_table *table);

static inline void *rt_port_table_find(const struct rt_port_table *table,
				       const struct rt_port *port)
{
	return port && port->generation < table->size ? table->entries[port->generation] : NULL;
}

/*
 * Gives the entry of the item's port, or NULL if there is none. RT_ITEM_ADDED makes one, of zeros.
 * After RT_ITEM_REMOVED it is out of the table, and is valid until the table next changes.
 */
static inline int rt_port_table_follow(struct rt_port_table *table, const struct rt_item *item,
				       void **entry)
{
	*entry = rt_port_table_find(table, item->port);
	return item->type == RT_ITEM_ADDED || item->type == RT_ITEM_REMOVED ?
		       rt_port_table_change(table, item, entry) :
		       0;
}
