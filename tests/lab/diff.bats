#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load lab

RECIPES=$ROOT/docs/recipes

@test "a retransmit gate passes on a clean link, and fails under loss" {
	gate() {
		serve ib_send_bw -n 300 -s 8192 -u "$1"
		rdmatop diff -q --fail-if 'retransmits>0' -- ib_send_bw -d rxe1 -x 1 -F -n 300 -s 8192 -u "$1" 127.0.0.1
	}
	run -0 gate 20
	eventually eval '! listening 18515'
	tc qdisc add dev lab1 root netem loss 3%
	run gate 14
	tc qdisc del dev lab1 root
	[ "$status" = 121 ]
	[[ $output == *'rxe1/1: retransmits>0 holds'*'completer_retry_err +'* ]]
}

@test "a pulled cable is a link change, even once it is back" {
	run -121 rdmatop diff -q --fail-if 'link_changes>0' -- \
		sh -c 'ip link set cable0 down; sleep 0.3; ip link set cable0 up; sleep 1.2'
	[[ $output == *'rxe0/1: link_changes>0 holds'* && $output != *rxe1* ]]
}

@test "a removed card fails the port count, and one that has returned is not compared" {
	cards
	rdmatop list --counters 'mlx5_*' -o /tmp/before --fail-if 'active_ports<2'
	unbind_card 1
	run -1 rdmatop list 'mlx5_*' --fail-if 'active_ports<2'
	bind_card 1
	run -1 --separate-stderr rdmatop diff /tmp/before --json --where 'counter==tx_bytes' --fail-if 'link_changes>0'
	holds 'map([.device, .status]) == [["mlx5_0", "ok"], ["mlx5_1", "reset"]] and (.[0].per_sec | near(25e9; 0.05))'
}

@test "a snapshot agrees with cat, rdma statistic and node_exporter" {
	cards devices=1 tx_gbps=0 rx_gbps=0
	fill_counters 0 >/dev/null
	# Its collector gives up on a machine that has Soft-RoCE, so it is shown the card alone.
	mkdir -p /tmp/card/class/infiniband
	ln -sf "$CLASS/mlx5_0" /tmp/card/class/infiniband/
	start prometheus-node-exporter --path.sysfs=/tmp/card \
		--web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.infiniband
	rdmatop list --counters --no-header --fields device,counter,value | sort >/tmp/ours
	agrees() { sort >/tmp/theirs && (($(wc -l </tmp/theirs) >= $1)) && ! comm -13 /tmp/ours /tmp/theirs | grep .; }
	grep . "$CLASS"/*/ports/1/*counters/* | awk -F '[/:]' -v OFS='\t' '{ print $5, $9, $10 }' | agrees 70
	rdma -j statistic show | jq -r '.[] | .ifname as $d | del(.ifindex, .ifname, .port) | to_entries[] | [$d, .key, .value] | @tsv' | agrees 50
	eventually curl -sfo /tmp/metrics 127.0.0.1:9100/metrics
	sed -n 's/^node_infiniband_\(.*\)_total{device="\(mlx5_0\)".*} /\2 \1 /p' /tmp/metrics | sed '
		s/port_data_transmitted_bytes/tx_bytes/; s/port_data_received_bytes/rx_bytes/; s/vl15/VL15/
		s/port_\(.*\)_received/port_rcv_\1/; s/port_\(.*\)_transmitted/port_xmit_\1/; s/port_transmit/port_xmit/
		s/port_receive/port_rcv/; s/_packets_received/_rcv_packets/; s/_packets_transmitted/_xmit_packets/' |
		awk '{ printf "%s\t%s\t%.0f\n", $1, $2, $3 }' | agrees 15
}

@test "a RoCE port has its pause frames, counted once" {
	cards devices=1 styles=roce pfc=8
	run -121 rdmatop diff -p eth0 --json -o "$OUT" --where 'counter==rx_prio3_pause' --fail-if 'congestion==7' -- \
		sh -c "cd $COUNTERS/0; echo 7 >rx_prio3_pause; echo 7 >rx_pause_ctrl_phy; echo 7000 >rx_prio3_pause_duration"
	holds 'map([.device, .class, .delta]) == [["mlx5_0", "congestion", 7]]' "$OUT"
}

@test "the Slurm prolog and epilog drain a node only for a fault during the job" {
	cards
	set_counter 0 symbol_error 3
	printf '#!/bin/sh\necho "$@"\n' >/tmp/bin/scontrol
	chmod +x /tmp/bin/scontrol
	export SLURM_JOB_ID=7 SLURMD_NODENAME=lab
	"$RECIPES/slurm-prolog"
	run -0 "$RECIPES/slurm-epilog"
	[ -z "$output" ]
	"$RECIPES/slurm-prolog"
	set_counter 0 symbol_error 4
	run -0 "$RECIPES/slurm-epilog"
	[[ $output == 'update NodeName=lab State=DRAIN Reason='*'symbol_error +1'* ]]
	set_card failing 1
	run -3 "$RECIPES/slurm-prolog"
	set_card unplugged 2
	run -1 "$RECIPES/slurm-prolog"
}

@test "the cron lines are silent until something is wrong, and the bats gate bites" {
	cards
	mkdir -p /var/lib/prometheus/node-exporter
	cron() { sed -n 's/^\*.* root //p' "$RECIPES/rdmatop.cron" | sh; }
	[ -z "$(cron 2>&1 && cron 2>&1)" ]
	grep -q '^rdmatop_tx_bytes_total{device="mlx5_1"' /var/lib/prometheus/node-exporter/rdma.prom
	set_counter 0 symbol_error 1
	[[ $(cron 2>&1) == *'errors>0 holds'* ]]
	LOAD="echo 2 >$COUNTERS/0/symbol_error" run -1 bats --tap "$RECIPES/gate.bats"
	[[ $output == *$'\nok 1 '*'not ok 2 '* ]]
}

@test "the DaemonSet's container writes its file, with its mounts and no capabilities" {
	cards devices=1 styles=roce pfc=8
	/usr/bin/python3 "$ROOT/tests/lab/pod.py" "$RECIPES/daemonset.yaml" >/tmp/pod.sh
	rm -f /var/lib/prometheus/node-exporter/rdma.prom
	start unshare -mpf --kill-child --mount-proc sh -e /tmp/pod.sh
	eventually grep -qs rx_prio3_pause /var/lib/prometheus/node-exporter/rdma.prom
}
