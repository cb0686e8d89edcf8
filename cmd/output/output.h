/* Buffered writing to stdout or to `-o FILE`. output_close() reports the first error. */
#pragma once

#include "cmd/cli/options.h"
#include "cmd/output/replacement.h"

#define OUTPUT_FLUSH_BYTES (60 << 10) /* with the line that passes it, this fits a pipe */

enum output_mode {
	OUTPUT_STREAM,	  /* truncates the file, and writes as it goes */
	OUTPUT_NEW,	  /* likewise, but a file must not exist */
	OUTPUT_NEXT_FREE, /* likewise, but if job.rec exists it takes job.1.rec, and so on */
	OUTPUT_REPLACE,	  /* replaces the file at the close, whole or not at all */
};

struct output {
	char *name; /* for messages */
	struct replacement replacement;
	struct gzFile_s *gzip; /* for a file whose name ends in .gz */
	int fd, error;
	bool owned; /* we opened `fd`, and so we close it */
	bool terminal;
	char *buffer;
	size_t used, size;
};

/* Call it before any fork: %p is the pid that the user knows, and not the worker's. */
void output_note_pid(void);
/* Refuses an unknown %. `pattern` may be NULL. Returns a status. */
int output_check_pattern(const char *pattern);
/* Expands %h, %j, %p, %t and %%. The caller frees the result. */
char *output_path(const char *pattern);
/* Refuses a -o that names an input, or a recording. Returns a status. */
int output_check(const struct options *options, const struct command *command);
/* A NULL `pattern` means `default_fd`, and "-" means stdout. Returns a status. */
int output_open(struct output *out, const char *pattern, enum output_mode mode, int default_fd);
/* Installs a replacement unless `status` is EXIT_ERROR. Returns `status`, or EXIT_ERROR. */
int output_close(struct output *out, int status);
void output_flush(struct output *out);
void output_write(struct output *out, const void *data, size_t length);
void output_printf(struct output *out, const char *format, ...) RT_PRINTF(2, 3);
void output_enlarge(struct output *out, size_t length);

/* Returns room for `length` bytes. output_advance() then says where the written bytes end. */
static inline char *output_room(struct output *out, size_t length)
{
	if (rt_unlikely(out->size - out->used < length))
		output_enlarge(out, length);
	return out->buffer + out->used;
}

static inline void output_advance(struct output *out, const char *end)
{
	out->used = (size_t)(end - out->buffer);
}

/* Call this between lines, so that a reader never gets half a line. */
static inline void output_flush_if_full(struct output *out)
{
	if (rt_unlikely(out->used >= OUTPUT_FLUSH_BYTES))
		output_flush(out);
}
