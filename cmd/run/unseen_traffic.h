/* Finds traffic that went around the shim. */
#pragma once

#include "libcore/store/snapshot.h"
#include "libcore/verbs/qp_stats.h"

/* Warns of each port that sent much more between the snapshots than the board accounts for. */
void bypass_check(const struct rt_board *board, const struct rt_snapshot *before,
		  const struct rt_snapshot *after);
