#!/usr/bin/env bash
# `watch -i 0 --json` against the baseline loop, at 100 us a firmware command.
source tests/bench/bench.bash
ulimit -n 8192

# Only rows with a rate count, and all the time of the run does, except for start-up and exit.
flat_out() {
	local before rows startup
	startup=$(ms 3 rdmatop watch "${@:2}" -i 0 -c 1 --fields tx_gbps)
	before=$(commands)
	measured rdmatop watch "${@:2}" -i 0 -d 4 --json --fields tx_gbps,rx_gbps,tx_pps,rx_pps -o "$WORK/rows"
	rows=$(grep -vc null "$WORK/rows")
	printf '  %-8s %6d samples/s %5sx  %s commands a sample  start and exit %6s ms  CPU %4s  peak %s MB\n' \
		"$1" $((rows / 4)) "$(calc "$rows / 4 / $base")" "$(calc "($(commands) - $before) / $rows" 2)" \
		"$startup" "$CPU_PCT" "$PEAK_MB"
}

for devices in 1 8 256; do
	# mlx5fw has room for 32 cards.
	if ((devices <= 32)); then cards devices=$devices; else sim devices=$devices; fi
	base=$(baseline 3)
	echo "$devices devices of $MODULE: the baseline loop takes $base samples/s"
	flat_out probe 'mlx5_*'
	flat_out --no-bpf 'mlx5_*' --no-bpf
	sim devices=$devices styles=efa
	echo '  and as many EFA devices of simhca:'
	flat_out netlink 'hw_*'
done

cards devices=8
rdmatop watch 'mlx5_*' -i 1ms --json --no-warn >/dev/null &
for wait in 5 15; do
	sleep $wait
	echo "resident at 8 ports and 1 ms, $wait s on: $(awk '/VmRSS/ { print $2 }' "/proc/$(pgrep -P $! -x rdmatop-worker)/status") kB"
done
kill $! && wait
