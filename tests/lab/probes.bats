#!/usr/bin/env bats
# trace and ps where types, privilege or the driver are not the usual ones.
# shellcheck disable=SC2154,SC2016
load lab

# with_btf FOLDER COMMAND...: runs it with that in place of the kernel's types.
with_btf() { unshare -m sh -c 'mount --bind "$0" /sys/kernel/btf && exec "$@"' "$@"; }

# scripts/out-of-tree does this with modules that really have other types.
@test "without the right types, trace names what it cannot see, or refuses" {
	cd "$BATS_TEST_TMPDIR"
	mkdir btf
	cat /sys/kernel/btf/vmlinux >btf/vmlinux
	run -123 with_btf btf rdmatop trace --json -o "$OUT" --fail-if 'errno>0' -- verbs_user storm 1
	[[ $output == *'not tracing mr_reg: ib_uverbs: the module has no BTF'*'not tracing cm: rdma_cm'* ]]
	holds 'map([.event, .device]) == [["qp_create", "rxe0"], ["qp_destroy", "rxe0"], ["mr_dereg", "rxe0"]]' "$OUT"
	echo OE >taint
	run -2 with_btf btf sh -c 'mount --bind taint /sys/module/ib_core/taint && rdmatop trace -d 1ms'
	[[ $output == *'built out of tree and without BTF'* ]]
	# Two members of struct ib_qp change places.
	perl -0777 -pi -e 's/\0(qp_num|usecnt)(?=\0)/$1 eq "qp_num" ? "\0usecnt" : "\0qp_num"/ge' btf/vmlinux
	run -2 with_btf btf rdmatop trace -d 1ms
	[[ $output == *'netlink gives other values'* ]]
	[[ $output != *ready* ]]
}

# Before Linux 5.19, even a look into a map may need privilege.
@test "under file capabilities, every bpf() call of trace and watch has them" {
	install -Dt /dev/shm/least /tmp/bin/rdmatop
	setcap cap_bpf,cap_perfmon,cap_sys_admin+p /dev/shm/least/rdmatop
	for command in 'trace --failed -d 1ms' 'watch -c 1 -i 10ms'; do
		# shellcheck disable=SC2086
		strace -f -u nobody -e trace=capset,bpf -o "$OUT" /dev/shm/least/rdmatop $command rxe0
		grep -qE 'BPF_MAP_(LOOKUP_ELEM|GET_NEXT_KEY)' "$OUT"
		run -0 awk '/ capset\(/ { raised[$1] = !/effective=0,/ } / bpf\(/ && !raised[$1]' "$OUT"
		[ -z "$output" ]
	done
}

@test "on mlx5, trace and ps are right about the driver's own queue pairs, DC, and refused commands" {
	cards devices=1
	# The check of the types asks the card about a queue pair.
	set_card hung 1
	start rdmatop trace --json
	eventually grep -q ready "$ERR"
	set_card hung 0
	unbind_card 0
	bind_card 0
	eventually cards_up
	dc_user 2 1 hold >"$BATS_TEST_TMPDIR/both" 3>&- &
	both=$!
	eventually grep -q ready "$BATS_TEST_TMPDIR/both"
	dc_user 0 1 hold >"$BATS_TEST_TMPDIR/target" 3>&- &
	target=$!
	eventually grep -q ready "$BATS_TEST_TMPDIR/target"
	set_card refused $((0x400)) # CREATE_CQ
	run ! dc_user 0 0
	set_card refused $((0x50b)) # QUERY_QP
	refused=$(rdmatop ps mlx5_0 --pid "$both" --json)
	run rdmatop ps mlx5_0 --qps
	listing=$status
	set_card refused 0
	uses=$(rdmatop ps mlx5_0 --json) qps=$(rdmatop ps mlx5_0 --qps --json) before=$(commands QUERY_QP)
	rdmatop ps --pid 1
	after=$(commands QUERY_QP)
	run rdmatop ps -q --pid "$target" --fail-if 'qps>0'
	kill "$both" "$target"
	finish
	holds 'every(.event != "lost")' "$OUT"
	holds 'map(select(.event == "qp_create" and .detail == "DRIVER" and .pid == null) | .comm) | every(. == "[mlx5_ib]")' "$OUT"
	holds 'map(select(.event == "qp_create" and .detail == "GSI") | [.pid, .comm, .qpn]) == [[null, "[ib_core]", 1]]' "$OUT"
	holds 'map(select(.event == "qp_create" and .pid) | [.pid, .qpn != null]) ==
		'"[[$both, true], [$both, true], [$both, false], [$target, false]]" "$OUT"
	holds 'map(select(.error) | [.event, .device, .comm]) == [["cq_create", "mlx5_0", "dc_user"]]' "$OUT"
	holds "map(select(.pid) | [.pid, .qps, .cqs]) == [[$both, 2, 1], [$target, null, 1]]" <(echo "$uses")
	holds "map(select(.pid) | .type) | length == 2 and every(. == \"DCI\" or . == \"DRIVER\")" <(echo "$qps")
	holds 'map([.qps, .cqs]) == [[null, 1]]' <(echo "$refused")
	[ "$listing" = 3 ]
	[ "$status" = 3 ]
	[ "$after" = "$before" ]
}
