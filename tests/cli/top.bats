#!/usr/bin/env bats
# shellcheck disable=SC2154
load tree

setup() {
	command -v tmux >/dev/null || skip "tmux is missing"
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 mlx5_0
	put mlx5_0 counters/symbol_error=3
	terminal new-session -d -x 100 -y 24 'rdmatop top -i 100ms; echo "status $?"; sleep 60'
	eventually on_screen 'mlx5_0/1 ACTIVE'
}

teardown() { terminal kill-server || true; }

start_recording() {
	terminal send-keys r
	eventually on_screen ' REC'
	eventually eval 'rdmatop report --no-warn --json rdmatop-node1-*.rec 2>/dev/null | grep -q "\"samples\":[1-9]"'
}

@test "a recording made in top has the errors of its last moment" {
	start_recording
	put mlx5_0 counters/symbol_error=53
	terminal send-keys r
	eventually on_screen 'recorded to'
	judged 1 'errors==50' rdmatop-node1-*.rec
	judged 0 'retransmits>0' rdmatop-node1-*.rec
	put mlx5_0 'state=1: DOWN'
	eventually on_screen 'mlx5_0/1 DOWN'
}

@test "so has one that is ended by leaving top" {
	start_recording
	put mlx5_0 counters/symbol_error=4
	terminal send-keys q
	eventually on_screen 'status 0'
	judged 1 'errors==1' rdmatop-node1-*.rec
	judged 0 'retransmits>0' rdmatop-node1-*.rec
}

@test "each of two recordings has only its own errors, however long the interval" {
	terminal send-keys + + + + + + + +
	eventually on_screen '60(\.0+)? s|1(\.0+)? m'
	for errors in 10 30; do
		put mlx5_0 counters/symbol_error="$errors"
		start_recording
		put mlx5_0 counters/symbol_error=$((errors + 5))
		terminal send-keys r
		eventually on_screen 'recorded to'
		run -0 rdmatop report rdmatop-node1-*.rec --json
		holds 'map([.errors, .samples, .missed_ticks]) == [[5, 2, 0]]'
		judged 0 'retransmits>0' rdmatop-node1-*.rec
		rm rdmatop-node1-*.rec
	done
}

@test "top follows the size of its terminal, and gives it back on Ctrl-Z and Ctrl-C" {
	terminal respawn-pane -k 'bash --norc'
	terminal send-keys 'rdmatop top -i 100ms' Enter
	eventually on_screen 'mlx5_0/1 ACTIVE'
	terminal resize-window -x 150 -y 24
	eventually on_screen '^.{140}'
	terminal send-keys C-z
	eventually on_screen 'Stopped +rdmatop top'
	run ! on_screen 'mlx5_0/1 ACTIVE'
	terminal send-keys 'fg; echo "status $?"' Enter
	put mlx5_0 'state=1: DOWN'
	eventually on_screen 'mlx5_0/1 DOWN'
	terminal send-keys C-c
	eventually on_screen 'status 0'
}
