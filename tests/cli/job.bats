#!/usr/bin/env bats
# Nothing that goes wrong with monitoring may harm the command after --.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031
load tree

setup() {
	mlx5 mlx5_0
	cd "$BATS_TEST_TMPDIR" || return
}

# unmonitored ARGUMENT...: the command runs all the same, and its failure wins over our 122.
unmonitored() {
	run -122 --separate-stderr rdmatop "$@" -- sh -c 'echo "ran${LD_PRELOAD-}${RDMATOP_MARKS-}"'
	[ "$output" = ran ]
	[[ $stderr == *'running sh without monitoring'* ]]
	run -7 rdmatop "$@" -- sh -c 'exit 7'
}

@test "the command runs if monitoring cannot start" {
	unmonitored diff --sysfs nowhere
	unmonitored diff -p mlx5_9
	unmonitored run -o nowhere/rows
	unmonitored record -o nowhere/job.rec
	unmonitored trace
	rdmatop record -c 1 -o job.rec
	unmonitored diff -o job.rec
	rdmatop report job.rec
}

@test "the command does not run after a mistake in the options" {
	for options in 'diff --fail-if errors>' 'diff --fields nosuch' 'diff before.tsv' 'diff -o %x' \
		'record -o job.gz' 'record -o job.rec --where value>0' 'trace --transport pigeon'; do
		# shellcheck disable=SC2086
		run -122 rdmatop $options -- touch ran
		[ ! -e ran ]
	done
}

@test "the command runs if an unknown name may belong to a port that does not answer" {
	mkfifo "$CLASS/mlx5_0/ports/1/hw_counters/stuck"
	unmonitored diff --timeout 200ms --fail-if 'vendor_errors>0'
}

@test "the command's status survives the death of the worker" {
	export ASAN_OPTIONS=handle_segv=0
	for signal in KILL SEGV; do
		job="pkill -$signal -P \$PPID rdmatop-worker; sleep 0.2; exit"
		ulimit -c 0
		run -7 rdmatop diff -- sh -c "$job 7"
		run -122 rdmatop diff -- sh -c "$job 0"
	done
}

@test "the command's status survives when memory runs out" {
	PATH=$BUILD:$PATH # a sanitizer cannot start under ulimit -v
	for n in 1 2 3 4 5 6 7; do mlx5 mlx5_$n; done
	for ((kb = 5000; kb < 20000; kb += 100)); do
		rm -f ran
		status=0
		prlimit --as=$((kb * 1024)) rdmatop diff -q -- /bin/sh -c ': >ran; exit 7' 2>"$ERR" || status=$?
		[[ -e ran ]] || continue
		[ $status = 7 ]
		cat "$ERR" >>said
	done
	grep -qE 'out of memory|Cannot allocate memory' said
}

@test "record takes the next free name around a command, and says so" {
	rdmatop record -o job.rec -- true
	cp job.rec first
	for n in 1 2; do
		run -0 rdmatop record --no-warn -o job.rec -- true
		[ "$output" = "rdmatop: job.rec exists, so this run goes to job.$n.rec" ]
		rdmatop report "job.$n.rec"
	done
	cmp job.rec first
	mkdir a.b
	touch a.b/{plain,rows.json.gz}
	rdmatop record -o a.b/plain -- true
	rdmatop record -o a.b/rows.json.gz -- true
	[ "$(echo a.b/*)" = 'a.b/plain a.b/plain.1 a.b/rows.1.json.gz a.b/rows.json.gz' ]
	rdmatop record --force -o job.rec -- true
	[ ! -e job.3.rec ]
}

@test "-o knows the job's id, the time and our pid, and refuses any other %" {
	unset SLURM_JOB_ID PBS_JOBID LSB_JOBID FLUX_JOB_ID JOB_ID
	SLURM_JOB_ID=4711 JOB_ID=1 rdmatop list -o %h-%j-100%%
	PBS_JOBID=12.a/b rdmatop list -o %j
	rdmatop list -o %j
	ls node1-4711-100% 12.a_b nojob
	start rdmatop list -o pid-%p
	wait "$PID"
	ls "pid-$PID"
	before=$(date -u +at-%Y%m%dT%H%M%SZ)
	TZ=JST-9 rdmatop list -o at-%t
	printf '%s\n' "$before" at-* "$(date -u +at-%Y%m%dT%H%M%SZ)" | LC_ALL=C sort -c
	refused "unknown '%x'" list -o %x
	refused "unknown '%'" list -o 100%
	refused "unknown '%d'" diff --update %d
}

@test "commands that read only files start no second process" {
	command -v strace >/dev/null || skip "strace is missing"
	export ASAN_OPTIONS=detect_leaks=0
	forks() { strace -o calls -e trace=fork,clone,clone3 rdmatop "$@" >/dev/null && grep -c SIGCHLD, calls; }
	rdmatop record -c 2 -o job.rec
	rdmatop list --counters -o before
	[ "$(forks report job.rec)" = 0 ]
	[ "$(forks diff before before)" = 0 ]
	[ "$(forks mark here)" = 0 ]
	[ "$(forks list)" -gt 0 ]
}

@test "Valgrind finds no fault in list, watch and diff" {
	command -v valgrind >/dev/null || skip "valgrind is missing"
	PATH=$BUILD:$PATH # not the build with sanitizers
	under_valgrind 0 list --counters --json
	holds 'any(.counter == "symbol_error")'
	under_valgrind 0 watch -i 100ms -c 2 --json
	holds 'length == 2'
	under_valgrind 121 diff --fail-if 'errors>0' -- sh -c "echo 5 >$CLASS/mlx5_0/ports/1/counters/symbol_error"
}
