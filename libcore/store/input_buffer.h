/*
 * A window that slides over a file or pipe, so that a parser sees contiguous bytes. The input is
 * any sequence of plain parts and gzip members, as `cat` joins them.
 */
#pragma once

#include "libcore/util/base.h"

struct rt_input_source;

struct rt_input_buffer {
	struct rt_input_source *source; /* NULL for an input in memory */
	char *buffer;
	size_t size;
	char *at, *end;	 /* the unread bytes; 16 zero bytes follow them */
	uint64_t before; /* bytes of the input that came before `buffer` */
	bool ended;
	char problem[400]; /* what is wrong with the input, after -EBADMSG */
};

/* "-" is standard input. */
int rt_input_open(struct rt_input_buffer *input, const char *path);
int rt_input_from_memory(struct rt_input_buffer *input, const void *data, size_t size);
void rt_input_close(struct rt_input_buffer *input);
/* The slow path of rt_input_need(). After an error, every later call returns that error. */
int rt_input_refill(struct rt_input_buffer *input, size_t length);
/* Sets `problem` and returns -EBADMSG, unless a failed read or damaged gzip data is the cause. */
int rt_input_complain(struct rt_input_buffer *input, const char *format, ...) RT_PRINTF(2, 3);
/* Whether the window is empty, and a refill could block on the writer of a pipe. */
bool rt_input_may_wait(const struct rt_input_buffer *input);

/*
 * A plain part does not say where it ends, and binary data can hold gzip's magic number by chance.
 * So a parser calls rt_input_at_gzip() between its records, and if that is true,
 * rt_input_enter_gzip(), which empties the window.
 */
bool rt_input_at_gzip(const struct rt_input_buffer *input);
int rt_input_enter_gzip(struct rt_input_buffer *input);

static inline size_t rt_input_left(const struct rt_input_buffer *input)
{
	return (size_t)(input->end - input->at);
}

/* Brings `length` bytes into the window, or all that are left. This may move the window. */
static inline int rt_input_need(struct rt_input_buffer *input, size_t length)
{
	return rt_input_left(input) >= length || input->ended ? 0 : rt_input_refill(input, length);
}

static inline uint64_t rt_input_offset(const struct rt_input_buffer *input)
{
	return input->before + (uint64_t)(input->at - input->buffer);
}
