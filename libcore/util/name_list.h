/* Names and comma lists, as users write them. */
#pragma once

#include "libcore/util/base.h"

static inline bool rt_ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && strcmp(strchr(text, '\0') - strlen(end), end) == 0;
}

/* Takes the next name that is not empty off `*list`, which may be NULL, and trims it. */
static inline bool rt_list_next(const char **list, char *name, size_t size)
{
	const char *start = *list;
	size_t length;

	if (!start)
		return false;
	start += strspn(start, ", \t\r\n");
	length = strcspn(start, ",\n");
	/* hfi1 ends the names of its 32-bit counters in ",32". */
	if (strncmp(start + length, ",32", 3) == 0 && strchr(",_", start[length + 3]))
		length += 1 + strcspn(start + length + 1, ",");
	*list = start + length;
	while (length && strchr(" \t\r", start[length - 1]))
		length--;
	rt_copy(name, MIN(size, length + 1), start);
	return length;
}

static inline bool rt_list_has(const char *list, const char *name)
{
	char item[256];

	while (rt_list_next(&list, item, sizeof(item)))
		if (strcmp(item, name) == 0)
			return true;
	return false;
}
