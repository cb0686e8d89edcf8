#!/usr/bin/env bash
# `diff` of two fleet snapshots (8 ports, 50 counters a host), against joining them with jq.
source tests/bench/bench.bash
echo "start-up (rdmatop --version): $(ms 101 rdmatop --version) ms"

for port in "$WORK"/sys/class/infiniband/mlx5_{0..7}/ports/1; do
	mkdir -p "$port/hw_counters"
	for name in counter_{1..49} packet_seq_err; do echo "$RANDOM$RANDOM" >"$port/hw_counters/$name"; done
done
snapshot() { RDMATOP_HOST=HOST rdmatop list --counters --sysfs "$WORK/sys" --json -o "$WORK/$1"; }
snapshot before
for file in "$WORK"/sys/class/infiniband/*/ports/1/hw_counters/counter_{1..5}; do
	echo $(($(<"$file") + RANDOM + 1)) >"$file"
done
snapshot after

fleet() {
	awk -v hosts="$2" '{ split($0, half, "HOST"); head[NR] = half[1]; tail[NR] = half[2] }
		END { for (h = 1; h <= hosts; h++) for (i = 1; i <= NR; i++) print head[i] "node" h tail[i] }' "$WORK/$1"
}

for hosts in 1000 10000; do
	fleet before $hosts >"$WORK/a" && fleet after $hosts >"$WORK/b"
	sync # or the kernel would be writing them out meanwhile
	measured rdmatop diff "$WORK/a" "$WORK/b" --json >"$WORK/ours"
	ours=$(calc "$(ms 3 rdmatop diff "$WORK/a" "$WORK/b" --json) / 1000" 2)
	echo "$hosts hosts: diff $ours s, $PEAK_MB MB, $(wc -l <"$WORK/ours") rows"
	((hosts == 1000)) || continue
	# shellcheck disable=SC2016 # jq's variables
	measured jq -nc 'def key: "\(.host)/\(.device)/\(.port)/\(.counter)";
		(reduce limit($rows; inputs) as $row ({}; .[$row | key] = $row.value)) as $before | inputs |
		(.value - $before[key]) as $delta | select($delta != 0) | {host, device, port, counter, $delta}' \
		--argjson rows "$(wc -l <"$WORK/a")" "$WORK/a" "$WORK/b" >"$WORK/theirs"
	echo "  jq $SECONDS_TAKEN s, $PEAK_MB MB, $(wc -l <"$WORK/theirs") rows: $(calc "$SECONDS_TAKEN / $ours")x"
done
