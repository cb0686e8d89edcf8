#include "cmd/output/output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "cmd/cli/log.h"
#include "libcore/store/recording.h"
#include "libcore/util/name_list.h"

char *output_path(const char *pattern)
{
	char *path;
	size_t length;
	FILE *stream = xcheck(open_memstream(&path, &length));

	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || !at[1] || !strchr("hp%", at[1]))
			fputc(*at, stream);
		else if (*++at == 'p')
			fprintf(stream, "%d", getpid());
		else
			for (const char *c = *at == 'h' ? own_host_name() : "%"; *c; c++)
				fputc(*c == '/' ? '_' : *c, stream);
	}
	fclose(stream);
	return xcheck(path);
}

/* These names stand for a descriptor, which may be a log that is being appended to. Else -1. */
static int named_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	uint64_t fd;

	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	for (size_t i = 0; i < RT_COUNT(folders); i++)
		if (strncmp(path, folders[i], strlen(folders[i])) == 0 &&
		    rt_parse_number(path + strlen(folders[i]), &fd) == 0 && fd <= INT_MAX)
			return (int)fd;
	return strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

static int open_file(struct output *out, enum output_mode mode)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
	struct stat st;

	if (stat(out->name, &st) == 0 && !S_ISREG(st.st_mode))
		return open(out->name, flags);
	if (mode == OUTPUT_REPLACE)
		return replacement_open(&out->replacement, out->name);
	return open(out->name, flags | O_CREAT | (mode == OUTPUT_NEW ? O_EXCL : O_TRUNC), 0666);
}

static bool is_recording(const char *path)
{
	struct rt_input_buffer input;
	bool found = rt_input_open(&input, path) == 0 && rt_is_recording(&input);

	rt_input_close(&input);
	return found;
}

static bool is_file(const char *input, const struct stat *file)
{
	struct stat st;

	return input &&
	       (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &st) : stat(input, &st)) == 0 &&
	       st.st_dev == file->st_dev && st.st_ino == file->st_ino;
}

static int check_file(const struct options *options, const char *path)
{
	struct stat file;
	bool input;

	/* One that is closed now could be one of our own by the time of writing. */
	if (named_descriptor(path) >= 0)
		return fcntl(named_descriptor(path), F_GETFD) < 0 ?
			       fail_with(-EBADF, "cannot write %s", path) :
			       EXIT_OK;
	if (GIVEN(options, FORCE) || stat(path, &file) || !S_ISREG(file.st_mode))
		return EXIT_OK;
	input = is_file(options->merge, &file);
	for (size_t i = 0; i < options->arguments.count; i++)
		input |= is_file(options->arguments.all[i], &file);
	if (input)
		return fail("%s is an input, which -o would destroy", path);
	return is_recording(path) ?
		       fail("%s is a recording, which only 'record --force' overwrites", path) :
		       EXIT_OK;
}

int output_check(const struct options *options)
{
	char *path = options->output ? output_path(options->output) : NULL;
	int status = path ? check_file(options, path) : EXIT_OK;

	free(path);
	return status;
}

int output_open(struct output *out, const char *pattern, enum output_mode mode, int otherwise)
{
	*out = (struct output){ .fd = pattern ? named_descriptor(pattern) : otherwise };
	if (out->fd >= 0 || !pattern) {
		out->name = xcheck(strdup(out->fd == STDOUT_FILENO ? "standard output" :
					  pattern		   ? pattern :
								     "standard error"));
	} else {
		out->name = output_path(pattern);
		out->fd = open_file(out, mode);
		if (out->fd < 0 && errno == EEXIST)
			return fail("%s exists; --force overwrites it", out->name);
		if (out->fd < 0)
			return fail_with(rt_errno(), "cannot write %s", out->name);
		out->owned = true;
		if (rt_ends_with(out->name, ".gz"))
			out->gzip = xcheck(gzdopen(fcntl(out->fd, F_DUPFD_CLOEXEC, 0), "w1"));
	}
	out->terminal = isatty(out->fd);
	return EXIT_OK;
}

void output_flush(struct output *out)
{
	for (size_t done = 0; done < out->used && !out->error;) {
		ssize_t length = out->gzip ? gzwrite(out->gzip, out->buffer + done,
						     (unsigned)(out->used - done)) :
					     write(out->fd, out->buffer + done, out->used - done);

		if (length > 0)
			done += (size_t)length;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = out->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			out->error = rt_errno();
	}
	if (out->gzip && out->used && !out->replacement.target && !out->error &&
	    gzflush(out->gzip, Z_SYNC_FLUSH))
		out->error = rt_errno();
	out->used = 0;
}

void output_enlarge(struct output *out, size_t length)
{
	out->size = MAX(2 * (out->used + length), 4096);
	out->buffer = xcheck(realloc(out->buffer, out->size));
}

void output_write(struct output *out, const void *data, size_t length)
{
	output_advance(out, mempcpy(output_room(out, length + 1), data, length));
	output_flush_if_full(out);
}

void output_printf(struct output *out, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	output_write(out, text, strlen(text));
	free(text);
}

int output_close(struct output *out, int status)
{
	bool replacing = out->replacement.target;

	if (!replacing || status != EXIT_ERROR)
		output_flush(out);
	if (out->gzip && gzclose(out->gzip) != Z_OK && !out->error)
		out->error = rt_errno();
	if (replacing && status != EXIT_ERROR && !out->error)
		out->error = replacement_install(&out->replacement, out->fd);
	if (out->owned && close(out->fd) && !out->error)
		out->error = rt_errno();
	replacement_free(&out->replacement);
	if (out->error && out->error != -EPIPE)
		status = fail_with(out->error, "cannot write %s", out->name);
	free(out->name);
	free(out->buffer);
	*out = (struct output){ 0 };
	return status;
}
