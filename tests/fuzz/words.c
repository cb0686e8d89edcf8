/* All that parses or escapes one string: conditions, times, sysfs text, port lists and names. */
#include "cmd/stream/rate_rows.h"
#include "libcore/counter/catalogue.h"
#include "tests/fuzz/fuzz.h"

static void harmless(const char *start, const char *end)
{
	for (; start < end; start++)
		REQUIRE((unsigned char)*start >= ' ' && *start != 0x7f);
}

static void conditions_with(const char *text)
{
	struct name_scope name_scope = { TABLE(rate_columns), true, true };
	struct cell cells[RATE_COLUMNS] = {
		[COL_DEVICE] = cell_text("mlx5_0"), [COL_PORT] = cell_uint(1)
	};
	struct condition condition;
	char *problem = condition_parse(&condition, text);
	int n_ids = 0;

	if (!problem)
		problem = condition_resolve(&condition, &name_scope, &n_ids);
	if (!problem)
		condition_test(&condition, &(struct eval_input){ .cells = cells });
	free(problem);
	condition_free(&condition);
}

static void discard(const char *line)
{
	harmless(line, line + strlen(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xcheck(strndup((const char *)data, size));
	char *out = xcalloc(strlen(text) * ESCAPE_GROWTH + 1, 1);
	uint64_t value;

	log_redirect(discard);
	conditions_with(text);
	parse_duration(text, &value);
	rt_parse_number(text, &value);
	rt_parse_milli(text, &value);
	rt_parse_state(text, &value);
	if (size < 24) /* fnmatch() itself takes exponential time on long runs of stars */
		rt_selects(&(struct rt_selection){ text, text },
			   &(struct rt_port_addr){ { "mlx5_0" }, 1 });
	harmless(out, put_text(out, text));
	*put_tsv_text(out, text) = '\0';
	harmless(out, out + strlen(out));
	REQUIRE(!*out || !strchr("=+-@\" ", *out));
	harmless(out, put_json_text(out, text));
	free(out);
	free(text);
	return 0;
}
