#!/usr/bin/env bats
# shellcheck disable=SC2154
load lab

@test "the probe gives the simulated rate at 5 ms, for one command a sample" {
	sim
	before=$(sim_commands)
	rdmatop watch mlx5_0 -i 5ms -c 200 --json -v 2>"$ERR" | jq -c . >"$OUT"
	holds "length == 200 and $RIGHT" "$OUT"
	grep -q 'from the BPF probe' "$ERR"
	(($(sim_commands) - before < 260))
}

@test "an unprivileged user gets the simulated rate at 50 ms" {
	sim
	"${NOBODY[@]}" rdmatop watch mlx5_0 -i 50ms -c 25 --json -v >"$OUT" 2>"$ERR"
	holds "$RIGHT and (known(.tx_util_pct) | median | near(50; 0.005))" "$OUT"
	grep -q 'BPF is not permitted' "$ERR"
}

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
	sim
	modprobe -a mlx5_ib mlx4_ib
	start rdmatop watch mlx5_0 -i 50ms -v
	eventually grep -q 'mlx5_ib_process_mad, mlx4_ib_process_mad' "$ERR"
	grep -q 'r  mlx5_ib_process_mad' /sys/kernel/debug/kprobes/list
	rmmod mlx5_ib mlx4_ib
	kill -KILL "$PID"
	no_trace() { ! grep -q process_mad /sys/kernel/debug/kprobes/list && ! pgrep -r R,S,D rdmatop; }
	eventually no_trace
}

@test "values stay right beside another rdmatop and a cat loop, in a pid namespace" {
	sim percent=100,50
	while :; do cat "$CLASS"/mlx5_*/ports/1/counters/{port_rcv_data,symbol_error}; done >/dev/null 3>&- &
	loop=$!
	start rdmatop watch mlx5_1 -i 20ms --json
	run -0 --separate-stderr unshare -pf --mount-proc rdmatop watch mlx5_0 -i 20ms -c 60 --json -v
	kill "$loop"
	finish
	holds "$RIGHT"
	[[ $stderr == *'from the BPF probe'* ]]
	holds 'known(.tx_gbps) | median | near(100; 0.005)' "$OUT"
}

@test "the module is unloaded and loaded in mid-run, and the probe returns" {
	sim devices=1
	start rdmatop watch mlx5_0 -i 20ms --json --fields dt_ns,tx_gbps,rx_gbps,tx_pps
	eventually has_lines 5
	rmmod simhca
	eventually grep -q 'has gone' "$ERR"
	sim devices=1
	more_lines 10
	rows=$(wc -l <"$OUT") before=$(sim_commands)
	more_lines 40
	finish
	(($(sim_commands) - before < 2 * ($(wc -l <"$OUT") - rows)))
	holds '(known(.tx_gbps) | every(near(200; 0.15))) and (known(.tx_gbps) | median | near(200; 0.005))' "$OUT"
}

@test "a rename, a reset and a link going down give no wrong rate" {
	sim devices=1
	start rdmatop watch mlx5_0 -i 100ms --json
	eventually has_lines 2
	rdma dev set mlx5_0 name rail0
	set_sim reset 1
	set_sim unplugged 1
	eventually grep -q 'rail0.*DOWN.*"tx_util_pct":null' "$OUT"
	finish
	holds '(known(.tx_gbps) | every(near(200; 0.12))) and any(.tx_gbps == null)' "$OUT"
	run -0 rdmatop list rail0 --json
	holds '.[0] | .state == "DOWN" and .rate_gbps == null'
}

@test "a device stuck in the kernel holds up neither the others nor the exit" {
	sim
	start rdmatop watch 'mlx5_*' -i 100ms --json
	eventually has_lines 4
	set_sim hung 2
	more_lines 20
	finish
	grep -q 'mlx5_1/1 is still holding' "$ERR"
	holds "(of(\"mlx5_0\") | $RIGHT and (known(.dt_ns) | median | near(1e8; 0.05))) and
		of(\"mlx5_1\")[-1].tx_gbps == null" "$OUT"
	run -3 --separate-stderr timeout 20 rdmatop list 'mlx5_*' --timeout 500ms --json
	holds 'map(.state) == ["ACTIVE", null]'
}

@test "a device that stalls and recovers gives no spike, without the probe too" {
	sim devices=1
	start rdmatop watch mlx5_0 -i 100ms --json --no-bpf
	eventually has_lines 3
	set_sim hung 1
	more_lines 5
	set_sim hung 0
	more_lines 5
	set_sim failing 1
	more_lines 2
	set_sim failing 0
	more_lines 20
	finish
	holds '(known(.tx_gbps) | every(near(200; 0.12))) and .[-1].tx_gbps != null and any(.dt_ns > 4e8)' "$OUT"
}

@test "a reader that wakes late from the card's answer gives no spike at 1 ms" {
	sim devices=1 linger_us=800
	rdmatop watch mlx5_0 -i 1ms -c 500 --json --no-warn >"$OUT"
	holds 'known(.tx_gbps) | length > 30 and every(near(200; 0.6))' "$OUT"
}

@test "a virtual function's refused counters get one message, and are backed off" {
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

@test "ports have their own rates, a switchdev device counts once, and a full 32-bit counter is unknown" {
	sim devices=3 ports=2 styles=mlx5,switchdev,pma32
	run -0 --separate-stderr rdmatop watch 'mlx5_*' -i 100ms -c 5 --json
	holds 'group_by([.device, .port]) | map(known(.tx_gbps) | median | if . then . / 10 | round else . end) ==
		[20, 10, 20, null, null, null]'
}

@test "a pod with its own network namespace gets what netlink gives, and the remedy" {
	sim devices=2 styles=mlx5,efa
	run -0 --separate-stderr unshare -nm sh -c 'mount -t sysfs sys /sys && rdmatop watch mlx5_0,hw_0 -i 500ms -c 2 --json'
	holds '(of("hw_0")[-1].tx_gbps | near(200; 0.05)) and (of("mlx5_0")[-1] | .tx_gbps == null and .rx_drops_per_sec == 0)'
	[[ $stderr == *'mlx5_0/1 has no counter folders'*'network namespace'*--sysfs* ]]
	run -0 --separate-stderr unshare -nm sh -c 'mkdir -p /tmp/host && mount --bind /sys /tmp/host &&
		mount -t sysfs sys /sys && rdmatop watch mlx5_0 --sysfs /tmp/host -i 50ms -c 5 --json -v'
	holds "$RIGHT"
	[[ $stderr == *'from the BPF probe'* ]]
}

@test "setuid is refused, and file capabilities reach the probe but no path" {
	sim devices=1
	install -m 4755 /tmp/bin/rdmatop /dev/shm/rdmatop
	run -2 "${NOBODY[@]}" /dev/shm/rdmatop list
	[[ $output == *setuid* ]]
	chmod 755 /dev/shm/rdmatop
	setcap cap_bpf,cap_perfmon,cap_sys_admin,cap_dac_override+ep /dev/shm/rdmatop
	run -0 "${NOBODY[@]}" /dev/shm/rdmatop watch mlx5_0 -i 20ms -c 1 -v
	[[ $output == *'from the BPF probe'* ]]
	run -2 "${NOBODY[@]}" /dev/shm/rdmatop watch mlx5_0 -i 20ms -c 1 -o /etc/stolen
	[[ $output == *'Permission denied'* ]]
}

@test "no counter of an excluded device is read" {
	sim
	before=$(sim_commands)
	run -0 rdmatop watch -x 'mlx5_*' --no-bpf -i 20ms -c 2 --counters '*'
	[ "$(sim_commands)" = "$before" ]
}

@test "a card so slow that its baseline is late still gets its row" {
	sim devices=1 command_us=40000
	run -0 --separate-stderr rdmatop watch mlx5_0 -c 1 --json --no-bpf
	holds 'length == 1 and (.[0].tx_gbps | near(200; 0.02))'
}
