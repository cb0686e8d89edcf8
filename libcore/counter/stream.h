/* What the sampler and the file readers have in common: they yield items through next(). */
#pragma once

#include "libcore/counter/port.h"

enum rt_item_type {
	RT_ITEM_ADDED,	 /* comes before a port's samples */
	RT_ITEM_RENAMED, /* port->device has changed; `text` is the old name */
	RT_ITEM_REMOVED, /* the port may be freed at the next call; `end` says why */
	RT_ITEM_SAMPLE,
	RT_ITEM_TICK,  /* every sample of tick `sample.tick` has been given */
	RT_ITEM_FAULT, /* counter `text` and `count - 1` others cannot be read: `error` */
	RT_ITEM_NOTE,
	RT_ITEM_UNFINISHED, /* a recording has stopped without its last sample */
	RT_ITEM_DAMAGE,	    /* at byte `count` of a file; `error` is -ENODATA for a torn tail */
};

#define RT_NOTE_MAX 1024 /* a text, with its terminator */

enum rt_note_kind {
	RT_NOTE_MARK,
	RT_NOTE_EVENT,	/* of the control path */
	RT_NOTE_SERIES, /* a process moved `bytes` in direction `name`, up to now */
	RT_NOTE_KINDS,
};

/* Something in a recording beside the samples. */
struct rt_note {
	enum rt_note_kind kind;
	uint64_t mono_ns, wall_ns, duration_ns, bytes;
	uint32_t pid;
	const char *host, *name, *comm, *detail;
};

/* What an item points to is valid until the next call. */
struct rt_item {
	enum rt_item_type type;
	struct rt_port *port;
	struct rt_sample sample;
	const struct rt_note *note;
	const char *text;
	size_t count;
	int error;
	enum rt_end end;
};

struct rt_stream {
	/* 1 with an item, 0 at the end, -EAGAIN at `deadline` or on a signal, or another -errno. */
	int (*next)(struct rt_stream *stream, struct rt_item *item, uint64_t deadline);
};
