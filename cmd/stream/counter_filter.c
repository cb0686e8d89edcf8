#include "cmd/stream/counter_filter.h"

#include <fnmatch.h>

#include "cmd/cli/log.h"
#include "libcore/counter/catalogue.h"
#include "libcore/counter/sum.h"
#include "libcore/util/name_list.h"

bool counter_filter_item_matches(const char *item, const struct rt_counter *counter)
{
	int class = rt_class_parse(item);

	if (class == RT_CLASS_LINK_CHANGES)
		return rt_witnesses_link(counter->name);
	return class >= 0 ? counter->class == class : fnmatch(item, counter->name, 0) == 0;
}

bool counter_filter_matches(const char *list, const struct rt_counter *counter)
{
	char item[RT_NAME_MAX * 2];

	while (rt_list_next(&list, item, sizeof(item)))
		if (counter_filter_item_matches(item, counter))
			return true;
	return false;
}

/* Ports mostly have the same counters in one order, so the search starts after the last hit. */
static size_t position(const struct available_counters *available_counters, const char *name)
{
	for (size_t i = 0; i < available_counters->count; i++) {
		size_t at = (available_counters->guess + i) % available_counters->count;

		if (strcmp(available_counters->counters[at].name, name) == 0)
			return at;
	}
	return available_counters->count;
}

void available_counters_add(struct available_counters *available_counters,
			    const struct rt_counter *counter)
{
	size_t at = position(available_counters, counter->name);

	if (at == available_counters->count) {
		XGROW(available_counters->counters, available_counters->count);
		available_counters->counters[available_counters->count++] = *counter;
	}
	available_counters->guess = at + 1;
}

const struct rt_counter *available_counters_find(const void *available_counters, const char *name)
{
	const struct available_counters *all = available_counters;
	size_t at = position(all, name);

	return at < all->count ? &all->counters[at] : NULL;
}

int counter_filter_check(const char *list, const struct available_counters *available_counters)
{
	char item[RT_NAME_MAX * 2];

	while (rt_list_next(&list, item, sizeof(item))) {
		bool found = rt_class_parse(item) >= 0 || rt_catalogue_knows(item);

		for (size_t i = 0; !found && i < available_counters->count; i++)
			found = counter_filter_item_matches(item, &available_counters->counters[i]);
		if (!found)
			return fail("--counters: '%s' is no class and matches no counter; "
				    "'rdmatop list --counters' shows them",
				    item);
	}
	return EXIT_OK;
}
