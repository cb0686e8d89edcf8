/* Messages on stderr, one harmless line each, and the exit statuses that go with them. */
#pragma once

#include <stdarg.h>

#include "cmd/cli/xalloc.h"
#include "libcore/counter/port.h"

enum status {
	EXIT_OK,
	EXIT_GATE_HELD, /* a --fail-if held */
	EXIT_ERROR,
	EXIT_UNDECIDED,
};

/* Takes messages in place of stderr, while a full-screen view owns the terminal. */
typedef void log_sink(const char *line);

void log_mute_warnings(bool mute);
void log_redirect(log_sink *sink);
void log_info(const char *format, ...) RT_PRINTF(1, 2);
void log_warn(const char *format, ...) RT_PRINTF(1, 2);
/* `err` is 0, or a -errno whose text is added. */
void log_error(int err, const char *format, ...) RT_PRINTF(2, 3);

#define fail(...) (log_error(0, __VA_ARGS__), EXIT_ERROR)
#define fail_with(err, ...) (log_error(err, __VA_ARGS__), EXIT_ERROR)

/* The worse of two statuses: trouble, then a failed condition, then an undecided one. */
int worse(int a, int b);
