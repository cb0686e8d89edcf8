/* A recording that is being written to a file. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/output/output.h"
#include "libcore/store/recording.h"

struct taping {
	struct output out;
	struct rt_recorder *recorder;
	uint64_t flushed, bytes;
	int error;
	bool whole; /* set before the close if the stream has ended with a sample of everything */
};

/* Returns a status. taping_close() is due in any case. */
int taping_open(struct taping *taping, const char *pattern, bool overwrite, uint64_t interval_ns);
void taping_put(struct taping *taping, const struct rt_item *item);
/* In the shape of a note_fn. It fills in the wall time. */
void taping_note(void *taping, const struct rt_note *note);
/* Call it often: it writes twice a second. */
void taping_tend(struct taping *taping);
int taping_close(struct taping *taping, int status);
