#include "cmd/output/text.h"

#include <stdio.h>

static const uint64_t powers[] = {
	1U,
	10U,
	100U,
	1000U,
	10000U,
	100000U,
	1000000U,
	10000000U,
	100000000U,
	1000000000U,
	10000000000U,
	100000000000U,
	1000000000000U,
	10000000000000U,
	100000000000000U,
	1000000000000000U,
	10000000000000000U,
	100000000000000000U,
	1000000000000000000U,
	10000000000000000000U,
};

static unsigned count_digits(uint64_t value)
{
	unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return guess + ((value | 1) >= powers[guess]);
}

/* Exactly `digits` digits, with leading zeros. */
static char *put_digits(char *to, uint64_t value, unsigned digits)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	char *at = to + digits;

	for (; at - to >= 2; value /= 100)
		memcpy(at -= 2, &pairs[value % 100 * 2], 2);
	if (at > to)
		*to = (char)('0' + value);
	return to + digits;
}

char *put_uint(char *to, uint64_t value)
{
	return put_digits(to, value, count_digits(value));
}

char *put_real(char *to, double value)
{
	unsigned decimals = 9;
	uint64_t whole, fraction;

	if (value < 0) {
		*to++ = '-';
		value = -value;
	}
	if (value >= 1e18 || (value < 1e-10 && value > 0))
		return to + snprintf(to, NUMBER_MAX - 1, "%.9g", value);
	whole = (uint64_t)(int64_t)value;
	if (whole)
		decimals -= MIN(count_digits(whole), 9);
	else if (value > 0)
		while (value * (double)powers[decimals - 8] < 1)
			decimals++;
	fraction = (uint64_t)(int64_t)((value - (double)(int64_t)whole) *
					       (double)(int64_t)powers[decimals] +
				       0.5);
	if (fraction >= powers[decimals]) {
		whole++;
		fraction = 0;
	}
	to = put_uint(to, whole);
	if (!fraction)
		return to;
	*to++ = '.';
	for (to = put_digits(to, fraction, decimals); to[-1] == '0';)
		to--;
	return to;
}

char *put_seconds(char *to, uint64_t ns)
{
	to = put_uint(to, ns / RT_SEC);
	*to++ = '.';
	return put_digits(to, ns % RT_SEC / RT_US, 6);
}

char *put_human(char *to, double value, enum unit unit)
{
	static const char *const suffixes[][7] = {
		[UNIT_COUNT] = { "", "k", "M", "G", "T", "P", "E" },
		[UNIT_BYTES] = { " B", " kB", " MB", " GB", " TB", " PB", " EB" },
		[UNIT_NS] = { " ns", " us", " ms", " s" },
	};
	size_t step = 0;

	if (unit == UNIT_PLAIN || value >= 1e20)
		return put_real(to, value);
	if (unit == UNIT_RATIO)
		return to + snprintf(to, NUMBER_MAX - 1, "%.1e", value);
	if (value > 0 && value < 0.005)
		return stpcpy(to, "<0.01");
	if (unit == UNIT_DECIMAL)
		return to + snprintf(to, NUMBER_MAX, "%.2f", value);
	for (; value >= 999.5 && step < 6 && suffixes[unit][step + 1]; step++)
		value /= 1000;
	return to + snprintf(to, NUMBER_MAX, value < 999.5 ? "%.3g%s" : "%.0f%s", value,
			     suffixes[unit][step]);
}

/* The length of the well-formed UTF-8 sequence of more than one byte at `at`, or 0. */
static size_t decode(const unsigned char *at, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;

	if (*at < 0xc2 || *at > 0xf4)
		return 0;
	*point = *at & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (at[i] & 0x3f);
	}
	return *point >= least[length] && *point <= 0x10ffff && (*point >> 11) != 0x1b ? length : 0;
}

/* C1 controls, line separators, and the marks that reorder what a terminal shows. */
static bool is_control(uint32_t point)
{
	return point < 0xa0 || point == 0x61c || point == 0x200e || point == 0x200f ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

static char *put_escaped(char *to, const char *text, bool json)
{
	static const char special[] = "\t\n\r\\\"", letters[] = "tnr\\\"";

	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		uint32_t point = *at;
		const char *known;
		size_t length;

		if (rt_likely(point - ' ' < 0x5f && point != '\\' && (point != '"' || !json))) {
			*to++ = (char)*at++;
			continue;
		}
		length = point < 0x80 ? 1 : decode(at, &point);
		known = length == 1 ? strchr(special, *at) : NULL;
		if (known) {
			*to++ = '\\';
			*to++ = letters[known - special];
		} else if (length && !is_control(point)) {
			to = mempcpy(to, at, length);
		} else if (length && json) {
			to += sprintf(to, "\\u%04x", point);
		} else {
			to += sprintf(to, json ? "\\\\x%02x" : "\\x%02x", *at);
			length = 1;
		}
		at += length;
	}
	return to;
}

char *put_text(char *to, const char *text)
{
	/* A lone dash would read as unknown. */
	return strcmp(text, "-") == 0 ? stpcpy(to, "\\x2d") : put_escaped(to, text, false);
}

/* A spreadsheet may strip quotes or spaces before it looks for a formula. */
static bool may_start_formula(const char *text)
{
	/* East Asian versions take the full-width = + - and @ too. */
	static const char *const wide[] = { "\xef\xbc\x9d", "\xef\xbc\x8b", "\xef\xbc\x8d",
					    "\xef\xbc\xa0" };

	for (size_t i = 0; (unsigned char)*text >= 0x80 && i < RT_COUNT(wide); i++)
		if (strncmp(text, wide[i], strlen(wide[i])) == 0)
			return true;
	return *text == '=' || *text == '+' || *text == '-' || *text == '@' || *text == '"' ||
	       *text == ' ';
}

char *put_tsv_text(char *to, const char *text)
{
	if (rt_unlikely(may_start_formula(text)))
		to += sprintf(to, "\\x%02x", (unsigned char)*text++);
	return put_escaped(to, text, false);
}

char *put_json_text(char *to, const char *text)
{
	return put_escaped(to, text, true);
}

int parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *suffix;
		double ns;
	} units[] = { { "", 1e9 },  { "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },
		      { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 } };
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);

	if (!digits || end != text + digits)
		return -EINVAL;
	for (size_t i = 0; i < RT_COUNT(units); i++) {
		if (strcmp(end, units[i].suffix) != 0)
			continue;
		value *= units[i].ns;
		if (value > 3.2e17 || (value > 0 && value < 1)) /* ten years */
			return -ERANGE;
		*ns = (uint64_t)__builtin_llround(value);
		return 0;
	}
	return -EINVAL;
}
