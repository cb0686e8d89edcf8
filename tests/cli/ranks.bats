#!/usr/bin/env bats
# Processes of a job that outlive its command. The lab has the tests with queue pairs.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	mlx5 mlx5_0
	cd "$BATS_TEST_TMPDIR" || return
	PATH=$BUILD:$PATH # the shim lies beside the plain build
	GATE=(rdmatop run -q --fail-if 'completion_errors>0')
}

teardown() {
	if [[ -s pid ]]; then kill "$(<pid)"; fi
}

@test "a process that outlives the command is named, leaves the gate undecided, and runs on" {
	run -123 "${GATE[@]}" -- sh -c 'setsid sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid'
	[[ $output == *"process $(<pid) (sleep) outlives the command"* ]]
	kill -0 "$(<pid)"
}

@test "without a gate, one that has no queue pair is not mentioned" {
	run -0 rdmatop run -q --allow-unknown -- sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid'
	[[ $output != *outlives* ]]
}

@test "helpers that end just after the command raise no alarm" {
	run -0 "${GATE[@]}" --allow-unknown -- sh -c 'sleep 0.2 &'
	[[ $output != *outlives* ]]
	run -0 "${GATE[@]}" --allow-unknown -- python3 -c 'from multiprocessing import resource_tracker as r; r.ensure_running()'
	[[ $output != *outlives* ]]
}

@test "a child that the shell left to rdmatop is not the job's, and hides none that is" {
	run -0 sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid; exec "$@"' - "${GATE[@]}" --allow-unknown -- true
	[[ $output != *outlives* ]]
	kill "$(<pid)"
	run -123 sh -c 'sleep 5 >/dev/null 2>&1 3>&- & exec "$@"' - "${GATE[@]}" -- sh -c 'sleep 60 >/dev/null 2>&1 3>&- & echo $! >pid'
	[[ $output == *"process $(<pid) (sleep) outlives"* ]]
}

@test "orphans that end while the job runs are reaped, and their status is not the job's" {
	for interval in '' --interval=50ms; do
		run -7 rdmatop run -q $interval -- sh -c 'for i in $(seq 20); do (sh -c "exit 9" & echo $! >>orphans); done
			for i in $(seq 200); do ps -p "$(paste -sd, orphans)" >/dev/null || exit 7; sleep 0.05; done'
	done
}
