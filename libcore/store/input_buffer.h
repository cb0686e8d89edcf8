/*
 * A window that slides over an input, so that parsers see it in one piece. The input is any run of
 * plain parts and gzip members, as `cat` joins them.
 */
#pragma once

#include "libcore/util/base.h"

struct rt_feed_source;

struct rt_feed {
	struct rt_feed_source *source; /* NULL for an input in memory */
	char *buffer;
	size_t size;
	char *at, *end;	 /* the unread bytes; 16 zero bytes follow them */
	uint64_t before; /* bytes of the input that came before `buffer` */
	bool ended;
	char problem[400]; /* what is wrong with the input, after -EBADMSG */
};

/* "-" is standard input. */
int rt_feed_open(struct rt_feed *feed, const char *path);
int rt_feed_from_memory(struct rt_feed *feed, const void *data, size_t size);
void rt_feed_close(struct rt_feed *feed);
/* Waits for no more than `length` bytes. After an error, every later call fails alike. */
int rt_feed_refill(struct rt_feed *feed, size_t length);
/* Sets `problem` and returns -EBADMSG, unless a failed read or damaged gzip data is the cause. */
int rt_feed_complain(struct rt_feed *feed, const char *format, ...) RT_PRINTF(2, 3);
/* Whether the window is empty, and more depends on the writer of a pipe. */
bool rt_feed_may_wait(const struct rt_feed *feed);

/*
 * A plain part does not say where it ends, and binary data can hold gzip's magic number by chance.
 * So a parser asks between its records whether a gzip member begins there, and if so enters it.
 * Entering empties the window.
 */
bool rt_feed_at_gzip(const struct rt_feed *feed);
int rt_feed_enter_gzip(struct rt_feed *feed);

static inline size_t rt_feed_left(const struct rt_feed *feed)
{
	return (size_t)(feed->end - feed->at);
}

/* Brings `length` bytes into the window, or all that are left. Pointers into it go stale. */
static inline int rt_feed_need(struct rt_feed *feed, size_t length)
{
	return rt_feed_left(feed) >= length || feed->ended ? 0 : rt_feed_refill(feed, length);
}

static inline uint64_t rt_feed_offset(const struct rt_feed *feed)
{
	return feed->before + (uint64_t)(feed->at - feed->buffer);
}
