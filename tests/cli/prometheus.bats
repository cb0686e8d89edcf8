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

# serve PROGRAM ARGUMENT...: starts it on a port that the kernel picks, and sets ADDRESS to that.
serve() {
	"$@" --web.listen-address=127.0.0.1:0 2>>"$ERR" 3>&- &
	SERVERS+=($!)
	eventually find_address $!
}

find_address() {
	ADDRESS=$(ss -Hltnp | awk -v owner="pid=$1," 'index($0, owner) { print $4 }')
	[[ -n $ADDRESS ]]
}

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
	needs ss
	mkdir text
	serve prometheus-node-exporter --collector.disable-defaults --collector.textfile --collector.textfile.directory=text
	echo "{global: {scrape_interval: 250ms}, scrape_configs: [{job_name: node, static_configs: [{targets: ['$ADDRESS']}]}]}" >config.yml
	serve prometheus --config.file=config.yml --storage.tsdb.path=data
	query() { curl -s --noproxy '*' "$ADDRESS/api/v1/query" --data-urlencode "query=$1"; }
	began=${EPOCHREALTIME/./}
	# Keeps the file at one gigabyte a second, while we wait for a query to have a result.
	has_result() {
		put mlx5_0 counters/port_xmit_data=$(((${EPOCHREALTIME/./} - began) * 250))
		rdmatop list --counters --prometheus -o text/rdma.prom
		[[ $(query "$1") == *'"value"'* ]]
	}
	eventually has_result rdmatop_tx_bytes_total
	eventually has_result 'rdmatop_tx_bytes_total offset 4s'
	query 'rate(rdmatop_tx_bytes_total[4s])' >"$OUT"
	holds '.[0].data.result | length == 1 and .[0].metric.device == "mlx5_0" and (.[0].value[1] | tonumber | near(1e9; 0.1))' "$OUT"
}
