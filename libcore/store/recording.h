/* Recordings: a stream of items in a compact file, and back. docs/formats.md has the layout. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/store/input_buffer.h"

struct rt_recorder;
struct rt_replay;

/* Returns 0 or -errno. It is given whole chunks only. */
typedef int rt_sink_fn(void *context, const void *data, size_t length);

struct rt_recorder_config {
	rt_sink_fn *sink;
	void *context;
	const char *host;
	uint64_t interval_ns;
};

int rt_recorder_open(struct rt_recorder **recorder, const struct rt_recorder_config *config);
/* After an error, every call returns that error. */
int rt_recorder_put(struct rt_recorder *recorder, const struct rt_item *item);
/* Writes what has gathered. The caller does so at least once a second. */
int rt_recorder_flush(struct rt_recorder *recorder);
/* Likewise, and says that the stream has ended, with a last reading of everything. */
int rt_recorder_finish(struct rt_recorder *recorder);
void rt_recorder_close(struct rt_recorder *recorder);

/* Looks at the start of a feed, and consumes nothing. */
bool rt_is_recording(struct rt_input_buffer *input);
/*
 * Reads one recording, or several in a row. Each port is removed at its recording's end. Damage is
 * an item; a format that is too new is -EBADMSG from next(), with the cause in feed->problem.
 */
int rt_replay_open(struct rt_replay **replay, struct rt_input_buffer *input);
struct rt_stream *rt_replay_stream(struct rt_replay *replay);
void rt_replay_close(struct rt_replay *replay);
