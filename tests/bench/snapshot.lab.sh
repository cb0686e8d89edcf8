#!/usr/bin/env bash
# A full snapshot of 8 ports at 1 ms a firmware command, against node_exporter's collectors.
source tests/bench/bench.bash
rdma link delete rxe0 && rdma link delete rxe1

# The collectors run side by side, so the slowest is their time. That leaves out formatting and HTTP.
scrape() { curl -s 127.0.0.1:9100/metrics | awk '/^node_scrape_collector_duration/ && $2 > most { most = $2 } END { print most * 1000 }'; }

# In turns, since the emulator's pace varies. It translates a program anew at each address, which a
# server pays only once; fixed addresses show how much of the time that is.
turn() {
	for _ in 1 2 3; do
		timed rdmatop --version >>"$WORK/$1.start"
		timed rdmatop list --counters --json >>"$WORK/$1.whole"
	done
}
export WORK && export -f turn timed

compare() {
	local start whole theirs
	start=$(median <"$WORK/$1.start") whole=$(median <"$WORK/$1.whole") theirs=$(median <"$WORK/theirs")
	echo "$2: $(calc "$whole") ms, less $(calc "$start") ms of start-up, against $(calc "$theirs") ms: $(calc "$theirs / ($whole - $start)")x"
}

commands_a_port() {
	local before
	before=$(commands)
	"$@" >/dev/null
	echo $((($(commands) - before) / 8))
}

# race STYLE [OPTION...], where the options are node_exporter's.
race() {
	rm -f "$WORK"/{theirs,*.start,*.whole}
	cards devices=8 "styles=$1"
	echo 1000 >/sys/module/mlx5fw/parameters/command_us
	prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
		--collector.infiniband --web.disable-exporter-metrics "${@:2}" 2>/dev/null &
	until curl -sf 127.0.0.1:9100/metrics >/dev/null; do sleep 0.5; done
	echo "$1: $(commands_a_port rdmatop list --counters) commands a port, against $(commands_a_port scrape);" \
		"$(($(rdmatop list --counters --json | wc -c) / 8)) bytes of JSON a port"
	for _ in {1..9}; do
		scrape >>"$WORK/theirs"
		curl -s -o /dev/null -w '%{time_total}e3\n' 127.0.0.1:9100/metrics >>"$WORK/scrape.whole"
		turn usual
		setarch -R bash -c 'turn fixed'
	done
	kill $!
	compare usual "$1: list --counters"
	compare fixed '  at fixed addresses'
	echo "  a whole scrape takes $(calc "$(median <"$WORK/scrape.whole")") ms"
	echo "$1: watch --counters '*' with the probe: $(calc "$(commands_a_port rdmatop watch --counters '*' -i 100ms -c 50 --no-warn) / 51") commands a port"
	echo 100 >/sys/module/mlx5fw/parameters/command_us
}

race ib
race roce --collector.ethtool '--collector.ethtool.device-include=^eth'
