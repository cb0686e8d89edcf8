#include "libcore/store/input_buffer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define WINDOW_BYTES ((size_t)256 << 10)
#define FIRST_READ_BYTES ((size_t)4 << 10) /* some callers only want to know the kind of file */
#define PACKED_READ_BYTES ((size_t)64 << 10)
#define MAX_CHECKED_BYTES ((size_t)256 << 20)
#define PADDING 16

#define GZIP_MAGIC "\x1f\x8b"
#define GZIP_MAGIC_BYTES 2
#define GZIP_ONLY 16 /* added to the window bits of inflateInit2() */

enum part {
	PART_UNKNOWN, /* at the start, and after each gzip member */
	PART_PLAIN,
	PART_GZIP,
};

struct rt_input_source {
	int fd;
	int error;
	bool regular, started, at_eof;
	enum part part;
	uint64_t part_offset; /* where the part began, as rt_input_offset() counts */
	uint64_t members;     /* gzip members that have ended */

	/* Bytes that are read but not yet in the window are at zlib.next_in, within `pending`. */
	unsigned char *pending;
	size_t pending_size;
	z_stream zlib;
	bool zlib_ready;
};

static void set_end(struct rt_input_buffer *input, char *end)
{
	input->end = end;
	memset(end, 0, PADDING);
}

/* The unread bytes must be at the start of the buffer. */
static int resize(struct rt_input_buffer *input, size_t size)
{
	size_t left = input->buffer ? rt_input_left(input) : 0;
	char *buffer = realloc(input->buffer, size + PADDING);

	if (!buffer)
		return -ENOMEM;
	input->at = input->buffer = buffer;
	input->size = size;
	set_end(input, buffer + left);
	return 0;
}

int rt_input_open(struct rt_input_buffer *input, const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					  open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat st;

	*input = (struct rt_input_buffer){ 0 };
	if (fd < 0)
		return rt_errno();
	input->source = calloc(1, sizeof(*input->source));
	if (!input->source) {
		close(fd);
		return -ENOMEM;
	}
	input->source->fd = fd;
	input->source->regular = fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
	return resize(input, WINDOW_BYTES);
}

int rt_input_from_memory(struct rt_input_buffer *input, const void *data, size_t size)
{
	*input = (struct rt_input_buffer){ .ended = true };
	if (resize(input, size))
		return -ENOMEM;
	set_end(input, mempcpy(input->buffer, data, size));
	return 0;
}

void rt_input_close(struct rt_input_buffer *input)
{
	struct rt_input_source *source = input->source;

	if (source) {
		if (source->zlib_ready)
			inflateEnd(&source->zlib);
		close(source->fd);
		free(source->pending);
	}
	free(source);
	free(input->buffer);
	input->source = NULL;
	input->buffer = NULL;
}

/* Reads once. Returns the length, which is 0 only at the end of the input, or -errno. */
static ssize_t read_some(struct rt_input_source *source, void *to, size_t room)
{
	while (!source->at_eof) {
		ssize_t got = read(source->fd, to, room);

		if (got > 0)
			return got;
		if (got == 0)
			source->at_eof = true;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return rt_errno();
	}
	return 0;
}

/* Moves the pending bytes to `offset` in their buffer, and leaves room for a read after them. */
static int move_pending(struct rt_input_source *source, size_t offset)
{
	z_stream *zlib = &source->zlib;
	size_t from = zlib->avail_in ? (size_t)(zlib->next_in - source->pending) : 0;
	size_t size = offset + zlib->avail_in + PACKED_READ_BYTES;

	if (size > source->pending_size) {
		unsigned char *pending = realloc(source->pending, size);

		if (!pending)
			return -ENOMEM;
		source->pending = pending;
		source->pending_size = size;
	}
	zlib->next_in = memmove(source->pending + offset, source->pending + from, zlib->avail_in);
	return 0;
}

/* Reads until `length` bytes are pending, or the input ends. */
static int need_pending(struct rt_input_source *source, size_t length)
{
	while (source->zlib.avail_in < length && !source->at_eof) {
		ssize_t got = move_pending(source, 0);

		if (!got)
			got = read_some(source, source->pending + source->zlib.avail_in,
					source->started ? PACKED_READ_BYTES : FIRST_READ_BYTES);
		if (got < 0)
			return (int)got;
		source->zlib.avail_in += (unsigned)got;
	}
	return 0;
}

static int begin_part(struct rt_input_buffer *input)
{
	struct rt_input_source *source = input->source;
	z_stream *zlib = &source->zlib;
	int err = need_pending(source, GZIP_MAGIC_BYTES);

	if (err)
		return err;
	source->part_offset = rt_input_offset(input) + rt_input_left(input);
	if (!zlib->avail_in ||
	    memcmp(zlib->next_in, GZIP_MAGIC, MIN(zlib->avail_in, GZIP_MAGIC_BYTES)) != 0) {
		source->part = PART_PLAIN;
		return 0;
	}
	if ((source->zlib_ready ? inflateReset(zlib) : inflateInit2(zlib, MAX_WBITS + GZIP_ONLY)) !=
	    Z_OK)
		return -ENOMEM;
	source->zlib_ready = true;
	source->part = PART_GZIP;
	return 0;
}

static ssize_t read_plain(struct rt_input_buffer *input, size_t room)
{
	z_stream *zlib = &input->source->zlib;
	size_t length = MIN(room, zlib->avail_in);
	ssize_t got;

	if (length) {
		memcpy(input->end, zlib->next_in, length);
		zlib->next_in += length;
		zlib->avail_in -= (unsigned)length;
		return (ssize_t)length;
	}
	got = read_some(input->source, input->end, room);
	input->ended = got == 0;
	return got;
}

/* Returns how many bytes it has unpacked, which may be none, or -errno. */
static ssize_t read_gzip(struct rt_input_buffer *input, char *to, size_t room)
{
	struct rt_input_source *source = input->source;
	z_stream *zlib = &source->zlib;
	int status;

	zlib->next_out = (unsigned char *)to;
	zlib->avail_out = (unsigned)room;
	status = inflate(zlib, Z_NO_FLUSH);
	if (status == Z_STREAM_END) {
		source->part = PART_UNKNOWN;
		source->members++;
	} else if (status == Z_BUF_ERROR && !source->at_eof) { /* inflate() needs more input */
		return need_pending(source, 1);
	} else if (status == Z_BUF_ERROR) {
		RT_COPY(input->problem, "its gzip data is cut off");
		return -EBADMSG;
	} else if (status == Z_MEM_ERROR) {
		return -ENOMEM;
	} else if (status != Z_OK) {
		snprintf(input->problem, sizeof(input->problem), "its gzip data is damaged (%s)",
			 zlib->msg ? zlib->msg : zError(status));
		return -EBADMSG;
	}
	return (ssize_t)(room - zlib->avail_out);
}

/* Makes room for `length` unread bytes, and for a large read. */
static int slide(struct rt_input_buffer *input, size_t length)
{
	size_t left = rt_input_left(input), wanted = length + WINDOW_BYTES / 2;

	/* A pipe gives little at a time, and moving the window for each read would be slow. */
	if ((size_t)(input->at - input->buffer) + wanted <= input->size)
		return 0;
	input->before = rt_input_offset(input);
	input->at = memmove(input->buffer, input->at, left);
	set_end(input, input->at + left);
	return wanted > input->size ? resize(input, length + WINDOW_BYTES) : 0;
}

int rt_input_refill(struct rt_input_buffer *input, size_t length)
{
	struct rt_input_source *source = input->source;

	if (!source->error)
		source->error = slide(input, length);
	while (!source->error && !input->ended && rt_input_left(input) < length) {
		size_t room = source->started ? input->size - (size_t)(input->end - input->buffer) :
						FIRST_READ_BYTES;
		ssize_t got;

		if (source->part == PART_UNKNOWN)
			got = begin_part(input);
		else if (source->part == PART_PLAIN)
			got = read_plain(input, room);
		else
			got = read_gzip(input, input->end, room);
		source->error = (int)MIN(got, 0);
		source->started |= got > 0;
		set_end(input, input->end + MAX(got, 0));
	}
	return source->error;
}

bool rt_input_may_wait(const struct rt_input_buffer *input)
{
	return input->source && !input->source->regular && !input->ended && !rt_input_left(input);
}

static bool in_plain_part(const struct rt_input_buffer *input)
{
	return input->source && input->source->part == PART_PLAIN &&
	       rt_input_offset(input) >= input->source->part_offset;
}

bool rt_input_at_gzip(const struct rt_input_buffer *input)
{
	/* Checking the method and the reserved flags makes a chance match 2048 times rarer. */
	return memcmp(input->at, GZIP_MAGIC, GZIP_MAGIC_BYTES) == 0 && input->at[2] == Z_DEFLATED &&
	       !(input->at[3] & 0xe0) && in_plain_part(input);
}

int rt_input_enter_gzip(struct rt_input_buffer *input)
{
	struct rt_input_source *source = input->source;
	size_t left = rt_input_left(input);

	if (move_pending(source, left))
		return -ENOMEM;
	source->zlib.next_in = memcpy(source->pending, input->at, left);
	source->zlib.avail_in += (unsigned)left;
	source->part = PART_UNKNOWN;
	input->ended = false;
	set_end(input, input->at);
	return 0;
}

/*
 * A member's checksum is at its end, so the parser may fail on damaged data before zlib notices.
 * Inflate the rest of the member, so that the message can name the real cause.
 */
static void check_rest_of_member(struct rt_input_buffer *input)
{
	struct rt_input_source *source = input->source;
	struct pollfd readable = { .fd = source->fd, .events = POLLIN };
	char scratch[16 << 10];

	for (size_t checked = 0; !source->error && source->part == PART_GZIP &&
				 checked < MAX_CHECKED_BYTES &&
				 (source->zlib.avail_in || poll(&readable, 1, 0) > 0);) {
		ssize_t got = read_gzip(input, scratch, sizeof(scratch));

		source->error = (int)MIN(got, 0);
		checked += (size_t)MAX(got, 0);
	}
}

int rt_input_complain(struct rt_input_buffer *input, const char *format, ...)
{
	struct rt_input_source *source = input->source;
	size_t length;
	va_list args;

	if (source && !source->error)
		check_rest_of_member(input);
	if (source && source->error)
		return source->error;
	va_start(args, format);
	vsnprintf(input->problem, sizeof(input->problem), format, args);
	va_end(args);
	length = strlen(input->problem);
	if (source && source->members && in_plain_part(input) &&
	    rt_input_offset(input) + rt_input_left(input) > source->part_offset)
		rt_copy(input->problem + length, sizeof(input->problem) - length,
			" (in what follows the gzip data)");
	if (source)
		source->error = -EBADMSG;
	return -EBADMSG;
}
