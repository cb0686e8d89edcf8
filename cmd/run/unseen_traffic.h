/* Finds traffic that went around the shim. */
#pragma once

#include "libcore/store/snapshot.h"
#include "libcore/verbs/qp_stats.h"

/* Warns of each port that sent much more between the snapshots than `qp_stats` accounts for. */
void warn_of_unseen_traffic(const struct rt_qp_stats *qp_stats, const struct rt_snapshot *before,
			    const struct rt_snapshot *after);
