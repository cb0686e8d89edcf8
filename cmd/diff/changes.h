/* The rows of `diff`: a counter each, from two snapshots. */
#pragma once

#include "cmd/stream/snapshots.h"

extern const struct table changes_fields;

/* Checks the names in the options against the counters of `snapshots`, which ends in NULL. */
int changes_begin(struct rows *rows, const struct rt_snapshot *const *snapshots);
struct changes_config {
	bool all;	 /* also the counters that did not move */
	bool same_hosts; /* both snapshots looked at every host that either has */
	bool carry; /* counters that could not be read in `after` get their entries from `before` */
};

/* Both are finished snapshots. */
int changes_put(struct rows *rows, const struct rt_snapshot *before, struct rt_snapshot *after,
		struct changes_config config);
