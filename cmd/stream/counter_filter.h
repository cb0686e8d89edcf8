/* The counters that --counters names: by class, by name or by glob. */
#pragma once

#include "cmd/cli/options.h"

/* The distinct counters that have been on offer, in the order in which they came. */
struct offered {
	struct rt_counter *counters;
	size_t count;
	size_t guess;
};

bool named_by(const char *list, const struct rt_counter *counter);
bool named_by_item(const char *item, const struct rt_counter *counter);
void offered_add(struct offered *offered, const struct rt_counter *counter);
/* In the shape of vocabulary.has_counter. */
bool offered_has(const void *offered, const char *name);
/* Reports an item of the list that matches nothing on offer and is no name that we know. */
int named_check(const char *list, const struct offered *offered);
