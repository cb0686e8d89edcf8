/* Messages on stderr, one harmless line each, and the exit statuses that go with them. */
#pragma once

#include <stdarg.h>

#include "libcore/counter/port.h"

enum status {
	STATUS_FINE,
	STATUS_FAILED, /* a --fail-if held */
	STATUS_TROUBLE,
	STATUS_UNDECIDED,
};

/* Takes messages in place of stderr, while a full-screen view owns the terminal. */
typedef void say_sink(const char *line);

void say_mute_warnings(bool mute);
void say_redirect(say_sink *sink);
void say(const char *format, ...) RT_PRINTF(1, 2);
void say_warning(const char *format, ...) RT_PRINTF(1, 2);
/* `err` is 0, or a -errno whose text is added. */
void say_error(int err, const char *format, ...) RT_PRINTF(2, 3);

#define fail(...) (say_error(0, __VA_ARGS__), STATUS_TROUBLE)
#define fail_with(err, ...) (say_error(err, __VA_ARGS__), STATUS_TROUBLE)

/* The worse of two statuses: trouble, then a failed condition, then an undecided one. */
int worse(int a, int b);

/* Passes an allocation through, and ends the program with a message if it has failed. */
void *must(void *allocated) __attribute__((returns_nonnull));
/* Likewise, for the result of a call that can fail in no other way. */
void must_work(int err);
char *must_format(const char *format, ...) RT_PRINTF(1, 2) __attribute__((returns_nonnull));
char *must_vformat(const char *format, va_list args) RT_PRINTF(1, 0)
	__attribute__((returns_nonnull));
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_grow(void *array, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define MUST_GROW(array, count) ((array) = must_grow(array, count, sizeof(*(array))))
