#include "libcore/analysis/compare.h"
#include "libcore/counter/sum.h"
#include "tests/fuzz/fuzz.h"

/* Its first port is compared with its last, which pairs lists of counters that differ. */
static void compare_ends(const struct rt_snapshot *snapshot)
{
	static struct rt_comparison comparison;
	struct rt_side side = { snapshot, snapshot->ports, snapshot->n_ports };
	struct rt_pair pair = { snapshot->ports[0], snapshot->ports[snapshot->n_ports - 1] };

	REQUIRE(rt_compare(&comparison, &pair, &side, &side) == 0);
	for (int class = RT_CLASS_ERRORS; rt_class_has_sum(class); class ++)
		REQUIRE(rt_class_sum(&comparison.meter, class).least == 0 ||
			pair.before != pair.after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rt_snapshot snapshot = { 0 };
	struct rt_input_buffer input;
	int err;

	REQUIRE(rt_input_from_memory(&input, data, size) == 0);
	err = rt_snapshot_read(&snapshot, &input);
	REQUIRE(!err || (err == -EBADMSG && input.problem[0]));
	rt_snapshot_finish(&snapshot);
	if (snapshot.n_ports)
		compare_ends(&snapshot);
	rt_snapshot_free(&snapshot);
	rt_input_close(&input);
	return 0;
}
