/* Numbers as sysfs prints them. Other text, such as "N/A (no PMA)", gives -ENODATA. */
#pragma once

#include "libcore/util/base.h"

static inline bool rt_is_space(char c)
{
	return c == '\n' || c == '\r' || c == ' ' || c == '\t';
}

/* Returns the end of the digits, or NULL if there are none or too many. */
const char *rt_parse_digits(const char *text, unsigned base, uint64_t *value);
int rt_parse_number(const char *text, uint64_t *value); /* decimal, or hexadecimal after 0x */
int rt_parse_signed(const char *text, int64_t *value);
int rt_parse_milli(const char *text, uint64_t *value); /* "2.5 Gb/sec (1X SDR)" gives 2500 */
