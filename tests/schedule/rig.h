/* The real sampler, on a plain tree whose reads take virtual time, and a log of what it yields. */
#pragma once

#include "libcore/sample/sampler.h"
#include "tests/schedule/clock.h"
#include "tests/unit/check.h"

#define READ_NS (10 * RT_US) /* of one file */
#define MAX_DEVICES 8

/* Device `i` is named dev<i>. Its tx_bytes is the time in microseconds. All times count from 0. */
struct device {
	uint64_t stuck_from, stuck_until; /* a read that starts in between ends at `stuck_until` */
	uint64_t refresh_ns;		  /* tx_bytes moves only this often; set before rig_add() */
	ino_t inode;
};

/* An item of the stream. */
struct event {
	enum rt_item_type type;
	int device;
	uint64_t given; /* when next() returned it */
	uint64_t tick, time, missed;
	bool late, joined, incomplete;
	bool full, has_state, has_tx; /* which counters it has */
	uint64_t tx, tx_stamp;
	enum rt_end end;
};

struct rig {
	struct device devices[MAX_DEVICES];
	struct rt_sampler *sampler;
	struct event events[20000];
	size_t n_events;
	bool ended;
};

extern struct rig rig;

uint64_t rig_now(void);
void rig_add(int device);
/* The device's folder. The result lasts until the next call. */
const char *rig_path(int device);
/* Adds `devices` devices, and opens the sampler. Traffic is read every tick, and the rest slowly.
 */
void rig_open(int devices, struct rt_sampler_config config);
/* Logs items until `time` or the end of the stream. */
void rig_run(uint64_t time);
/* Returns how many readers were still stuck a second later. */
int rig_close(void);

/* The first such event. The test fails if there is none. */
const struct event *rig_event(enum rt_item_type type, int device);
const struct event *rig_sample(int device, uint64_t tick);
const struct event *rig_last_sample(int device);
size_t rig_count(enum rt_item_type type, int device);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `each` */
#define for_each_sample(each, of)                                                             \
	for (const struct event *each = rig.events; each < rig.events + rig.n_events; each++) \
		if (each->type == RT_ITEM_SAMPLE && each->device == (of))
/* NOLINTEND(bugprone-macro-parentheses) */

/* At `expected`, or later by no more than a few reads. */
static inline bool at(uint64_t time, uint64_t expected)
{
	if (time >= expected && time <= expected + RT_MS)
		return true;
	fprintf(stderr, "# %.3f ms is not %.3f ms\n", (double)time / 1e6, (double)expected / 1e6);
	return false;
}
