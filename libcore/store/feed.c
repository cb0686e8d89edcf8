#include "libcore/store/feed.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define STEP ((size_t)256 << 10)
#define PADDING 16

static int resize(struct rt_feed *feed, size_t size)
{
	size_t left = feed->buffer ? rt_feed_left(feed) : 0;
	char *buffer = realloc(feed->buffer, size + PADDING);

	if (!buffer)
		return -ENOMEM;
	feed->at = feed->buffer = buffer;
	feed->end = buffer + left;
	feed->size = size;
	memset(feed->end, 0, PADDING);
	return 0;
}

int rt_feed_open(struct rt_feed *feed, const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					  open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	*feed = (struct rt_feed){ 0 };
	if (fd < 0)
		return rt_errno();
	feed->file = gzdopen(fd, "r");
	if (feed->file)
		return resize(feed, STEP);
	close(fd);
	return -ENOMEM;
}

int rt_feed_from_memory(struct rt_feed *feed, const void *data, size_t size)
{
	*feed = (struct rt_feed){ .ended = true };
	if (resize(feed, size))
		return -ENOMEM;
	feed->end = mempcpy(feed->buffer, data, size);
	memset(feed->end, 0, PADDING);
	return 0;
}

void rt_feed_close(struct rt_feed *feed)
{
	if (feed->file)
		gzclose(feed->file);
	free(feed->buffer);
	feed->file = NULL;
	feed->buffer = NULL;
}

int rt_feed_refill(struct rt_feed *feed, size_t length)
{
	size_t left = rt_feed_left(feed), room;
	int got, status;

	feed->before = rt_feed_offset(feed);
	feed->at = memmove(feed->buffer, feed->at, left);
	feed->end = feed->at + left;
	if (length + STEP / 2 > feed->size && resize(feed, length + STEP))
		return -ENOMEM;
	room = feed->size - left;
	got = gzread(feed->file, feed->end, (unsigned)room);
	feed->end += MAX(got, 0);
	memset(feed->end, 0, PADDING);
	feed->ended = got < (int)room;
	gzerror(feed->file, &status);
	if (status == Z_ERRNO)
		return rt_errno();
	return status == Z_OK ? 0 : rt_feed_complain(feed, "its gzip data is damaged or cut off");
}

int rt_feed_complain(struct rt_feed *feed, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(feed->problem, sizeof(feed->problem), format, args);
	va_end(args);
	return -EBADMSG;
}
