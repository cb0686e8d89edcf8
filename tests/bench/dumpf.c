/* Prints N rows like those of `export --json` with json_dumpf, and has nothing to read. */
#include <jansson.h>

#include "tests/bench/bench.h"

int main(int argc, char **argv)
{
	MUST(argc == 2);
	for (long i = 0, count = strtol(argv[1], NULL, 10); i < count; i++) {
		double gbps = i % 20 < 6 ? 199.123456 + (double)(i % 997) / 1000 : 0;
		json_t *row = json_pack("{sf ss ss si sI ss sf sf sf sf sn sf sf}", "ts",
					1.8e9 + (double)i / 8000, "host", "n1", "device", "mlx5_0",
					"port", 1, "dt_ns", (json_int_t)1000000 + i % 9973, "state",
					"ACTIVE", "tx_gbps", gbps, "rx_gbps", gbps / 10, "tx_pps",
					gbps * 30517, "rx_pps", gbps * 3051, "rx_drops_per_sec",
					"tx_util_pct", gbps / 4, "rx_util_pct", gbps / 40);

		MUST(json_dumpf(row, stdout, JSON_COMPACT) == 0);
		putchar('\n');
		json_decref(row);
	}
	return 0;
}
