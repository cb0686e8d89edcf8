#include "cmd/stream/counter_filter.h"

#include <fnmatch.h>

#include "cmd/cli/log.h"
#include "libcore/counter/catalogue.h"
#include "libcore/counter/meter.h"
#include "libcore/util/name_list.h"

bool named_by_item(const char *item, const struct rt_counter *counter)
{
	int class = rt_class_parse(item);

	if (class == RT_CLASS_LINK_CHANGES)
		return rt_witnesses_link(counter->name);
	return class >= 0 ? counter->class == class : fnmatch(item, counter->name, 0) == 0;
}

bool named_by(const char *list, const struct rt_counter *counter)
{
	char item[RT_NAME_MAX * 2];

	while (rt_list_next(&list, item, sizeof(item)))
		if (named_by_item(item, counter))
			return true;
	return false;
}

/* Ports mostly have the same counters in one order, so the search starts after the last hit. */
static size_t position(const struct offered *offered, const char *name)
{
	for (size_t i = 0; i < offered->count; i++) {
		size_t at = (offered->guess + i) % offered->count;

		if (strcmp(offered->counters[at].name, name) == 0)
			return at;
	}
	return offered->count;
}

void offered_add(struct offered *offered, const struct rt_counter *counter)
{
	size_t at = position(offered, counter->name);

	if (at == offered->count) {
		MUST_GROW(offered->counters, offered->count);
		offered->counters[offered->count++] = *counter;
	}
	offered->guess = at + 1;
}

bool offered_has(const void *offered, const char *name)
{
	return position(offered, name) < ((const struct offered *)offered)->count;
}

int named_check(const char *list, const struct offered *offered)
{
	char item[RT_NAME_MAX * 2];

	while (rt_list_next(&list, item, sizeof(item))) {
		bool found = rt_class_parse(item) >= 0 || rt_catalogue_knows(item);

		for (size_t i = 0; !found && i < offered->count; i++)
			found = named_by_item(item, &offered->counters[i]);
		if (!found)
			return fail("--counters: '%s' is no class and matches no counter; "
				    "'rdmatop list --counters' shows them",
				    item);
	}
	return STATUS_FINE;
}
