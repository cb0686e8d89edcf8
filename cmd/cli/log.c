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
