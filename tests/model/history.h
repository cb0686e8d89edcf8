/* An invented stretch of one host's life: what its ports show at each tick, and what really was. */
#pragma once

#include <stdio.h>

#include "libcore/counter/catalogue.h"

#define MAX_TICKS 24
#define MAX_HISTORY_PORTS 4

enum model_counter {
	TX_BYTES,
	RX_BYTES,
	TX_PACKETS,
	RX_PACKETS,
	LINK_STATE,
	LINK_RATE,
	SYMBOL_ERROR,
	LINK_DOWNED,
	XMIT_DISCARDS,
	WRITE_REQUESTS,
	SEQUENCE_ERRORS,
	ICRC_ERRORS,
	ECN_MARKS,
	VENDOR_GAUGE, /* a gauge that the catalogue does not know */
	LATE_COMER,   /* a port has it only once it has been described anew */
	MODEL_COUNTERS,
};

enum model_gate {
	ERRORS,
	RETRANSMITS,
	LINK_CHANGES,
	MODEL_GATES
};

/* A port as a reader finds it at one tick. */
struct port_view {
	bool present, stalled;
	bool unlisted; /* its hw_counters cannot be listed */
	bool has_late_comer;
	unsigned name, dev_index, registration;
	uint32_t unreadable; /* a bit a counter */
	uint64_t values[MODEL_COUNTERS];
};

struct truth {
	bool rose[MODEL_GATES];
	bool lossy;   /* something happened that may leave a gate undecided */
	bool cleared; /* some counters were set back to 0 */
	bool erased;  /* and those beside them were too small to show it */
	bool renamed, joined;
};

struct history {
	unsigned n_ports, ticks;
	uint64_t interval_ns;
	bool has_guids;
	struct port_view views[MAX_TICKS + 1][MAX_HISTORY_PORTS];
	int64_t clock_steps_ns[MAX_TICKS + 1]; /* how far the wall clock has been set, in all */
	struct truth truth;
	char story[4096]; /* for the message of a failure */
};

void history_invent(struct history *history);
struct rt_counter history_counter(enum model_counter counter);

/* In sampler.c, which stands in for libcore's. A single read is of `tick`; a stream is of all. */
void sampler_play(const struct history *history, unsigned tick);
