#include "cmd/output/text.h"

#include <inttypes.h>
#include <math.h>

#include "libcore/counter/catalogue.h"
#include "libcore/util/number.h"
#include "tests/unit/check.h"

TEST(integers_keep_all_their_bits)
{
	for (int i = 0; i < 200000; i++) {
		uint64_t value = i < 1001 ? (uint64_t)i : check_random() >> i % 64, back;
		char ours[NUMBER_MAX], libc[NUMBER_MAX];

		*put_uint(ours, value) = '\0';
		sprintf(libc, "%" PRIu64, value);
		CHECK_TEXT(ours, libc);
		CHECK(rt_parse_number(ours, &back) == 0 && back == value);
	}
}

TEST(rates_keep_nine_digits_at_every_size)
{
	char text[NUMBER_MAX];

	for (int i = 0; i < 200000; i++) {
		double value = ldexp((double)(check_random() >> 11) + 1,
				     (int)(check_random() % 130) - 110);

		*put_real(text, value) = '\0';
		CHECK(fabs(strtod(text, NULL) - value) <= value * 6e-9);
	}
	*put_real(text, 2.5) = '\0';
	CHECK_TEXT(text, "2.5");
	*put_real(text, 7.9999999999) = '\0';
	CHECK_TEXT(text, "8");
	*put_real(text, 0) = '\0';
	CHECK_TEXT(text, "0");
	*put_human(text, 1e-7, UNIT_DECIMAL) = '\0';
	CHECK_TEXT(text, "<0.01");
}

TEST(names_stay_one_harmless_field)
{
	const char *name = "a\"\t\\\x1b[2J\xff\xc2\x9b\xc3\xa9\xe2\x80\xae";
	char text[200];

	*put_text(text, name) = '\0';
	CHECK_TEXT(text, "a\"\\t\\\\\\x1b[2J\\xff\\xc2\\x9b\xc3\xa9\\xe2\\x80\\xae");
	*put_json_text(text, name) = '\0';
	CHECK_TEXT(text, "a\\\"\\t\\\\\\u001b[2J\\\\xff\\u009b\xc3\xa9\\u202e");
}

TEST(no_tsv_field_begins_a_formula)
{
	static const char *const cases[][2] = {
		{ "=1+1", "\\x3d1+1" },
		{ "+1", "\\x2b1" },
		{ "-bash", "\\x2dbash" },
		{ "-", "\\x2d" },
		{ "@SUM(A1)", "\\x40SUM(A1)" },
		{ "\"=1\"", "\\x22=1\"" },
		{ "  =1", "\\x20 =1" },
		{ "\t=1", "\\t=1" },
		{ "\xef\xbc\x9dx", "\\xef\\xbc\\x9dx" },
		{ "a=b-c", "a=b-c" },
		{ "\xc3\xa9", "\xc3\xa9" },
		{ "", "" },
	};
	char text[64];

	for (size_t i = 0; i < RT_COUNT(cases); i++) {
		*put_tsv_text(text, cases[i][0]) = '\0';
		CHECK_TEXT(text, cases[i][1]);
	}
	*put_text(text, "=1+1") = '\0';
	CHECK_TEXT(text, "=1+1");
}

TEST(durations_have_units)
{
	static const char *const bad[] = { "",	   "ms",  "-1",	  "1x",	 "1e3",
					   "1..2", "nan", "0x10", "1 s", "." };
	uint64_t ns;

	CHECK(!parse_duration("100us", &ns) && ns == 100000);
	CHECK(!parse_duration("1.5", &ns) && ns == 1500000000);
	CHECK(!parse_duration("2m", &ns) && ns == 120 * RT_SEC);
	CHECK(!parse_duration("0", &ns) && ns == 0);
	CHECK(parse_duration("99999999999h", &ns) == -ERANGE);
	for (size_t i = 0; i < RT_COUNT(bad); i++)
		CHECK(parse_duration(bad[i], &ns) == -EINVAL);
}

TEST(sysfs_text_is_a_number_or_is_refused)
{
	uint64_t value;

	CHECK(!rt_parse_number("0x1f\n", &value) && value == 31);
	CHECK(rt_parse_number("18446744073709551616", &value) && rt_parse_number("", &value));
	CHECK(rt_parse_number("N/A (no PMA)", &value) && rt_parse_number("-1", &value));
	CHECK(rt_parse_number("12abc", &value) && rt_parse_number("0xg", &value));
	CHECK(!rt_parse_milli("2.5 Gb/sec (1X SDR)", &value) && value == 2500);
	CHECK(!rt_parse_milli("8 GT/s", &value) && value == 8000 &&
	      rt_parse_milli("Unknown", &value));
	CHECK(!rt_parse_state("4: ACTIVE", &value) && value == 4);
}
