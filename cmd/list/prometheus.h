/*
 * A snapshot for node_exporter's textfile collector. A value that is unknown or saturated has no
 * sample, because a flat line would read as a rate of 0; another metric says why it is missing.
 */
#pragma once

#include "cmd/output/output.h"
#include "libcore/store/snapshot.h"

/* `keep` has a flag for each entry, port after port. */
void prometheus_write(struct output *out, const struct rt_snapshot *snapshot, const bool *keep);
