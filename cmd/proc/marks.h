/* Labels from `rdmatop mark`, on their way to the recorder through the shared ring. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/ring/mpsc.h"

typedef void note_fn(void *context, const struct rt_note *note);

/* Makes the ring, and puts it in the environment for a job. */
void marks_open(struct rt_mpsc *ring);
void marks_drain(struct rt_mpsc *ring, note_fn *fn, void *context);
/* Warns of marks that were lost. */
void marks_close(struct rt_mpsc *ring);
/* -ENOENT or -ESHUTDOWN outside a recording. */
int marks_send(const char *text, uint64_t mono_ns);
