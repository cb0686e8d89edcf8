#!/usr/bin/env bats
# On the real driver, a gate passes only if its ports were followed over the whole window.
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

unload() {
	local user
	for user in "/sys/module/$1"/holders/*; do
		if [[ -e $user ]]; then unload "${user##*/}"; fi
	done
	rmmod "$1"
}

# What openibd does. The cards keep their counters, and the devices get the indexes from 0 again.
restart_stack() {
	unload ib_core
	modprobe mlx5_ib
	eventually cards_up
}

restore_soft_roce() {
	modprobe -a rdma_rxe rdma_ucm
	for n in 0 1; do rdma link add "rxe$n" type rxe netdev "lab$n"; done
}

@test "a restart of the whole RDMA stack is seen, though the device gets its old index" {
	cards devices=1
	for n in 0 1; do rdma link delete "rxe$n"; done
	restart_stack
	rdmatop list --counters --json -o before.json
	rdmatop record -c 1 -o before.rec
	run rdmatop diff -q before.json before.rec --fail-if 'errors>0' --fail-if 'link_changes>0'
	same=$status
	restart_stack
	rdmatop list --counters --json -o after.json
	restore_soft_roce
	[ "$same" = 0 ]
	holds 'map(.dev_index) | unique == [0]' <(cat before.json after.json)
	for before in before.json before.rec; do
		run -3 rdmatop diff -q $before after.json --fail-if 'errors>0'
		run -1 rdmatop diff -q $before after.json --fail-if 'link_changes>0'
	done
}

@test "errors that are cleared with the traffic leave watch and diff undecided" {
	cards devices=2
	sleep 1
	rdmatop list 'mlx5_*' --counters -o before.tsv
	start rdmatop watch 'mlx5_*' -i 10s --fields device -v --fail-if 'errors>0'
	eventually grep -q 'from the BPF probe' "$ERR"
	set_counter 1 symbol_error 500
	set_counter 1 symbol_error 0
	set_card unplugged 2
	set_card reset 2
	set_counter 1 link_downed 0
	finish 3
	grep -q 'mlx5_1/1: cannot tell whether errors>0' "$ERR"
	run -3 rdmatop diff -q before.tsv -p mlx5_1 --fail-if 'errors>0'
	run -0 rdmatop diff -q before.tsv -p mlx5_0 --fail-if 'errors>0'
}

@test "a card that is cleared in every interval gives no low rate" {
	cards devices=1
	start rdmatop watch mlx5_0 -i 300ms --json
	eventually has_lines 3
	for _ in {1..14}; do
		set_card reset 1
		sleep 0.25
	done
	more_lines 5
	finish
	holds '(known(.tx_gbps) | every(near(200; 0.02))) and any(.tx_gbps == null) and .[-1].tx_gbps != null' "$OUT"
}

@test "a card that is stuck at the start has its pause counters once it answers" {
	cards devices=1 styles=roce
	set_card hung 1
	cat "$CLASS"/mlx5_0/ports/1/hw_counters/np_cnp_sent >/dev/null 3>&- &
	eventually grep -q '^State:.D' /proc/$!/status
	run -3 rdmatop watch mlx5_0 -q -i 100ms -c 1 --fail-if 'rx_pause_ctrl_phy>0'
	start rdmatop watch mlx5_0 -i 200ms --fields device --fail-if 'congestion>0'
	eventually grep -q 'did not say in time' "$ERR"
	set_card hung 0
	eventually grep -q 'starts afresh' "$ERR"
	more_lines 4
	set_counter 0 rx_pause_ctrl_phy 7
	ends_with 1
	grep -q 'congestion is 7 (rx_pause_ctrl_phy +7)' "$ERR"
}

@test "hundreds of ports with too few descriptors give no snapshot that passes" {
	sim devices=256 command_us=0
	set_sim command_us 1000
	run -3 prlimit --nofile=300 rdmatop list --counters -o hollow.tsv
	[[ $output == *'ulimit -n'* ]]
	run -3 rdmatop diff -q hollow.tsv hollow.tsv --fail-if 'errors>0'
}
