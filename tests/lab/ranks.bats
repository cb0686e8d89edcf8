#!/usr/bin/env bats
# Ranks that outlive their launcher.
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# Each leaves a process behind, and writes its id to the file `pid`.
IDLE='verbs_user threads; sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid'
HOLDER='rm -f log; (verbs_user hold & echo $! >pid; wait) >log 2>&1 3>&- & until grep -qs ready log; do sleep 0.1; done'

# leaves STATUS SCRIPT ARGUMENT...: rdmatop exits so around SCRIPT, whose process is still alive.
leaves() {
	run rdmatop "${@:3}" -q -- sh -c "$2"
	kill "$(<pid)"
	[ "$status" = "$1" ]
}

@test "a rank that has opened no device yet leaves the gates of run and trace undecided" {
	leaves 123 "$IDLE" run --fail-if 'completion_errors>0'
	[[ $output == *"process $(<pid) (sleep) outlives the command"* ]]
	leaves 123 "$IDLE" trace --fail-if 'errno>0'
	[[ $output == *"process $(<pid) (sleep) outlives the command"* ]]
}

@test "a rank that holds a queue pair is the one named, and without a gate the only one warned of" {
	leaves 123 "$HOLDER" run --fail-if 'completion_errors>0'
	[[ $output == *"process $(<pid) (verbs_user) outlives the command"* ]]
	for command in run trace; do
		leaves 0 "$HOLDER" "$command"
		[[ $output == *"warning: process $(<pid) (verbs_user) outlives the command and holds a queue pair"* ]]
	done
	start verbs_user hold # no part of the job
	eventually has_lines 1
	for command in run trace; do
		leaves 0 "$IDLE" "$command"
		[[ $output != *outlives* ]]
	done
}

@test "a rank that ends just after its launcher is judged, and raises no alarm by itself" {
	run -0 rdmatop run -q --fail-if 'completion_errors>0' -- sh -c 'verbs_user threads; sleep 0.1 &'
	run -0 rdmatop trace -q --fail-if 'errno>0' -- sh -c 'verbs_user threads; sleep 0.1 &'
	# Whether it ends in time is up to the machine. Either way its errors must not pass.
	run rdmatop run -q --fail-if 'completion_errors>0' -- sh -c 'verbs_user threads; (sleep 0.1; exec verbs_user faults) &'
	[[ $status == 12[13] ]]
}

@test "trace goes on to the command's end for a gate, though the reader of its rows has gone" {
	job='verbs_user storm 1; until [ -e gone ]; do sleep 0.1; done; verbs_user storm 1; sleep 0.5; '$IDLE
	run bash -c 'rdmatop trace -o - --fail-if "errno>0" -- sh -c "exec >/dev/null; $1" | { head -n 1; exec <&-; touch gone; }
		exit "${PIPESTATUS[0]}"' - "$job"
	kill "$(<pid)"
	[ "$status" = 123 ]
	[[ $output == *outlives* ]]
}
