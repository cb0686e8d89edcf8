/* Messages on stderr, one harmless line each, and the exit statuses that go with them. */
#pragma once

#include <stdarg.h>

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

/* Passes an allocation through, and ends the program with a message if it has failed. */
void *xcheck(void *allocated) __attribute__((returns_nonnull));
/* Likewise, for the result of a call that can fail in no other way. */
void die_on_oom(int err);
char *xasprintf(const char *format, ...) RT_PRINTF(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) RT_PRINTF(1, 0) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xgrow(void *array, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define XGROW(array, count) ((array) = xgrow(array, count, sizeof(*(array))))
