/* The thread that reads one port on the ticks, and leaves its samples in a ring. */
#pragma once

#include "libcore/ring/spsc.h"
#include "libcore/sample/plan.h"
#include "libcore/sample/timing.h"
#include "libcore/util/fifo_sem.h"
#include "libcore/util/thread.h"

/* Readers look at `origin` only once told to run, and at `last_tick` once told to finish. */
struct rt_schedule {
	uint64_t interval; /* 0 is back to back */
	uint64_t origin;   /* the time of tick 0 */
	uint64_t limit;	   /* the last tick, or 0 */
	uint64_t last_tick;
	bool once;
};

/* A reader's orders only ever go up. */
enum rt_reader_cmd {
	RT_CMD_NONE,
	RT_CMD_BASELINE, /* take tick 0 */
	RT_CMD_RUN,
	RT_CMD_FINISH, /* take one more, of everything */
	RT_CMD_STOP,
};

/* In the ring. The presence bits follow, and then the values up to the last that is present. */
struct rt_ring_sample {
	uint32_t size;
	bool last, failed, final_incomplete;
	uint64_t tick, mono_ns, stamp[RT_LANES];
	uint64_t words[];
};

#define RT_HELPERS 2

struct rt_helper {
	struct rt_thread thread;
	struct rt_reader *reader;
	struct rt_read_group *group;
};

struct rt_reader {
	struct rt_thread thread;
	struct rt_plan plan;
	struct rt_sources sources;
	const struct rt_schedule *schedule;
	struct rt_spsc *ring;
	struct rt_fifo_sem *card; /* limits the reads in flight on one adapter */
	struct rt_fifo_sem *host; /* and on all of them, or NULL */
	unsigned stagger;
	_Atomic uint32_t command;
	_Atomic uint64_t busy_since; /* 0 between reads */

	/* The thread's own. */
	struct {
		uint64_t stamp, uncertainty_ns;
	} accepted[RT_LANES];
	uint64_t usual_uncertainty_ns[RT_LANES];
	struct rt_refresh refresh;
	uint64_t refresh_digest;
	unsigned withheld;
	struct rt_helper helpers[RT_HELPERS];
};

/* `plan`, `sources`, `schedule`, the gates and `stagger` are the caller's to fill in first. */
int rt_reader_start(struct rt_reader *reader);
void rt_reader_command(struct rt_reader *reader, enum rt_reader_cmd command);
