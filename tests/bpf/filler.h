#pragma once

#include <bpf/bpf.h>
#include <sched.h>

#include "filler.skel.h"
#include "libcore/util/base.h"

/* NULL without privilege. */
static inline struct filler_bpf *filler_open(bool perf, size_t size)
{
	struct filler_bpf *filler;

	libbpf_set_print(NULL);
	filler = filler_bpf__open();
	if (!filler || bpf_map__set_max_entries(filler->maps.ring, (uint32_t)size) ||
	    filler_bpf__load(filler)) {
		filler_bpf__destroy(filler);
		return NULL;
	}
	filler->bss->use_perf = perf;
	return filler;
}

static inline int filler_map(const struct filler_bpf *filler)
{
	return bpf_map__fd(filler->bss->use_perf ? filler->maps.perf_rings : filler->maps.ring);
}

static inline int filler_run(const struct filler_bpf *filler, uint64_t records)
{
	static const char packet[64];
	struct bpf_test_run_opts options = { sizeof(options), .data_in = packet,
					     .data_size_in = sizeof(packet),
					     .repeat = (int)records };

	return bpf_prog_test_run_opts(bpf_program__fd(filler->progs.fill), &options);
}

/* Perf rings keep order only within a CPU. */
static inline int filler_stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)sched_getcpu(), &set);
	return sched_setaffinity(0, sizeof(set), &set);
}
