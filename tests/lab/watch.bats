#!/usr/bin/env bats
# shellcheck disable=SC2154
load lab

@test "Soft-RoCE's bytes are what perftest sent, and its packets are the kernel's" {
	before=$(statistic rxe1 sent_pkts)
	start rdmatop watch 'rxe*' -i 100ms --json
	eventually has_lines 2
	perftest ib_write_bw -n 200 -s 65536
	more_lines 6
	finish
	holds "[(of(\"rxe1\") | total(.tx_gbps)), (of(\"rxe0\") | total(.rx_gbps))] |
		every(. * 125e6 / 13107200 | . >= 1 and . <= 1.05)" "$OUT"
	holds "of(\"rxe1\") | total(.tx_pps) | round == $(statistic rxe1 sent_pkts) - $before" "$OUT"
	run -0 rdmatop watch lab0 --no-bpf -i 100ms -c 1 --json --no-warn
	holds '.[0] | .device == "rxe0" and .tx_gbps == null and .tx_pps == 0'
}

@test "the probe attaches to the real mlx5_ib and mlx4_ib, and leaves nothing behind" {
	cards devices=1
	modprobe mlx4_ib
	start rdmatop watch mlx5_0 -i 50ms -v
	eventually grep -q 'mlx5_ib_process_mad, mlx4_ib_process_mad' "$ERR"
	grep -q 'r  mlx5_ib_process_mad' /sys/kernel/debug/kprobes/list
	rmmod mlx5_ib mlx4_ib
	kill -KILL "$PID"
	no_trace() { ! grep -q process_mad /sys/kernel/debug/kprobes/list && ! pgrep -r R,S,D rdmatop; }
	eventually no_trace
}

@test "the driver is unloaded and loaded in mid-run, and the probe returns" {
	cards devices=1
	start rdmatop watch mlx5_0 -i 20ms --json --fields dt_ns,tx_gbps,rx_gbps,tx_pps
	eventually has_lines 5
	rmmod mlx5_ib
	eventually grep -q 'has gone' "$ERR"
	modprobe mlx5_ib
	more_lines 10
	rows=$(wc -l <"$OUT") before=$(commands)
	more_lines 40
	finish
	(($(commands) - before < 2 * ($(wc -l <"$OUT") - rows)))
	holds '(known(.tx_gbps) | every(near(200; 0.15))) and (known(.tx_gbps) | median | near(200; 0.005))' "$OUT"
}

@test "a rename, a reset and a link going down give no wrong rate" {
	cards devices=1
	start rdmatop watch mlx5_0 -i 100ms --json
	eventually has_lines 2
	rdma dev set mlx5_0 name rail0
	set_card reset 1
	eventually grep -q rail0 "$OUT"
	more_lines 3
	plugged=$(wc -l <"$OUT")
	set_card unplugged 1
	eventually grep -q 'rail0.*DOWN.*"tx_gbps":0,' "$OUT"
	finish
	holds ".[:$plugged] | (known(.tx_gbps) | every(near(200; 0.12))) and any(.tx_gbps == null)" "$OUT"
	holds ".[$plugged:] | known(.tx_gbps) | every(. >= 0 and . <= 200 * 1.12)" "$OUT"
	run -0 rdmatop list rail0 --json
	holds '.[0].state == "DOWN"'
}

@test "a link whose driver gives no rate while it is down has no utilisation" {
	sim devices=1
	start rdmatop watch mlx5_0 -i 100ms --json
	eventually has_lines 2
	set_sim unplugged 1
	eventually grep -q 'DOWN.*"tx_util_pct":null' "$OUT"
	finish
	run -0 rdmatop list mlx5_0 --json
	holds '.[0] | .state == "DOWN" and .rate_gbps == null'
}

@test "a device stuck in the kernel holds up neither the others nor the exit" {
	cards
	start rdmatop watch 'mlx5_*' -i 100ms --json
	eventually has_lines 4
	set_card hung 2
	more_lines 20
	finish
	grep -q 'mlx5_1/1 is still holding' "$ERR"
	holds "(of(\"mlx5_0\") | $RIGHT and (known(.dt_ns) | median | near(1e8; 0.05))) and
		of(\"mlx5_1\")[-1].tx_gbps == null" "$OUT"
	run -3 --separate-stderr timeout 20 rdmatop list 'mlx5_*' --timeout 500ms --json
	holds 'map(.state) == ["ACTIVE", null]'
}

@test "a device that stalls and recovers gives no spike, without the probe too" {
	cards devices=1
	start rdmatop watch mlx5_0 -i 100ms --json --no-bpf
	eventually has_lines 3
	set_card hung 1
	more_lines 5
	set_card hung 0
	more_lines 5
	set_card failing 1
	more_lines 2
	set_card failing 0
	more_lines 20
	finish
	holds '(known(.tx_gbps) | every(near(200; 0.12))) and .[-1].tx_gbps != null and any(.dt_ns > 4e8)' "$OUT"
}

# The probe stamps a value when process_mad() returns. simhca returns at once, but the real driver
# first has to wake the reader. In the lab that varies enough to spoil rates at 5 ms, and to have
# many reads repeated, so the next two tests do not hold on it.
@test "on a driver that returns at once, the probe gives the true rate at 5 ms, for one command a sample" {
	sim devices=1
	before=$(sim_commands)
	rdmatop watch mlx5_0 -i 5ms -c 200 --json -v 2>"$ERR" | jq -c . >"$OUT"
	holds "length == 200 and $RIGHT" "$OUT"
	grep -q 'from the BPF probe' "$ERR"
	(($(sim_commands) - before < 260))
}

@test "on a driver that returns at once, every counter at 50 ms costs at most 8 commands a port" {
	sim devices=1
	before=$(sim_commands)
	run -0 rdmatop watch mlx5_0 --counters '*' -i 50ms -c 19 --json --no-warn
	(($(sim_commands) - before <= 8 * 20))
	holds 'known(.VL15_dropped_per_sec) | length > 10 and max == 0'
}

@test "a reader that wakes late from the card's answer gives no spike at 1 ms" {
	sim devices=1 linger_us=800
	rdmatop watch mlx5_0 -i 1ms -c 500 --json --no-warn >"$OUT"
	holds 'known(.tx_gbps) | length > 30 and every(near(200; 0.6))' "$OUT"
}

@test "a virtual function's refused counters get one message, and are backed off" {
	cards devices=1 styles=vf
	before=$(commands 'ACCESS_REG/PPCNT/.*')
	run -0 --separate-stderr rdmatop watch mlx5_0 -i 20ms -c 50 --json --fields tx_gbps,symbol_error_per_sec
	holds 'known(.symbol_error_per_sec) == [] and (known(.tx_gbps) | median | near(200; 0.005))'
	[ "$(grep -c 'cannot read symbol_error: Invalid argument' <<<"$stderr")" = 1 ]
	refused=$(($(commands 'ACCESS_REG/PPCNT/.*') - before))
	((refused > 0 && refused < 10))
}

@test "a simulated virtual function costs fewer than 80 commands for 50 samples" {
	sim devices=1 styles=vf
	before=$(sim_commands)
	run -0 --separate-stderr rdmatop watch mlx5_0 -i 20ms -c 50 --json --fields tx_gbps,symbol_error_per_sec
	holds 'known(.symbol_error_per_sec) == [] and (known(.tx_gbps) | median | near(200; 0.005))'
	[ "$(grep -c 'cannot read symbol_error: Invalid argument' <<<"$stderr")" = 1 ]
	(($(sim_commands) - before < 80))
}

@test "hw_counters come by netlink, by sysfs past its cache, or once a second, without false zeros" {
	sim devices=3 styles=efa,hfi1,bnxt
	run -0 --separate-stderr rdmatop watch 'hw_*' -i 10ms -d 3500ms --json -v --fields device,tx_gbps
	[[ $stderr == *'hw_0/1: hw_counters from netlink'*'hw_1/1: hw_counters from sysfs (netlink: Message too long)'* ]]
	holds '(of("hw_0") | known(.tx_gbps) | length > 200 and (median | near(200; 0.01))) and
		(of("hw_1") | known(.tx_gbps) | length > 10 and every(near(200; 0.3))) and
		(of("hw_2") | known(.tx_gbps) | length >= 3 and every(near(200; 0.12)))'
}

@test "ports have their own rates, a switchdev device counts once, on its uplink, and a full 32-bit counter is unknown" {
	sim devices=3 ports=2 styles=mlx5,switchdev,pma32
	run -0 --separate-stderr rdmatop watch 'mlx5_*' -i 100ms -c 5 --json
	holds 'group_by([.device, .port]) | map(known(.tx_gbps) | median | if . then . / 10 | round else . end) ==
		[20, 10, null, 20, null, null]'
}

@test "a card so slow that its baseline is late still gets its row" {
	cards devices=1
	set_card command_us 40000
	run -0 --separate-stderr rdmatop watch mlx5_0 -c 1 --json --no-bpf
	holds 'length == 1 and (.[0].tx_gbps | near(200; 0.02))'
}
