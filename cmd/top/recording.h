/* The recording that `r` starts and stops: a window of top's stream between two full samples. */
#pragma once

#include "cmd/stream/live_sampler.h"
#include "cmd/stream/recording_file.h"

struct recording {
	enum {
		RECORDING_OFF,
		RECORDING_STARTING, /* `first_tick` has not come yet */
		RECORDING_ON,
	} state;
	bool has_baseline; /* `first_tick` is complete */
	bool stop; /* the caller sets this, and the recording ends after one more full sample */
	uint64_t first_tick, last_tick;
	struct live *live;
	struct recording_file file;
};

/* A failure is reported, and leaves the recording off. */
void recording_start(struct recording *recording, struct live *live);
void recording_take(struct recording *recording, const struct rt_item *item);
/* Call this between ticks, and a few times a second. */
void recording_poll(struct recording *recording);
void recording_close(struct recording *recording);
