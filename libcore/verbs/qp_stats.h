/* Creates and reads the shared memory in which the shim counts. */
#pragma once

#include "libcore/verbs/names.h"
#include "libcore/verbs/qp_stats_shm.h"

struct rt_qp_stats {
	struct rt_qp_stats_header *header;
	int fd;
};

/* A private copy of a slot's counters. */
struct rt_qp_counts {
	uint64_t messages[RT_VERBS], bytes[RT_VERBS], errors[RT_STATUSES], sizes[RT_SIZE_BUCKETS];
};

/* A private copy of a slot's description. */
struct rt_qp_info {
	uint64_t created_ns, destroyed_ns;
	uint32_t pid, qpn, type, port, mtu, peer_qpn;
	char comm[16], device[64], peer[RT_ADDRESS_MAX];
	bool uncounted;		/* the counts are unknown, not 0 */
	bool on_efa, vendor_cq; /* as in struct rt_qp_slot */
};

/* Creates the shared memory, and names it in the environment for a job. */
int rt_qp_stats_open(struct rt_qp_stats *qp_stats);
void rt_qp_stats_close(struct rt_qp_stats *qp_stats);
/* The first slot in use from `index` on, or NULL. */
const struct rt_qp_slot *rt_qp_stats_next(const struct rt_qp_stats *qp_stats, size_t *index);

void rt_slot_describe(const struct rt_qp_slot *slot, struct rt_qp_info *info);
void rt_slot_counts(const struct rt_qp_slot *slot, struct rt_qp_counts *counts);
uint64_t rt_slot_bytes(const struct rt_qp_slot *slot, enum rt_verb verb);
/* Leaves in `counts` the rise since `earlier`. */
void rt_qp_counts_subtract(struct rt_qp_counts *counts, const struct rt_qp_counts *earlier);
/* The largest size seen in the bucket that holds the quantile `share`, or -1 without messages. */
int64_t rt_qp_counts_size(const struct rt_qp_counts *counts, const struct rt_qp_slot *slot,
			  double share);
/* Such as "RETRY_EXC_ERR:1,WR_FLUSH_ERR:15". */
void rt_qp_counts_errors(const struct rt_qp_counts *counts, char *text, size_t size);
