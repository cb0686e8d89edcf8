/* A recording that is being written to a file. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/output/output.h"
#include "libcore/store/recording.h"

struct recording_file {
	struct output out;
	struct rt_recorder *recorder;
	uint64_t flushed, bytes;
	int error;
	bool whole; /* set before the close if the stream has ended with a sample of everything */
};

/* Returns a status. recording_file_close() is due in any case. */
int recording_file_open(struct recording_file *recording_file, const char *pattern,
			enum output_mode mode, uint64_t interval_ns);
void recording_file_put(struct recording_file *recording_file, const struct rt_item *item);
/* In the shape of a note_fn. It fills in the wall time. */
void recording_file_note(void *recording_file, const struct rt_note *note);
/* Call it often: it writes twice a second. */
void recording_file_flush_if_due(struct recording_file *recording_file);
int recording_file_close(struct recording_file *recording_file, int status);
