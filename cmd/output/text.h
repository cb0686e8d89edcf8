/* Numbers and names as text. No locale has a say. Each writes at `to` and returns the end. */
#pragma once

#include "libcore/util/base.h"

#define NUMBER_MAX 40	/* bytes that any number here may take */
#define ESCAPE_GROWTH 6 /* bytes that one byte of a name may become */

enum unit {
	UNIT_PLAIN,
	UNIT_DECIMAL,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_RATIO
};

char *put_uint(char *to, uint64_t value);
/* Nine significant digits, so that nothing but 0 is ever shown as 0. `value` is finite. */
char *put_real(char *to, double value);
/* Seconds with six decimals. */
char *put_seconds(char *to, uint64_t ns);
char *put_human(char *to, double value, enum unit unit);

/*
 * Both leave printable UTF-8 alone. For text, the rest becomes \t, \n, \r, \\ or \xNN. For JSON
 * (the quotes are the caller's) it is escaped, and a byte that is not UTF-8 becomes the text \xNN.
 */
char *put_text(char *to, const char *text);
char *put_json_text(char *to, const char *text);
/* As put_text(), and a first byte that could begin a spreadsheet's formula becomes \xNN too. */
char *put_tsv_text(char *to, const char *text);

/* "100us", "5ms", "1.5s", "2m", "1h", or bare seconds. */
int parse_duration(const char *text, uint64_t *ns);
