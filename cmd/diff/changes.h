/* The rows of `diff`: a counter each, from two snapshots. */
#pragma once

#include "cmd/stream/snapshots.h"

/* Checks the names in the options against the counters of `snapshots`, which ends in NULL. */
int changes_begin(struct rows *rows, const struct rt_snapshot *const *snapshots);
/*
 * Both are finished snapshots. `same_hosts` says that both looked at every host that either has.
 * With `carry`, counters that could not be read in `after` get their entries from `before`.
 */
int changes_put(struct rows *rows, const struct rt_snapshot *before, struct rt_snapshot *after,
		bool same_hosts, bool carry);
