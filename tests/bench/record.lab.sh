#!/usr/bin/env bash
# `record` flat out against the baseline loop, and the size of a sample at 1 ms.
source tests/bench/bench.bash
samples() { rdmatop report "$WORK/r" --no-header --fields samples | awk '{ sum += $1 } END { print sum }'; }
known() { rdmatop export "$WORK/r" --no-header --where 'tx_gbps!=null' | wc -l; }
record() { rdmatop record 'mlx5_*' --force --no-warn -o "$WORK/r" "$@"; }

cards devices=8
base=$(baseline 4)
record -i 0 -d 5
echo "record -i 0: $(($(samples) / 5)) samples/s, against $base: $(calc "$(samples) / 5 / $base")x"

size() {
	record -i 1ms -d 5 "${@:2}"
	echo "  $1: $(calc "$(stat -c %s "$WORK/r") / $(samples)") bytes a sample," \
		"of which $(calc "100 - 100 * $(known) / $(samples)" 0)% have no rate"
}
cards devices=2 && size busy && size 'busy, --no-bpf' --no-bpf
cards devices=2 burst_us=700 period_us=1700 && size 'on and off within a sample'
cards devices=2 tx_gbps=0 rx_gbps=0 && size idle

cards devices=8
rdmatop record 'mlx5_*' -i 0 --force --no-warn -o "$WORK/r" &
for wait in 5 20; do
	sleep $wait
	echo "resident, $wait s on: $(awk '/VmRSS/ { print $2 }' "/proc/$(pgrep -P $! -x rdmatop-worker)/status") kB"
done
kill $! && wait
