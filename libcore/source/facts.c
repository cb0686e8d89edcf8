/* What a port is, as counters of class info, so that a snapshot has each fact once. */
#include "libcore/device/facts.h"

#include "libcore/source/source.h"
#include "libcore/util/name_list.h"

static int discover(struct rt_inventory *inventory, const struct rt_discovery *at)
{
	const char *list = inventory->wishes.info ? RT_FACT_NAMES : NULL;
	char name[RT_NAME_MAX];
	int err = 0;

	(void)at;
	while (!err && rt_list_next(&list, name, sizeof(name)))
		err = rt_inventory_add(inventory, &rt_source_facts, name,
				       &(struct rt_counter_file){ .optional = true });
	return err;
}

static void take(void *group, const char *name, const char *text, double number)
{
	struct rt_input *input = rt_group_find(group, name);
	bool real = rt_catalogue_entry(name)->kind == RT_KIND_REAL;

	if (input && text)
		rt_input_set_text(input, text);
	else if (input)
		rt_input_set(input, real ? rt_raw_of(number) : (uint64_t)number);
}

static int read_facts(struct rt_source_handle *handle, struct rt_read_group *group)
{
	const struct rt_inventory *inventory = handle->port->inventory;

	rt_facts_read(&(struct rt_fact_request){ handle->port->root, handle->dir, &inventory->addr,
						 inventory->link_layer, inventory->driver, take,
						 group });
	return 0;
}

const struct rt_source rt_source_facts = {
	.name = "facts",
	.label = "info",
	.via = "sysfs",
	.discover = discover,
	.read = read_facts,
};
