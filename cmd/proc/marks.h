/* Carries marks from `rdmatop mark` to the recorder, through a ring in shared memory. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/ring/mpsc.h"

typedef void note_fn(void *context, const struct rt_note *note);

/* Makes the ring, and names it in the environment, where the child's processes find it. */
void marks_open(struct rt_mpsc *ring);
void marks_drain(struct rt_mpsc *ring, note_fn *fn, void *context);
/* Warns of marks that were lost. */
void marks_close(struct rt_mpsc *ring);
/* Returns -ENOENT or -ESHUTDOWN if no recorder is listening. */
int marks_send(const char *text, uint64_t mono_ns);
