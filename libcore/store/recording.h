/* Writes a stream of items as a recording, and replays one. docs/formats.md has the layout. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/store/input_buffer.h"

struct rt_recorder;
struct rt_replay;

/* Takes bytes to write, and returns 0 or -errno. A recorder gives it only whole chunks. */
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
/* Writes the items that were put since the last flush. Call this at least once a second. */
int rt_recorder_flush(struct rt_recorder *recorder);
/* Flushes, and marks the recording as complete: its last samples must have every counter. */
int rt_recorder_finish(struct rt_recorder *recorder);
void rt_recorder_close(struct rt_recorder *recorder);

/* Looks at the start of the input, and consumes nothing. */
bool rt_is_recording(struct rt_input_buffer *input);
/*
 * Reads one recording, or several in a row. Each port is removed at its recording's end. Damage
 * gives RT_ITEM_DAMAGE. For a format that is too new, next() gives -EBADMSG and sets
 * input->problem.
 */
int rt_replay_open(struct rt_replay **replay, struct rt_input_buffer *input);
struct rt_stream *rt_replay_stream(struct rt_replay *replay);
void rt_replay_close(struct rt_replay *replay);
