#!/usr/bin/env bash
# Each command through each format, on plain trees of 50 counters a port; and top's share of a core.
source tests/bench/bench.bash
export RDMATOP_SYSFS=$WORK/sys
mkdir -p "$WORK"/port/ports/1/{hw_,}counters && cd "$WORK/port/ports/1"
echo '4: ACTIVE' >state && echo '400 Gb/sec (4X NDR)' >rate
for file in counters/port_{xmit,rcv}_{data,packets} hw_counters/counter_{1..40}; do echo "$RANDOM" >"$file"; done
cd "$WORK"

# A terminal's time includes that of script(1).
formats() {
	printf '  %-28s json %7s  tsv %7s  table %7s\n' "$*" "$(ms 5 rdmatop "$@" --json --no-warn)" \
		"$(ms 5 rdmatop "$@" --no-warn)" "$(ms 3 script -qec "rdmatop $* --no-warn" /dev/null </dev/null)"
}

for ports in 1 8 256; do
	mkdir -p sys/class/infiniband
	for ((n = 0; n < ports; n++)); do cp -rT port "sys/class/infiniband/mlx5_$n"; done
	rdmatop list --counters -o snapshot
	rdmatop record -i 0 -c 100 --force --no-warn -o recording
	echo "$ports ports, ms (--prometheus $(ms 5 rdmatop list --counters --prometheus)):"
	formats list
	formats list --counters
	formats watch -i 0 -c 100
	formats record -i 0 -c 100
	formats diff --all snapshot
	formats report recording
	formats export recording
	((ports == 8)) || continue
	tmux -L bench new-session -d -x 80 -y 24 "bash -c 'TIMEFORMAT=%P; { time timeout --foreground 20 rdmatop top; } 2>cpu'"
	sleep 21
	echo "  top takes $(<cpu)% of a core"
done
