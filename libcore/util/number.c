#include "libcore/util/number.h"

const char *rt_parse_digits(const char *text, unsigned base, uint64_t *value)
{
	const char *at = text;
	uint64_t sum = 0;

	for (;; at++) {
		unsigned digit = (unsigned)(*at - '0');

		if (digit > 9 && (base == 10 || (digit = (unsigned)((*at | 32) - 'a') + 10) < 10))
			break;
		if (digit >= base)
			break;
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return NULL;
	}
	*value = sum;
	return at == text ? NULL : at;
}

int rt_parse_number(const char *text, uint64_t *value)
{
	bool hex = text[0] == '0' && text[1] == 'x';
	const char *end = rt_parse_digits(hex ? text + 2 : text, hex ? 16 : 10, value);

	while (end && rt_is_space(*end))
		end++;
	return end && !*end ? 0 : -ENODATA;
}

int rt_parse_signed(const char *text, int64_t *value)
{
	bool negative = *text == '-';
	uint64_t size;

	if (rt_parse_number(text + negative, &size) || size > INT64_MAX)
		return -ENODATA;
	*value = negative ? -(int64_t)size : (int64_t)size;
	return 0;
}

int rt_parse_milli(const char *text, uint64_t *value)
{
	const char *end = rt_parse_digits(text, 10, value);

	if (!end || *value > UINT32_MAX)
		return -ENODATA;
	*value *= 1000;
	if (*end == '.')
		for (unsigned place = 100; *++end >= '0' && *end <= '9'; place /= 10)
			*value += place * (unsigned)(*end - '0');
	return *end == ' ' && end[1] == 'G' ? 0 : -ENODATA;
}
