#!/usr/bin/env bats
# The capture library on the real driver. tests/cli/library.bats has what a plain tree can show.
# shellcheck disable=SC2154,SC2016
load lab

# capturing [NAME=VALUE...]: starts a capture, which runs until end_capture.
capturing() {
	mkfifo "$BATS_TEST_TMPDIR/input"
	exec 4<>"$BATS_TEST_TMPDIR/input"
	start sh -c 'exec env "$@" <"$0" 4>&-' "$BATS_TEST_TMPDIR/input" RDMATOP_EXCLUDE='rxe*' "$@" \
		capture_host /tmp/installed/lib/librdmatop.so.0 until-input-ends
}

started() { eventually grep -q started "$ERR"; }

# The report comes before the exit, which a hung card can hold up.
end_capture() {
	exec 4>&-
	rm "$BATS_TEST_TMPDIR/input"
	eventually has_lines 1
}

has_bpf() { find "/proc/$PID/fd" -lname '*bpf*' | grep -q .; }

@test "the library uses BPF under root, unless RDMATOP_NO_BPF is set" {
	cards devices=1
	capturing
	started
	has_bpf
	end_capture
	ends_with 0
	capturing RDMATOP_NO_BPF=1
	started
	run ! has_bpf
	sleep 0.3
	end_capture
	ends_with 0
	holds '.[0] | .rates > 0 and .error == ""' "$OUT"
}

@test "a card that hangs during a capture does not hold up its end" {
	cards devices=1
	capturing
	started
	sleep 0.3
	set_card hung 1
	sleep 1.5
	end_capture
	holds '.[0] | .rates > 0 and .ending_s < 5' "$OUT"
	set_card hung 0
	ends_with 0
}

@test "a card that hangs already makes the start fail" {
	cards devices=1
	set_card hung 1
	capturing
	end_capture
	holds '.[0].error | endswith("a device does not answer")' "$OUT"
	set_card hung 0
	ends_with 0
}

@test "a real step back of the clock repeats no time" {
	cards devices=1
	capturing
	started
	sleep 0.3
	date -s '-5 seconds'
	sleep 1
	end_capture
	date -s '+5 seconds'
	ends_with 0
	holds '.[0] | .rates > 10 and .distinct == .rates' "$OUT"
}
