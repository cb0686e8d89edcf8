/* The counters that --counters names: by class, by name or by glob. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/cond/conditions.h"

/* The distinct counters that have been on offer, in the order in which they came. */
struct available_counters {
	struct rt_counter *counters;
	size_t count;
	size_t guess;
};

bool counter_filter_matches(const char *list, const struct rt_counter *counter);
bool counter_filter_item_matches(const char *item, const struct rt_counter *counter);
void available_counters_add(struct available_counters *available_counters,
			    const struct rt_counter *counter);
/* In the shape of name_scope.find_counter. */
const struct rt_counter *available_counters_find(const void *available_counters, const char *name);
/* Reports an item of the list that matches nothing on offer and is no name that we know. */
int counter_filter_check(const char *list, const struct available_counters *available_counters);
/*
 * For rt_wishes.names: what the options name that is none of `fields`, and that a port does not
 * offer unasked. NULL if there is nothing; else the caller frees it. `conditions` may be NULL.
 */
char *counter_filter_wishes(const struct options *options, const struct conditions *conditions,
			    struct table fields);
