#!/usr/bin/env bats
# shellcheck disable=SC2154
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 mlx5_0
}

teardown() {
	stop_started
	if [[ -n ${SERVERS-} ]]; then kill "${SERVERS[@]}" && wait; fi
}

needs() { command -v "$1" >/dev/null || skip "$1 is missing; scripts/test fetches it"; }

@test "metrics are in base units, and what is saturated or unknown has no value" {
	put mlx5_0 counters/{port_xmit_data=5,link_downed=255,symbol_error=N/A} hw_counters/np_ecn_marked_roce_packets=1
	run -0 --separate-stderr rdmatop list --counters --prometheus
	has() { grep -qxF "rdmatop_$1{device=\"mlx5_0\",port=\"1\"$2} $3" <<<"$output"; }
	has tx_bytes_total '' 20
	has link_rate_bytes_per_second '' 12500000000
	has saturated ',counter="link_downed",class="errors"' 1
	has unreadable ',counter="symbol_error",class="errors"' 1
	has events_total ',counter="np_cnp_sent",class="congestion",part_of="np_ecn_marked_roce_packets"' 0
	has level ',counter="lifespan",class="gauge"' 10
	run -1 grep -E 'events_total.*(link_downed|symbol_error|lifespan)' <<<"$output"
}

@test "promtool accepts the metrics, with any name, and the alert rules do what they say" {
	needs promtool
	mlx5 $'a"\\\nb\xff'
	rdmatop list --counters --prometheus | promtool check metrics
	promtool test rules "$BATS_TEST_DIRNAME/alerts.test.yml"
}

@test "Prometheus scrapes the file through node_exporter and answers a rate query" {
	needs prometheus
	local port=$((20000 + RANDOM % 5000 * 2))
	mkdir text
	echo "{global: {scrape_interval: 250ms}, scrape_configs:
		[{job_name: node, static_configs: [{targets: ['127.0.0.1:$port']}]}]}" | tr '\t\n' ' ' >config.yml
	prometheus-node-exporter --web.listen-address="127.0.0.1:$port" --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory=text 2>/dev/null 3>&- &
	SERVERS=($!)
	prometheus --config.file=config.yml --storage.tsdb.path=data \
		--web.listen-address="127.0.0.1:$((port + 1))" 2>"$ERR" 3>&- &
	SERVERS+=($!)
	one_gigabyte_a_second() {
		put mlx5_0 counters/port_xmit_data=$((${EPOCHREALTIME/./} % 10 ** 12 * 250))
		rdmatop list --counters --prometheus -o text/rdma.prom
		curl -s --noproxy '*' "127.0.0.1:$((port + 1))/api/v1/query" -d 'query=rate(rdmatop_tx_bytes_total[2s])' |
			jq -se '.[0].data.result[0].value[1] // 0 | tonumber | . > 0.9e9 and . < 1.1e9' >/dev/null
	}
	eventually one_gigabyte_a_second
}
