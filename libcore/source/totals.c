/* Chooses a port's mapping by the counters that it has, and finds the parts of its totals. */
#include "libcore/source/source.h"

bool rt_mapping_reads(const struct rt_mapping *mapping, const struct rt_source *source)
{
	return mapping->source ? rt_same(mapping->source, source->name) :
				 source == &rt_source_hw_counters;
}

static bool fits(const struct rt_inventory *inventory, const struct rt_mapping *mapping)
{
	for (size_t i = 0; i < RT_COUNT(mapping->required) && mapping->required[i]; i++) {
		const struct rt_driver_counter *native =
			rt_inventory_find(inventory, mapping->required[i]);

		if (!native || !rt_mapping_reads(mapping, native->source))
			return false;
	}
	for (size_t i = 0; i < inventory->n_natives; i++)
		if (rt_mapping_reads(mapping, inventory->natives[i].source))
			return true;
	return false;
}

const struct rt_mapping *rt_inventory_mapping(const struct rt_inventory *inventory)
{
	const struct rt_mapping *mapping, *best = NULL;

	rt_drivers_for_each(mapping, mappings) {
		bool used = mapping->source || mapping->required[0];

		if (used && (!best || mapping->rank < best->rank) && fits(inventory, mapping))
			best = mapping;
	}
	return best;
}

/* Where counters/ has 32 bits and soon stops, counters_ext/ has the same counter in 64. */
static const struct rt_driver_counter *wide_twin(const struct rt_inventory *inventory,
						 const struct rt_driver_counter *native)
{
	const struct rt_driver_counter *twin;
	char name[RT_NAME_MAX + 3];

	snprintf(name, sizeof(name), "%s_64", native->name);
	twin = rt_inventory_find(inventory, name);
	return twin && twin->source == &rt_source_counters_ext ? twin : NULL;
}

size_t rt_inventory_total(const struct rt_inventory *inventory, const struct rt_mapping *mapping,
			  enum rt_role role, const struct rt_driver_counter *parts[RT_MAX_PARTS])
{
	const char *const *names = mapping->totals[role];
	size_t count = 0;

	if (inventory->flits && rt_role_is_bytes(role) &&
	    rt_mapping_reads(mapping, &rt_source_pma_traffic))
		return 0;
	for (size_t i = 0; i < RT_MAX_PARTS && names[i]; i++) {
		parts[count] = rt_inventory_find(inventory, names[i]);
		count += parts[count] && parts[count]->source == parts[0]->source;
	}
	if (count == 1 && (parts[1] = wide_twin(inventory, parts[0])))
		return 2;
	if (count)
		return count;
	parts[0] = rt_inventory_find(inventory, rt_role_name(role));
	return parts[0] && parts[0]->source->gives_totals;
}
