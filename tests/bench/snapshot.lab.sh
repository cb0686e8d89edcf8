#!/usr/bin/env bash
# A full snapshot of 8 ports at 1 ms a firmware command, against node_exporter's collector.
source tests/bench/bench.bash
rdma link delete rxe0 && rdma link delete rxe1
cards devices=8
echo 1000 >/sys/module/mlx5fw/parameters/command_us

prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
	--collector.infiniband --web.disable-exporter-metrics 2>/dev/null &
until curl -sf 127.0.0.1:9100/metrics >/dev/null; do sleep 0.5; done
scrape() { curl -s 127.0.0.1:9100/metrics | awk '/^node_scrape_collector_duration/ { print $2 * 1000 }'; }
before=$(commands)
scrape >/dev/null
echo "node_exporter takes $((($(commands) - before) / 8)) commands a port"

# In turns, since the emulator's pace varies. It translates a program anew at each address, which a
# server pays only once; fixed addresses show how much of the time that is.
turn() {
	for _ in 1 2 3 4 5; do
		timed rdmatop --version >>"$WORK/$1.start"
		timed rdmatop list --counters --json >>"$WORK/$1.whole"
	done
}
export WORK && export -f turn timed
for _ in {1..9}; do
	scrape >>"$WORK/theirs"
	turn usual
	setarch -R bash -c 'turn fixed'
done
kill $!
theirs=$(median <"$WORK/theirs")
compare() {
	local start whole
	start=$(median <"$WORK/$1.start") whole=$(median <"$WORK/$1.whole")
	echo "$2: $(calc "$whole") ms, less $(calc "$start") ms of start-up, against $(calc "$theirs") ms: $(calc "$theirs / ($whole - $start)")x"
}
compare usual 'list --counters'
compare fixed '  at fixed addresses'

before=$(commands)
rdmatop watch --counters '*' -i 100ms -c 50 -o /dev/null --no-warn
echo "watch --counters '*' with the probe: $(calc "($(commands) - $before) / 51 / 8") commands a port"
