#!/usr/bin/env bash
# A full snapshot of 8 ports at 1 ms a firmware command, against node_exporter's collector.
source tests/bench/bench.bash
rdma link delete rxe0 && rdma link delete rxe1
sim devices=8 command_us=1000

prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
	--collector.infiniband --web.disable-exporter-metrics 2>/dev/null &
until curl -sf 127.0.0.1:9100/metrics >/dev/null; do sleep 0.5; done
before=$(commands)
theirs=$(for _ in {1..9}; do
	curl -s 127.0.0.1:9100/metrics | awk '/^node_scrape_collector_duration/ { print $2 * 1000 }'
done | median)
echo "node_exporter: $(calc "$theirs") ms, $((($(commands) - before) / 72)) commands a port"
kill $!

startup=$(ms 15 rdmatop --version)
ours=$(ms 15 rdmatop list --counters --json)
echo "list --counters: $ours ms, less $startup ms of start-up: $(calc "$theirs / ($ours - $startup)")x"

before=$(commands)
rdmatop watch --counters '*' -i 100ms -c 50 -o /dev/null --no-warn
echo "watch --counters '*' with the probe: $(calc "($(commands) - $before) / 51 / 8") commands a port"
