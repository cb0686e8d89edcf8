#!/usr/bin/env bats
# Signals, with and without a command after --.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	mlx5 mlx5_0
	cd "$BATS_TEST_TMPDIR" || return
	ulimit -c 0
}

teardown() {
	if [[ -S tmux ]]; then terminal kill-server || true; fi
	if [[ -n ${PID-} ]]; then pkill -KILL -s "$PID" || true; fi
	stop_started
}

# counting SIGNAL [PREFIX...]: starts a job that counts SIGNAL, under an rdmatop that leads a session.
counting() {
	start setsid rdmatop diff -q -- "${@:2}" count_signals "$(kill -l "$1")"
	eventually has_lines 1
	JOB=$(<"$OUT")
}

counted_once() {
	ends_with 0
	[ "$(tail -n +2 "$OUT")" = 1 ]
}

is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# killed_by COMMAND...: prints the signal that it died of, or else "exit N". A shell cannot tell.
killed_by() {
	python3 -c 'import signal, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(signal.Signals(-status).name if status < 0 else f"exit {status}")' "$@"
}

@test "a signal reaches the command once, whether sent to rdmatop or to its group" {
	for signal in TERM XCPU ALRM RTMIN WINCH CONT; do
		for target in '' -; do
			counting $signal
			kill -s $signal -- "$target$PID"
			counted_once
		done
	done
}

@test "so it does if the command leads a group of its own, even when sent to every process" {
	counting TERM perl -e 'setpgrp; exec @ARGV'
	kill -TERM -- "-$PID"
	counted_once
	counting TERM perl -e 'setpgrp; exec @ARGV'
	mapfile -t all < <(pgrep -s "$PID")
	kill -TERM "${all[@]}"
	counted_once
}

@test "so it does if rdmatop, or a witness, is held up for 300 ms" {
	for name in rdmatop signal-witness; do
		counting TERM
		mapfile -t held < <(pgrep -s "$PID" -x $name)
		kill -STOP "${held[@]}"
		kill -TERM -- "-$PID"
		sleep 0.3
		kill -CONT "${held[@]}"
		counted_once
	done
}

@test "so it does when pkill picks processes by name or by command line" {
	for pattern in rdmatop '-f rdmatop' '-f count_signals'; do
		counting TERM
		# shellcheck disable=SC2046,SC2086
		kill -TERM $(pgrep -s "$PID" $pattern)
		counted_once
	done
}

@test "no signal is lost when the witnesses are killed, or were signalled on their own" {
	counting TERM
	[ "$(pgrep -c -P "$PID" -f '^signal-witness +count_signals')" = 2 ]
	pkill -KILL -P "$PID" signal-witness
	kill -TERM "$PID"
	counted_once
	counting TERM
	pkill -TERM -P "$PID" signal-witness
	sleep 0.5
	kill -TERM "$PID"
	counted_once
}

@test "rdmatop dies of the signal that the command died of, after its rows" {
	run -0 killed_by rdmatop diff --all -o rows.json -- sh -c 'kill -SEGV $$'
	[ "$output" = SIGSEGV ]
	holds 'length > 0' rows.json
	run -0 killed_by rdmatop diff -q -- sh -c 'exit 130'
	[ "$output" = 'exit 130' ]
}

@test "a signal to the whole group ends the command, and the recording is whole" {
	start setsid rdmatop record -o job.rec -- sh -c 'echo ready; exec sleep 20'
	eventually has_lines 1
	kill -TERM -- "-$PID"
	ends_with 143
	judged 0 'errors>0' job.rec
}

@test "on a terminal, Ctrl-Z and fg act on the command, and Ctrl-C ends a shell loop" {
	command -v tmux >/dev/null || skip "tmux is missing"
	terminal new-session -d -x 100 -y 24 'bash --norc'
	terminal send-keys "rdmatop diff -q -- sh -c 'echo reads; read -r word; echo \"got \$word\"'" Enter
	eventually on_screen '^reads'
	terminal send-keys C-z
	eventually on_screen 'Stopped +rdmatop diff'
	terminal send-keys 'fg; echo "first $?"' Enter
	eventually on_screen '^rdmatop diff'
	terminal send-keys hello Enter
	eventually on_screen '^first 0'
	on_screen '^got hello'
	echo 'for n in 1 2; do rdmatop diff -q -- sh -c "echo job $n; exec sleep 5"; done' >loop
	terminal send-keys 'bash loop' Enter
	eventually on_screen '^job 1'
	terminal send-keys C-c
	terminal send-keys 'echo "loop $?"' Enter
	eventually on_screen 'loop 130'
	run ! on_screen 'job 2'
}

@test "SIGTSTP stops rdmatop only if it stops the command" {
	set -m
	start rdmatop diff -q -- sh -c 'echo $$; until [ -e stop ]; do sleep 0.05; done'
	set +m
	eventually has_lines 1
	kill -TSTP "$PID"
	eventually is_stopped "$PID"
	is_stopped "$(<"$OUT")"
	kill -CONT "$PID"
	touch stop
	eventually is_gone "$PID"
	set -m
	start rdmatop diff -q -- sh -c 'trap "" TSTP; kill -TSTP $PPID; sleep 0.3'
	set +m
	eventually is_gone "$PID"
	ends_with 0
}

@test "after the command, a signal ends an rdmatop whose reader has stalled" {
	mkfifo rows
	exec {reader}<>rows
	head -c 65536 /dev/zero >rows
	start rdmatop diff --all -o rows -- sh -c 'echo $$'
	eventually has_lines 1
	eventually is_gone "$(<"$OUT")"
	worker=$(worker_of "$PID")
	sleep 0.5
	kill -TERM "$PID"
	eventually is_gone "$PID"
	ends_with 143
	eventually is_gone "$worker"
	exec {reader}<&-
}

@test "a signal ends an rdmatop that cannot open its output yet, and the command never starts" {
	mkfifo rows
	start rdmatop record --json -o rows -- touch ran
	eventually worker_of "$PID"
	kill -TERM "$PID"
	eventually is_gone "$PID"
	ends_with 143
	[ ! -e ran ]
}

@test "SIGKILL of rdmatop leaves the command, and nothing else" {
	counting TERM
	stop_started
	only_job() { [[ $(pgrep -s "$PID" -r R,S,D,T) == "$JOB" ]]; }
	eventually only_job
}

@test "without a command, one signal to the group is one request, even if rdmatop is held up" {
	mkfifo rows
	exec {reader}<>rows
	head -c 65536 /dev/zero >rows
	start setsid rdmatop watch -i 10ms -o rows
	eventually worker_of "$PID"
	eventually grep -qs '^Threads:.[2-9]' "/proc/$(worker_of "$PID")/status"
	kill -STOP "$PID"
	kill -TERM -- "-$PID"
	sleep 0.7
	kill -CONT "$PID"
	sleep 0.7
	run ! is_gone "$PID"
	kill -TERM "$PID"
	ends_with 143
	exec {reader}<&-
}
