/* The thread that reads one port on the ticks, and leaves its samples in a ring. */
#pragma once

#include "libcore/ring/spsc.h"
#include "libcore/sample/sampler.h"
#include "libcore/sample/side_reader.h"
#include "libcore/sample/timing.h"
#include "libcore/util/fifo_sem.h"
#include "libcore/util/thread.h"

/* The merger writes this, and then tells the readers with rt_reader_command(). */
struct rt_schedule {
	enum rt_sampler_mode mode;
	uint64_t interval, last_tick; /* as in rt_sampler_config */
	uint64_t timeout;	      /* likewise */
	bool wait_for_baseline;
	_Atomic uint64_t origin;    /* the time of tick 0, modulo 2^64; a full sample moves it */
	_Atomic uint64_t full_tick; /* of the latest rt_sampler_full_sample(), or 0 */
	_Atomic enum rt_window_edge full_edge;
	uint64_t finish_tick; /* valid from RT_CMD_FINISH on */
};

static inline uint64_t rt_tick_time(const struct rt_schedule *schedule, uint64_t tick)
{
	int64_t time = (int64_t)(schedule->origin + tick * schedule->interval);

	return (uint64_t)MAX(time, 0);
}

/* The latest tick that is due at `time`. */
static inline uint64_t rt_tick_at(const struct rt_schedule *schedule, uint64_t time)
{
	int64_t elapsed = (int64_t)(time - schedule->origin);

	return (uint64_t)MAX(elapsed, 0) / schedule->interval;
}

/* A tick that is taken early keeps this far from the one before, or its rate would be noisy. */
static inline uint64_t rt_shortest_interval(const struct rt_schedule *schedule)
{
	return MIN(schedule->interval, 50 * RT_MS);
}

/* A reader never goes back to an earlier command. */
enum rt_reader_cmd {
	RT_CMD_NONE,
	RT_CMD_BASELINE, /* take tick 0 */
	RT_CMD_RUN,
	RT_CMD_FINISH, /* take one more tick, of every counter */
	RT_CMD_STOP,
};

/* A sample in the ring. `words` has the presence bits, then the values up to the last present. */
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
	unsigned stagger;	  /* differs between ports, to spread their slow reads */
	_Atomic uint32_t command;
	_Atomic uint32_t woken;	     /* the futex that the thread sleeps on */
	_Atomic uint64_t busy_since; /* 0 between reads */
	_Atomic int wake_fd;	     /* a timer to set off at the next sample, or -1 */

	/* The thread's own. */
	uint64_t taken; /* the latest tick that it has published, or need not */
	struct {
		uint64_t stamp, uncertainty_ns;
	} accepted[RT_LANES];
	uint64_t usual_uncertainty_ns[RT_LANES];
	struct rt_refresh refresh;
	uint64_t refresh_digest;
	unsigned withheld; /* samples in a row, back to back */
	bool has_side_lane, has_side_values;
	struct rt_side_reader side;
	struct rt_helper helpers[RT_HELPERS];
};

/* `plan`, `sources`, `schedule`, `card`, `host` and `stagger` must be filled in first. */
int rt_reader_start(struct rt_reader *reader);
/* Also wakes the reader, so that it sees any change of the schedule. */
void rt_reader_command(struct rt_reader *reader, enum rt_reader_cmd command);
