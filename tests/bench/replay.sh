#!/usr/bin/env bash
# `report` and `export` on invented recordings of 8 ports, against awk and json_dumpf.
source tests/bench/bench.bash

for input in 1000000:5 1000000:20 10000000:5; do
	samples=${input%:*}
	BURST_MS=${input#*:} synthesize n1 $((samples / 8)) 200 200 200 100 200 200 200 200 >"$WORK/r"
	rdmatop export "$WORK/r" -o "$WORK/tsv"
	sync # or the kernel would be writing it out meanwhile
	# shellcheck disable=SC2016 # awk's fields
	theirs=$(ms 3 awk -F '\t' 'NR > 1 { key = $2 " " $3 "/" $4; tx[key] += $7 * $5; rx[key] += $8 * $5; ns[key] += $5 }
		END { for (key in ns) print key, tx[key] / ns[key], rx[key] / ns[key] }' "$WORK/tsv")
	ours=$(ms 11 rdmatop report "$WORK/r")
	measured rdmatop report "$WORK/r" >/dev/null
	echo "$samples samples, busy for ${input#*:} ms in 20: report $ours ms, $PEAK_MB MB; $(basename "$(readlink -f "$(command -v awk)")") $theirs ms: $(calc "$theirs / $ours")x"
	theirs=$(ms 1 dumpf "$samples") ours=$(ms 3 rdmatop export "$WORK/r" --json)
	measured rdmatop export "$WORK/r" --json >/dev/null
	echo "  export --json $ours ms, $PEAK_MB MB; json_dumpf $theirs ms: $(calc "$theirs / $ours")x"
	echo "  export --tsv $(ms 1 rdmatop export "$WORK/r") ms, --perfetto $(ms 1 rdmatop export "$WORK/r" --perfetto) ms; diff $(ms 1 rdmatop diff "$WORK/r") ms"
done

synthesize n1 10000 200 >"$WORK/r"
{
	echo '{"traceEvents": ['
	awk 'BEGIN { for (i = 0; i < 3600000; i++) printf "{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"aten::addmm\", \"pid\": 7, \"tid\": 7, \"ts\": %d.125, \"dur\": 2.5, \"args\": {\"External id\": %d}},\n", i, i }'
	echo '{}], "baseTimeNanoseconds": 1800000000000000000}'
} >"$WORK/tsv"
measured rdmatop export "$WORK/r" --merge "$WORK/tsv" >/dev/null
echo "--merge of $(($(stat -c %s "$WORK/tsv") / 1000000)) MB: $SECONDS_TAKEN s, $PEAK_MB MB"
