#!/usr/bin/env bats
# The builds with sanitizers, and Valgrind, on the real driver. The teardown looks for reports.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031
load lab

setup_file() {
	install -Dt /tmp/asan "$ROOT"/build/asan/{rdmatop,librdmatop-shim.so}
	share_cards styles=ib,roce pfc=8
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PATH=/tmp/asan:$PATH
}

# watch_all ARGUMENT...: starts a watch, and waits for a rate from each kind of source.
watch_all() {
	start rdmatop watch 'mlx5_*' --counters '*' -i 200ms --json -v "$@"
	for field in tx_gbps symbol_error_per_sec out_of_buffer_per_sec rx_prio3_pause_per_sec; do
		eventually grep -q "\"$field\":[0-9]" "$OUT"
	done
}

@test "under the sanitizers, watch reads every counter, with and without the probe" {
	[[ $(ASAN_OPTIONS=help=1 rdmatop --version 2>&1) == *AddressSanitizer* ]]
	watch_all
	grep -q mlx5_ib_process_mad /sys/kernel/debug/kprobes/list
	finish
	watch_all --no-bpf
	finish
}

@test "under the sanitizers, list, a snapshot and diff see the cards" {
	run -0 rdmatop list --json
	holds 'map([.device, .state]) == (["mlx5_0", "mlx5_1", "rxe0", "rxe1"] | map([., "ACTIVE"]))'
	rdmatop list --counters -o before
	run -121 rdmatop diff --json -o "$OUT" --fail-if 'errors>0' -- sh -c "echo 5 >$COUNTERS/0/symbol_error"
	holds 'map(select(.class == "errors") | [.device, .counter, .delta]) == [["mlx5_0", "symbol_error", 5]]' "$OUT"
	run -1 rdmatop diff before --fail-if 'errors==5'
}

@test "under the sanitizers, a recording is made and read" {
	rdmatop record 'mlx5_*' -i 100ms -o r -- sleep 1.2
	run -0 --separate-stderr rdmatop report r --json
	holds 'length == 2 and every(.samples > 1 and .tx_gbps_mean > 0)'
	run -0 --separate-stderr rdmatop export r --json
	holds 'any(.tx_gbps > 0)'
}

@test "under the sanitizers, a card hangs, answers late, and hangs again until the exit" {
	start rdmatop watch 'mlx5_*' -i 100ms --json
	eventually has_lines 4
	set_card hung 1
	more_lines 20
	set_card hung 0
	answering() { grep mlx5_0 "$OUT" | tail -n 1 | grep -q '"tx_gbps":[0-9]'; }
	eventually answering
	set_card hung 1
	more_lines 20
	finish
	grep -q 'mlx5_0/1 is still holding' "$ERR"
	run -3 --separate-stderr timeout 20 rdmatop list 'mlx5_*' --counters --timeout 2s --json
	holds 'of("mlx5_1") | any(.value > 0)'
}

@test "ThreadSanitizer finds no race in watch, diff and record" {
	install -Dt /tmp/tsan "$BUILD/tsan/rdmatop"
	PATH=/tmp/tsan:$PATH
	[[ $(TSAN_OPTIONS=help=1 setarch -R rdmatop --version 2>&1) == *ThreadSanitizer* ]]
	run -0 --separate-stderr setarch -R rdmatop watch --counters '*' -i 200ms -c 8 --json
	holds 'of("mlx5_0") | any(.tx_gbps > 0)'
	run -0 setarch -R rdmatop diff -p 'mlx5_*' --fail-if 'errors>0' -- true
	run -0 setarch -R rdmatop record 'mlx5_*' -i 100ms -o r -- sleep 0.5
}

@test "Valgrind finds no fault in list, watch and diff" {
	PATH=/tmp/bin:$PATH
	under_valgrind 0 list mlx5_1 --json
	holds '.[0].state == "ACTIVE"'
	under_valgrind 0 watch mlx5_1 --no-bpf -i 500ms -c 3 --json
	holds 'length == 3'
	under_valgrind 0 diff -p mlx5_1 --timeout 20s --fail-if 'errors>0' -- true
}
