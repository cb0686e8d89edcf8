#include "cmd/cli/xalloc.h"

#include <stdio.h>

#include "cmd/cli/log.h"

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
