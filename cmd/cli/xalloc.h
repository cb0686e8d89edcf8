/* Allocations that end the program with a message if they fail. */
#pragma once

#include <stdarg.h>

#include "libcore/util/base.h"

void *xcheck(void *allocated) __attribute__((returns_nonnull));
/* For the result of a call that can fail in no other way. */
void die_on_oom(int err);
char *xasprintf(const char *format, ...) RT_PRINTF(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) RT_PRINTF(1, 0) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xgrow(void *array, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define XGROW(array, count) ((array) = xgrow(array, count, sizeof(*(array))))
