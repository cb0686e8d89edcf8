#!/usr/bin/env bats
# What `watch` gives, and what it costs, on cards that nothing disturbs.
# shellcheck disable=SC2154,SC2016
# bats file_tags=both-kernels
load lab

setup_file() { share_cards percent=100,50; }

@test "watch | jq is within 0.5% at the median, for one firmware command a sample" {
	set -o pipefail
	# Each row is followed by the number of traffic queries so far.
	rdmatop watch mlx5_0 --json -c 7 | jq -c --unbuffered . | while read -r row; do
		echo "$row" >>"$OUT"
		commands QUERY_VPORT_COUNTER
	done >"$BATS_TEST_TMPDIR/queries"
	jq -rs '"# errors in %: \(map((.tx_gbps // nan) / 2 - 100 | . * 1000 | round / 1000))"' "$OUT" >&3
	holds "length == 7 and $RIGHT" "$OUT"
	# A read that was slow is repeated, so a sample may cost more now and then.
	jq -cs '[.[:-1], .[1:]] | transpose[] | .[1] - .[0]' "$BATS_TEST_TMPDIR/queries" >"$OUT"
	echo "# commands for each sample: $(xargs <"$OUT")" >&3
	holds 'length == 6 and median == 1' "$OUT"
}

@test "with the probe a sample at 5 ms costs one command" {
	before=$(commands "$COUNTER_QUERIES")
	rdmatop watch mlx5_0 -i 5ms -c 200 --json -v 2>"$ERR" | jq -c . >"$OUT"
	holds 'length == 200 and any(.tx_gbps > 0)' "$OUT"
	grep -q 'from the BPF probe' "$ERR"
	(($(commands "$COUNTER_QUERIES") - before < 260))
}

@test "an unprivileged user gets the true rate at 50 ms" {
	"${NOBODY[@]}" rdmatop watch mlx5_0 -i 50ms -c 100 --json -v >"$OUT" 2>"$ERR"
	holds "$RIGHT and (known(.tx_util_pct) | median | near(50; 0.005))" "$OUT"
	grep -q 'BPF is not permitted' "$ERR"
}

@test "values stay right beside another rdmatop and a cat loop, in a pid namespace" {
	while :; do cat "$CLASS"/mlx5_*/ports/1/counters/{port_rcv_data,symbol_error}; done >/dev/null 3>&- &
	loop=$!
	start rdmatop watch mlx5_1 -i 20ms --json
	run -0 --separate-stderr unshare -pf --mount-proc rdmatop watch mlx5_0 -i 20ms -c 200 --json -v
	kill "$loop"
	finish
	holds "$RIGHT"
	[[ $stderr == *'from the BPF probe'* ]]
	holds 'known(.tx_gbps) | median | near(100; 0.005)' "$OUT"
}

@test "a pod with its own network namespace gets what netlink gives, and the remedy" {
	sim devices=1 styles=efa
	run -0 --separate-stderr unshare -nm sh -c 'mount -t sysfs sys /sys && rdmatop watch mlx5_0,hw_0 -i 500ms -c 2 --json'
	holds '(of("hw_0")[-1].tx_gbps | near(200; 0.05)) and (of("mlx5_0")[-1] | .tx_gbps == null and .rx_drops_per_sec == 0)'
	[[ $stderr == *'mlx5_0/1 has no counter folders'*'network namespace'*--sysfs* ]]
	run -0 --separate-stderr unshare -nm sh -c 'mkdir -p /tmp/host && mount --bind /sys /tmp/host &&
		mount -t sysfs sys /sys && rdmatop watch mlx5_0 --sysfs /tmp/host -i 50ms -c 100 --json -v'
	holds "$RIGHT"
	[[ $stderr == *'from the BPF probe'* ]]
}

@test "setuid is refused, and file capabilities reach the probe but no path" {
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
	before=$(commands)
	run -0 rdmatop watch -x 'mlx5_*' --no-bpf -i 20ms -c 2 --counters '*'
	[ "$(commands)" = "$before" ]
}
