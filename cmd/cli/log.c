#include "cmd/cli/log.h"

#include <stdio.h>

#include "cmd/output/text.h"

#define MESSAGE_MAX 2048

static bool muted;
static log_sink *redirected;

void log_mute_warnings(bool mute)
{
	muted = mute;
}

void log_redirect(log_sink *sink)
{
	redirected = sink;
}

RT_PRINTF(3, 0) static void emit(const char *kind, int err, const char *format, va_list args)
{
	char raw[MESSAGE_MAX], line[MESSAGE_MAX * ESCAPE_GROWTH];

	if (vsnprintf(raw, sizeof(raw), format, args) >= (int)sizeof(raw))
		memcpy(raw + sizeof(raw) - 4, "...", 4);
	sprintf(put_text(line, raw), "%s%.200s", err ? ": " : "", err ? strerror(-err) : "");
	if (redirected)
		redirected(line);
	else
		fprintf(stderr, "rdmatop: %s%s\n", kind, line);
}

void log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit("", 0, format, args);
	va_end(args);
}

void log_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!muted)
		emit("warning: ", 0, format, args);
	va_end(args);
}

void log_error(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit("", err, format, args);
	va_end(args);
}

int worse(int a, int b)
{
	static const int rank[] = { 0, 2, 3, 1 };

	return rank[a] >= rank[b] ? a : b;
}

static _Noreturn void out_of_memory(void)
{
	exit(fail("out of memory"));
}

void *xcheck(void *allocated)
{
	if (!allocated)
		out_of_memory();
	return allocated;
}

void die_on_oom(int err)
{
	if (err)
		out_of_memory();
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	die_on_oom(vasprintf(&text, format, args) < 0);
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(count ? count : 1, size));
}

void *xgrow(void *array, size_t count, size_t item_size)
{
	die_on_oom(rt_grow(&array, count, item_size));
	return array;
}
