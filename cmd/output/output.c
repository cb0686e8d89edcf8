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

static char first_pid[16];

void output_note_pid(void)
{
	snprintf(first_pid, sizeof(first_pid), "%d", getpid());
}

static const char *utc_time(void)
{
	static char text[32];
	time_t now = time(NULL);
	struct tm utc;

	strftime(text, sizeof(text), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	return text;
}

static const char *job_id(void)
{
	static const char *const variables[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
						 "FLUX_JOB_ID", "JOB_ID" };

	for (size_t i = 0; i < RT_COUNT(variables); i++) {
		const char *id = getenv(variables[i]);

		if (id && *id)
			return id;
	}
	return "nojob";
}

/* What % and `letter` stand for, or NULL. */
static const char *expansion(char letter)
{
	switch (letter) {
	case 'h':
		return own_host_name();
	case 'j':
		return job_id();
	case 'p':
		return first_pid;
	case 't':
		return utc_time();
	case '%':
		return "%";
	default:
		return NULL;
	}
}

int output_check_pattern(const char *pattern)
{
	for (const char *at = pattern; at && (at = strchr(at, '%')); at += 2)
		if (!expansion(at[1]))
			return fail(
				"%s has an unknown '%.2s'; there are %%h, %%j, %%p and %%t, and %%%% is a percent sign",
				pattern, at);
	return EXIT_OK;
}

char *output_path(const char *pattern)
{
	char *path;
	size_t length;
	FILE *stream = xcheck(open_memstream(&path, &length));

	for (const char *at = pattern; *at; at++) {
		const char *value = *at == '%' ? expansion(at[1]) : NULL;

		if (!value) {
			fputc(*at, stream);
			continue;
		}
		for (at++; *value; value++)
			fputc(*value == '/' ? '_' : *value, stream);
	}
	fclose(stream);
	return xcheck(path);
}

/* Returns the descriptor that `path` stands for, or -1. Opening it anew could truncate a log. */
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

/* The number goes before the ending, which may choose the format: job.json.gz becomes
 * job.1.json.gz. */
static char *numbered_name(const char *path, unsigned number)
{
	const char *name = basename(path);
	size_t length = strlen(name) - (rt_ends_with(name, ".gz") ? strlen(".gz") : 0);
	const char *ending = memrchr(name, '.', length);

	if (!ending || ending == name)
		ending = name + length;
	return xasprintf("%.*s.%u%s", (int)(ending - path), path, number, ending);
}

static int open_next_free(struct output *out, int flags)
{
	char *wanted = xcheck(strdup(out->name));
	unsigned number = 0;
	int fd;

	while ((fd = open(out->name, flags | O_CREAT | O_EXCL, 0666)) < 0 && errno == EEXIST) {
		free(out->name);
		out->name = numbered_name(wanted, ++number);
	}
	if (fd >= 0 && number)
		log_info("%s exists, so this run goes to %s", wanted, out->name);
	free(wanted);
	return fd;
}

static int open_file(struct output *out, enum output_mode mode)
{
	const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
	struct stat st;

	if (stat(out->name, &st) == 0 && !S_ISREG(st.st_mode))
		return open(out->name, flags);
	if (mode == OUTPUT_REPLACE)
		return replacement_open(&out->replacement, out->name);
	if (mode == OUTPUT_NEXT_FREE)
		return open_next_free(out, flags);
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

static int check_file(const struct options *options, const struct command *command,
		      const char *path)
{
	bool takes_next_name = options->command && command->options & OPT(FORCE), input = false;
	struct stat file;

	/* A descriptor that is closed now could be one of our own by the time of writing. */
	if (named_descriptor(path) >= 0)
		return fcntl(named_descriptor(path), F_GETFD) < 0 ?
			       fail_with(-EBADF, "cannot write %s", path) :
			       EXIT_OK;
	if (GIVEN(options, FORCE) || takes_next_name || stat(path, &file) || !S_ISREG(file.st_mode))
		return EXIT_OK;
	for (size_t i = 0; i < options->inputs.count; i++)
		input |= is_file(options->inputs.all[i], &file);
	for (size_t i = 0; i < options->arguments.count; i++)
		input |= is_file(options->arguments.all[i], &file);
	if (input)
		return fail("%s is an input, which -o would destroy", path);
	return is_recording(path) ?
		       fail("%s is a recording, which only 'record --force' overwrites", path) :
		       EXIT_OK;
}

int output_check(const struct options *options, const struct command *command)
{
	char *path = options->output ? output_path(options->output) : NULL;
	int status = path ? check_file(options, command, path) : EXIT_OK;

	free(path);
	return status;
}

int output_open(struct output *out, const char *pattern, enum output_mode mode, int default_fd)
{
	*out = (struct output){ .fd = pattern ? named_descriptor(pattern) : default_fd };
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
