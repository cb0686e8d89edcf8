#!/usr/bin/env bash
# The shim against a uprobe, perftest with and without it, and the cost and pace of trace and ps.
CALLS=200000 source tests/bench/shim.sh

echo "p:post $FAKE:0x$(nm "$FAKE" | awk '$3 == "post_nothing" { print $1 }')" >/sys/kernel/tracing/uprobe_events
echo 1 >/sys/kernel/tracing/events/uprobes/post/enable
echo "a uprobe adds $(LD_PRELOAD=$FAKE posts 5000 | awk "{ print \$1 - ${plain[0]} }") ns to ibv_post_send"
echo 0 >/sys/kernel/tracing/events/uprobes/post/enable

bandwidth() {
	ib_write_bw -d rxe0 -x 1 -F -n 1500 >/dev/null 2>&1 &
	until ss -Hltn 'sport = :18515' | grep -q .; do sleep 0.1; done
	"$@" ib_write_bw -d rxe1 -x 1 -F -n 1500 127.0.0.1 2>/dev/null | awk '$1 == 65536 { printf " %.0f", $4 }'
	wait
}
for _ in 1 2 3 4; do without+=$(bandwidth env) with+=$(bandwidth rdmatop run -q --); done
echo "ib_write_bw, MB/s: plain$without; under run$with"

echo "creating a queue pair: $(verbs_user storm 5000) us"
for transport in ringbuf perf; do
	start=$(ms 1 rdmatop trace --transport $transport -- true 2>/dev/null)
	measured rdmatop trace --transport $transport --json -o "$WORK/rows" -- verbs_user storm 20000 >"$WORK/us" 2>/dev/null
	echo "  under trace, by $transport: $(<"$WORK/us") us; $(wc -l <"$WORK/rows") rows of JSON," \
		"$(calc "$(wc -l <"$WORK/rows") / ($SECONDS_TAKEN - $start / 1000)" 0) a second; start and exit $start ms"
done

for qps in 1000 10000; do
	verbs_user hold $((qps / 2)) >"$WORK/ready" &
	until [[ -s $WORK/ready ]]; do sleep 0.2; done
	echo "$qps queue pairs, less start-up: ps --qps $(calc "$(ms 5 rdmatop ps --qps) - $(ms 5 rdmatop --version)") ms," \
		"rdma resource $(calc "$(ms 3 rdma resource show qp) - $(ms 5 rdma -V)") ms"
	kill $!
	wait $! || : >"$WORK/ready"
done
