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
	if (class >= 0)
		return counter->class == class;
	return !fnmatch(item, counter->name, 0) || !fnmatch(item, rt_base_name(counter->name), 0);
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

	for (size_t i = 0; at == all->count && i < all->count; i++)
		if (strcmp(rt_base_name(all->counters[i].name), name) == 0)
			at = i;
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

/* Whether a port may have such a counter, which only a dear search would find. */
static bool takes_search(const char *name, struct table fields)
{
	const struct rt_class_entry *entry = rt_catalogue_entry(name);

	if (table_find(fields, name) >= 0 || names_port_count(name) || rt_class_parse(name) >= 0)
		return false;
	return !entry || entry->ethtool || entry->kind == RT_KIND_REAL || entry->in_format_2;
}

char *counter_filter_wishes(const struct options *options, const struct conditions *conditions,
			    struct table fields)
{
	char item[RT_NAME_MAX * 2], *all, *kept = NULL;
	const char *list;
	size_t length;
	FILE *out = xcheck(open_memstream(&all, &length));

	list = options->counters;
	/* A bare '*' means the usual counters, and not the thousands that a netdev's queues have.
	 */
	while (rt_list_next(&list, item, sizeof(item)))
		fprintf(out, "%s,", strcmp(item, "*") == 0 ? "" : item);
	if (conditions)
		conditions_write_names(conditions, out);
	fputs(fields.count && options->fields ? options->fields : "", out);
	die_on_oom(fclose(out));
	for (list = all; rt_list_next(&list, item, sizeof(item));) {
		char *before = kept;

		if (table_find(fields, item) < 0)
			cut_rate_suffix(item);
		if (!takes_search(item, fields))
			continue;
		kept = xasprintf("%s%s,", before ? before : "", item);
		free(before);
	}
	free(all);
	return kept;
}
