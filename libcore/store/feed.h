/* A window that slides over an input, plain or gzip, so that parsers see it in one piece. */
#pragma once

#include "libcore/base.h"

struct gzFile_s;

struct rt_feed {
	struct gzFile_s *file;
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
int rt_feed_refill(struct rt_feed *feed, size_t length);
/* Sets `problem`, and returns -EBADMSG. */
int rt_feed_complain(struct rt_feed *feed, const char *format, ...) RT_PRINTF(2, 3);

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
