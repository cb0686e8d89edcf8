/* Finds traffic that went around the shim. */
#pragma once

#include "libcore/store/snapshot.h"
#include "libcore/verbs/qp_stats.h"

struct rt_unseen_traffic {
	const struct rt_port *port;
	double sent_bytes; /* negative if the port counts only packets */
	double sent_packets, posted_bytes;
};

typedef void rt_unseen_fn(const struct rt_unseen_traffic *unseen);

/* Finds each port that sent much more between the snapshots than `qp_stats` accounts for. */
void rt_find_unseen_traffic(const struct rt_qp_stats *qp_stats, const struct rt_snapshot *before,
			    const struct rt_snapshot *after, rt_unseen_fn *found);
