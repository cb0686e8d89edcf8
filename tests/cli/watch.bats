#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016,SC2317
load tree

@test "words of counters/ and bytes of hw_counters/ give the same rate, whatever the name" {
	mlx5 mlx5_0
	mlx5 ibp202s0
	efa efa_0
	watching
	step() {
		put mlx5_0 counters/port_xmit_data=250000000
		put ibp202s0 counters/port_xmit_data=250000000
		put efa_0 hw_counters/tx_bytes=1000000000
	}
	change step
	settle
	holds 'group_by(.device) | length == 3 and every(total(.tx_gbps) | near(8; 1e-6))' "$OUT"
	holds 'every(.tx_gbps == null or .tx_gbps == 0 or (.tx_gbps as $g | .tx_util_pct | near($g; 1e-6)))' "$OUT"
}

@test "a late read is divided by the time that really passed" {
	efa efa_0
	start rdmatop watch -c 1 --json -v
	eventually grep -q sysfs "$ERR"
	late() { put efa_0 hw_counters/tx_bytes=1250000000 && sleep 1.2; }
	change late
	ends_with 0
	holds 'length == 1 and .[0].dt_ns > 1.2e9 and (total(.tx_gbps) | near(10; 1e-6))' "$OUT"
}

@test "every driver's counters map to the five totals" {
	native() { link "$1" && put "$1" "${@:2}"; }
	counters() {
		local n=$1
		native irdma hw_counters/ip{4,6}{{In,Out}{Octets,Pkts},InDiscards}="$n"
		native erdma hw_counters/{{tx,rx}_{bytes,packets},rx_{disable,bps_limit,pps_limit}_drop}_cnt="$n"
		native alibaba hw_counters/hw_{tx,rx}_{bytes,packets}_cnt="$n"
		native hns hw_counters/{tx,rx}_pkt="$n"
		native rxe hw_counters/{sent,rcvd}_pkts="$n"
		native newrxe hw_counters/{sent,rcvd}_{pkts,bytes}="$n"
		native hfi1 hw_counters/{{Tx,Rx}{Words,Pkt},PktDrop}="$n" counters/port_xmit_data=$((n * 9))
		native mana hw_counters/{tx,rx}_{bytes,packets}="$n"
		native ionic hw_counters/{{tx,rx}_rdma_{u,m}cast_{bytes,pkts},resp_rx_outof_buf}="$n"
		native cxgb4 ../../hw_counters/ip{4,6}{In,Out}Segs="$n"
		native vendor counters_ext/port_{xmit,rcv}_{data,packets}_64="$n"
		native qedr 'counters/port_xmit_data=N/A (no PMA)'
		link siw
	}
	counters 0
	watching
	change counters 1000
	settle 40
	holds 'group_by(.device) | map({(.[0].device): (([total(.tx_gbps), total(.rx_gbps)] |
			map(if . then . * 125e3 else . end)) + ([total(.tx_pps), total(.rx_pps),
			total(.rx_drops_per_sec)] | map(if . then . / 1e3 else . end)) |
			map(if . then round else . end))}) | add ==
		{irdma: [2, 2, 2, 2, 2], erdma: [1, 1, 1, 1, 3], alibaba: [1, 1, 1, 1, null],
		 hns: [null, null, 1, 1, null], rxe: [null, null, 1, 1, null], newrxe: [1, 1, 1, 1, null],
		 hfi1: [4, 4, 1, 1, 1], mana: [1, 1, 1, 1, null], ionic: [2, 2, 2, 2, 1],
		 cxgb4: [null, null, 2, 2, null], vendor: [4, 4, 1, 1, null],
		 qedr: [null, null, null, null, null], siw: [null, null, null, null, null]}' "$OUT"
}

@test "a file without a number costs that counter alone, and is reported once" {
	mlx5 bad
	mlx5 good
	put bad 'counters/port_xmit_data=N/A (no PMA)'
	run -0 --separate-stderr rdmatop watch -i 20ms -c 10 --json
	holds '(of("bad") | known(.tx_gbps) == [] and known(.rx_gbps)[0] == 0) and (of("good") | known(.tx_gbps)[0] == 0)'
	[ "$(grep -c 'bad/1: cannot read port_xmit_data: it holds no number' <<<"$stderr")" = 1 ]
	run -0 --separate-stderr rdmatop watch -i 20ms -c 1 --no-warn
	[ -z "$stderr" ]
}

@test "a read that fails in mid-run is spanned, with no spike of the lifetime total" {
	efa efa_0
	put efa_0 hw_counters/tx_bytes=900000000000000
	watching
	change put efa_0 hw_counters/tx_bytes=
	eventually grep -q '"tx_gbps":null' "$OUT"
	change put efa_0 hw_counters/tx_bytes=900000001000000
	eventually holds 'any(.tx_gbps > 0)' "$OUT" >/dev/null
	finish
	holds 'known(.tx_gbps) | max < 0.3' "$OUT"
}

@test "a cleared counter is unknown for one interval, and a wrapped one is right" {
	mlx5 a
	mlx5 b
	put a counters/symbol_error=500
	put b hw_counters/rx_write_requests=4294967290
	watching --counters symbol_error,rx_write_requests --fields device,dt_ns,symbol_error_per_sec,rx_write_requests_per_sec
	step() { put a counters/symbol_error=3 && put b hw_counters/rx_write_requests=5; }
	change step
	settle
	holds 'of("a") | any(.symbol_error_per_sec == null) and (known(.symbol_error_per_sec) | max == 0)' "$OUT"
	holds 'of("b") | total(.rx_write_requests_per_sec) | near(11; 1e-6)' "$OUT"
}

@test "a setting has no rate" {
	mlx5 mlx5_0
	run -0 rdmatop watch -i 10ms -c 1 --counters '*' --json --no-warn
	holds '.[0] | has("np_cnp_sent_per_sec") and (has("lifespan_per_sec") | not)'
	refused 'has no rate' watch --fields lifespan_per_sec
	refused 'has no rise' watch --fail-if 'lifespan_per_sec>0'
}

@test "a gate judges the window and not the lifetime, and stops at a flap" {
	mlx5 mlx5_0
	put mlx5_0 counters/link_downed=3
	run -0 rdmatop watch -i 20ms -c 3 -q --fail-if 'errors>0' --fail-if 'link_changes>0'
	watching --fail-if 'link_changes>0'
	change put mlx5_0 counters/link_downed=4
	ends_with 1
	grep -q 'mlx5_0/1: link_changes>0 holds: link_changes is 1 (link_downed +1)' "$ERR"
}

@test "saturated counters leave a gate undecided, and are named" {
	mlx5 mlx5_0
	put mlx5_0 counters/link_downed=255 counters/port_xmit_discards=65535
	run -3 --separate-stderr rdmatop watch -i 20ms -c 2 --json --counters errors --fail-if 'errors>0'
	holds 'every(.link_downed_per_sec == null and .errors_per_sec == null) and any(.symbol_error_per_sec == 0)'
	[[ $stderr == *'link_downed saturated, port_xmit_discards saturated'* ]]
}

@test "a read that never returns holds up neither the other ports nor the exit" {
	efa a
	efa b
	rm "$CLASS/a/ports/1/hw_counters/tx_bytes"
	mkfifo "$CLASS/a/ports/1/hw_counters/tx_bytes"
	run -0 --separate-stderr timeout 10 rdmatop watch -i 50ms -c 10 --json
	holds '(of("a") | length == 10 and every(.tx_gbps == null and .state == null)) and
		(of("b") | length == 10 and (known(.dt_ns) | median | near(5e7; 0.1)))'
	[[ $stderr == *'a/1 is still holding a read'* ]]
	run -3 timeout 10 rdmatop watch -i 50ms -c 2 -q --fail-if 'tx_gbps>1'
	run -0 --separate-stderr timeout 10 rdmatop watch -x a -i 50ms -c 1
	[[ $stderr != *a/1* ]]
}

@test "devices come, are renamed and go in mid-run" {
	efa a
	watching
	change efa b
	eventually grep -q '"b"' "$OUT"
	mv "$CLASS/a" "$CLASS/c"
	eventually grep -q '"c"' "$OUT"
	change rm -r "$CLASS/b"
	eventually grep -q 'b/1 has gone' "$ERR"
	finish
	run ! grep 'cannot read' "$ERR"
	holds '(known(.tx_gbps) | max == 0) and (of("b")[-1].state == null) and (of("c") | any(.tx_gbps == 0))' "$OUT"
}

@test "without traffic counters watch names the remedy" {
	link pod
	refused '--sysfs' watch
	put pod hw_counters/odd=1
	refused '--counters' watch
	run -0 rdmatop watch -i 10ms -c 1 --counters odd --json --no-warn
	holds '.[0] | has("odd_per_sec") and .tx_gbps == null'
}

@test "-c, -d and --fields shape the stream" {
	efa a
	efa b
	run -0 --separate-stderr rdmatop watch -i 10ms -c 3 --fields port,device
	[ "$output" = "$(printf 'port\tdevice' && printf '\n1\ta\n1\tb%.0s' 1 2 3)" ]
	run -0 rdmatop watch -i 0 -c 500 --json
	holds '(of("a") | length == 500 and map(.ts) == (map(.ts) | sort)) and length == 1000'
	run -0 timeout 10 rdmatop watch a -i 1h -d 100ms --json
	holds 'length == 1'
}

@test "a stalled reader costs ticks and no bytes" {
	efa efa_0
	mkfifo "$BATS_TEST_TMPDIR/pipe"
	rdmatop watch -i 100us --json >"$BATS_TEST_TMPDIR/pipe" 2>"$ERR" 3>&- &
	PID=$!
	exec 7<"$BATS_TEST_TMPDIR/pipe"
	sleep 1
	change put efa_0 hw_counters/tx_bytes=5000000000
	head -n 6000 <&7 >"$OUT"
	kill -TERM "$PID"
	cat <&7 >/dev/null
	ends_with 0
	holds 'total(.tx_gbps) | near(40; 1e-6)' "$OUT"
	grep -q 'ticks were missed' "$ERR"
}

@test "a closed pipe exits 0, and a full disk 2" {
	efa efa_0
	run -0 timeout 10 bash -c 'set -o pipefail; rdmatop watch -i 10ms | head -n 2'
	[ "${#lines[@]}" = 2 ]
	refused 'No space left on device' watch -i 10ms -o /dev/full
	run -2 bash -c 'rdmatop list >/dev/full'
}

@test "256 ports are read within a low limit on open files" {
	efa efa_0
	for n in {1..255}; do cp -r "$CLASS/efa_0" "$CLASS/efa_$n"; done
	run -0 --separate-stderr bash -c 'ulimit -n 600; rdmatop watch -i 300ms -c 2 --json'
	holds 'length == 512 and (known(.tx_gbps) | length > 250)'
}

@test "a gauge is printed as it stands, after the rates, and is tested by name" {
	mlx5 mlx5_9
	run -0 rdmatop watch mlx5_9 -i 20ms -c 1 --json --counters gauge,np_cnp_sent
	holds '.[0] | keys_unsorted[-2:] == ["np_cnp_sent_per_sec", "lifespan"] and .lifespan == 10'
	run -0 rdmatop watch mlx5_9 -i 20ms -c 1 --no-header --fields device,lifespan
	[[ $output == $'mlx5_9\t10' ]]
	run -0 rdmatop watch mlx5_9 -i 20ms -c 1 -q --fail-if 'lifespan>10'
	run -1 rdmatop watch mlx5_9 -i 20ms -c 1 -q --fail-if 'lifespan>9'
	[[ $output == *'mlx5_9/1: lifespan>9 holds: lifespan is 10' ]]
	rdmatop record mlx5_9 -c 3 -o "$BATS_TEST_TMPDIR/r"
	run -1 rdmatop export "$BATS_TEST_TMPDIR/r" -q --fail-if 'lifespan==10'
	put mlx5_9 hw_counters/lifespan=broken
	run -3 rdmatop watch mlx5_9 -i 20ms -c 1 -q --fail-if 'lifespan>9'
	run -0 rdmatop watch mlx5_9 -i 20ms -c 1 --json --no-warn --counters lifespan
	holds '.[0] | has("lifespan") and .lifespan == null'
}

@test "a gauge is unknown in a tick that did not read it" {
	mlx5 mlx5_9
	start rdmatop watch mlx5_9 -i 20ms --json --counters lifespan --fail-if 'lifespan>50'
	eventually has_lines 2
	put mlx5_9 hw_counters/lifespan=broken
	eventually grep -q 'cannot read' "$ERR"
	more_lines 3
	finish 3
	holds '.[0].lifespan == 10 and .[-1].lifespan == null' "$OUT"
	put mlx5_9 hw_counters/lifespan=10
	rdmatop record mlx5_9 -i 20ms -c 10 -o "$BATS_TEST_TMPDIR/r"
	run -0 rdmatop export "$BATS_TEST_TMPDIR/r" --json --counters lifespan
	holds 'any(.lifespan == null) and .[-1].lifespan == 10'
}
