/* A recording that is being written to a file. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/output/output.h"
#include "libcore/store/recording.h"

struct recording_file {
	struct output out;
	struct rt_recorder *recorder;
	uint64_t flushed_ns, bytes;
	int error;
	bool whole; /* set before the close if the stream has ended with a sample of everything */
};

/* Returns a status. Call recording_file_close() even after a failure. */
int recording_file_open(struct recording_file *file, const char *pattern, enum output_mode mode,
			uint64_t interval_ns);
void recording_file_put(struct recording_file *file, const struct rt_item *item);
/* A note_fn, which fills in the note's wall time. */
void recording_file_note(void *file, const struct rt_note *note);
/* Writes what has gathered, at most twice a second. Call this often. */
void recording_file_flush_if_due(struct recording_file *file);
int recording_file_close(struct recording_file *file, int status);
