#!/usr/bin/env bats
# The capture library, and the shim, inside programs that do not make it easy for them.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	efa efa_0
	PORT=$CLASS/efa_0/ports/1
	PATH=$BUILD:$PATH # the shim lies beside the plain build
}

host() { run -0 timeout 30 capture_host "$BUILD/librdmatop.so" "$@"; }

@test "a capture of a stuck device fails to start, in time" {
	rm "$PORT/hw_counters/tx_bytes"
	mkfifo "$PORT/hw_counters/tx_bytes"
	host unload
	holds '.[0].error | endswith("a device does not answer")'
}

@test "so does one that gets stuck while it looks for ports" {
	rm "$PORT/link_layer"
	mkfifo "$PORT/link_layer"
	host unload
	holds '.[0].error | endswith("a device does not answer")'
}

@test "a capture whose counter gets stuck is freed in time, and keeps its samples" {
	host get-stuck "$PORT/hw_counters/tx_bytes"
	holds '.[0] | .rates > 0 and .error == "" and .ending_s < 3'
}

@test "a capture that is stuck as a whole stops in time, and says what is missing" {
	host get-stuck "$PORT/link_layer"
	holds '.[0] | .rates > 0 and (.error | contains("last samples")) and .ending_s < 5'
}

@test "a forked child may exit, call anything or start its own capture, and the parent's goes on" {
	host forks
	holds '.[0] | .rates > 0 and .error == ""'
}

@test "a forked child can leave the Python recipe's block by sys.exit" {
	LD_LIBRARY_PATH=$BUILD PYTHONPATH=$ROOT/docs/recipes run -0 timeout 30 python3 -B -W ignore -c '
import os, signal, sys, capture
with capture.capture(10000):
    if not os.fork():
        signal.alarm(10)
        sys.exit(7)
    print(os.waitstatus_to_exitcode(os.wait()[1]))'
	[ "$output" = 7 ]
}

@test "dlclose under a running capture does no harm" {
	host unload
	holds '. == [{}]'
}

@test "drain from the callback of for_each hands over nothing" {
	host drain-in-callback
	holds '.[0].rates > 0'
}

@test "times stay distinct when the wall clock is stepped back, and follow it forwards" {
	host step-back
	holds '.[0] | .rates > 10 and .distinct == .rates and .longest_gap_s < 50'
	host step-forward
	holds '.[0] | .rates > 10 and .distinct == .rates and .longest_gap_s > 100'
}

@test "a job may unload libraries while another of its threads looks for verbs" {
	run -0 rdmatop run -q --allow-unknown --no-warn -- unload_libraries libz.so.1 libzstd.so.1 libmnl.so.0 libjansson.so.4
}

@test "programs whose sanitizer replaces dl_iterate_phdr run under the shim" {
	for sanitizer in thread memory; do
		sanitized_job clang "$sanitizer"
		run -3 setarch -R rdmatop run -q -- "$BATS_TEST_TMPDIR/job"
	done
}
