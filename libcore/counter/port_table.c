#include "libcore/counter/port_table.h"

static void free_entry(const struct rt_port_table *table, void *entry)
{
	if (entry && table->release)
		table->release(entry);
	if (entry && table->metered)
		rt_meter_free(entry);
	free(entry);
}

int rt_port_table_change(struct rt_port_table *table, const struct rt_item *item, void **entry)
{
	size_t at = item->port->generation;

	for (; table->size <= at; table->entries[table->size++] = NULL)
		if (RT_GROW(table->entries, table->size))
			return -ENOMEM;
	free_entry(table, table->removed);
	table->removed = table->entries[at];
	table->entries[at] = NULL;
	if (item->type == RT_ITEM_REMOVED)
		return 0;
	*entry = calloc(1, table->entry_size);
	if (*entry && table->metered && rt_meter_init(*entry, item->port)) {
		free(*entry);
		*entry = NULL;
	}
	table->entries[at] = *entry;
	return *entry ? 0 : -ENOMEM;
}

void rt_port_table_free(struct rt_port_table *table)
{
	while (table->size)
		free_entry(table, table->entries[--table->size]);
	free_entry(table, table->removed);
	free(table->entries);
	table->entries = NULL;
	table->removed = NULL;
}
