/* Puts the shim into a job, and follows its processes for a recording. */
#pragma once

#include "cmd/proc/marks.h"
#include "libcore/util/map.h"
#include "libcore/verbs/qp_stats.h"

struct preload {
	struct rt_qp_stats qp_stats;
	struct rt_map index; /* from a pid to its place in `processes` */
	struct verbs_process *processes;
	size_t n_processes;
	uint64_t last_ns;
};

/* Sets the environment for the job. Returns a status; preload_close() is due in any case. */
int preload_open(struct preload *preload);
/* Reports each process's bytes since the last call. An idle process is reported once, with 0. */
void preload_series(struct preload *preload, note_fn *fn, void *context);
void preload_close(struct preload *preload);
