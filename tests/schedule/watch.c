/* The real `watch`, in virtual time: where -d and -c end its stream. */
#include <unistd.h>

#include "cmd/commands.h"
#include "tests/schedule/rig.h"

/* Checks the interval of each row, in ms. `expected` ends with 0. */
static void check_intervals(const char *arguments, const unsigned *expected)
{
	char line[512], *argv[32], *rest = line, path[128];
	struct options options;
	int argc = 0;
	FILE *rows;

	snprintf(path, sizeof(path), "%s/rows", check_folder());
	snprintf(line, sizeof(line), "watch --sysfs %s -o %s --tsv --no-header --fields dt_ns %s",
		 check_folder(), path, arguments);
	while ((argv[argc] = strsep(&rest, " ")))
		argc++;
	optind = 1;
	CHECK(options_parse(&options, &watch_command, argc, argv) == 0);
	CHECK(watch_command.main(&options) == 0);
	options_free(&options);
	rows = fopen(path, "r");
	CHECK(rows);
	for (; fgets(line, sizeof(line), rows); expected++)
		CHECK(*expected && (strtoull(line, NULL, 10) + RT_MS / 2) / RT_MS == *expected);
	CHECK(!*expected && fclose(rows) == 0);
}

TEST(watch_ends_a_duration_between_two_ticks_with_a_shorter_one)
{
	rig_add(0);
	check_intervals("-i 500ms -d 700ms", (unsigned[]){ 500, 200, 0 });
	check_intervals("-i 500ms -d 1020ms", (unsigned[]){ 500, 500, 0 });
	check_intervals("-i 1h -d 3s", (unsigned[]){ 3000, 0 });
}

TEST(watch_ends_at_the_count_or_the_duration_whichever_comes_first)
{
	rig_add(0);
	check_intervals("-i 100ms -c 2 -d 1s", (unsigned[]){ 100, 100, 0 });
	check_intervals("-i 100ms -c 2 -d 1s --fail-if tx_gbps>1", (unsigned[]){ 100, 100, 0 });
	check_intervals("-i 100ms -c 9 -d 200ms --fail-if tx_gbps>1", (unsigned[]){ 100, 100, 0 });
}
