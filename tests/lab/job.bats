#!/usr/bin/env bats
# What a command after -- needs of the kernel: namespaces, cgroups, capabilities and stuck threads.
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# limited N COMMAND...: runs it in a cgroup that has room for N processes and threads.
limited() {
	local group=/sys/fs/cgroup/limited-$BATS_TEST_NUMBER-$1
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "$group"
	echo "$1" >"$group/pids.max"
	sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$group" "${@:2}"
}

@test "as pid 1, rdmatop reaps orphans, passes signals on and gives the command's status" {
	pod=(unshare -pf --mount-proc rdmatop diff -q -p rxe0 --)
	run -0 limited 30 "${pod[@]}" dash -c 'for n in $(seq 60); do (true &) || exit 1; sleep 0.01; done'
	run -143 "${pod[@]}" dash -c 'kill -TERM 1; exec sleep 20'
}

@test "the command runs when there is no room for a worker" {
	run -122 --separate-stderr limited 2 rdmatop diff -- echo ran
	[ "$output" = ran ]
	[[ $stderr == *'cannot start the worker'* ]]
}

@test "under file capabilities, the command's marks and counts still arrive" {
	install -Dt /dev/shm/capable /tmp/bin/{rdmatop,librdmatop-shim.so}
	setcap cap_bpf,cap_perfmon,cap_sys_admin+p /dev/shm/capable/rdmatop
	"${NOBODY[@]}" /dev/shm/capable/rdmatop record rxe0 -o - -- rdmatop mark arrived >job.rec
	run -0 rdmatop export job.rec --perfetto
	[[ $output == *'"arrived"'* ]]
	run -0 "${NOBODY[@]}" /dev/shm/capable/rdmatop run --json -o - -- verbs_user threads
	holds 'any(.qpn > 0)'
}

@test "a hung card delays neither the command, nor our exit, nor a reader of our output" {
	cards devices=1
	set_card hung 1
	run -7 timeout 20 rdmatop diff -p mlx5_0 --timeout 500ms -- sh -c 'exit 7'
	# `run` returns only when its pipe has been closed.
	SECONDS=0
	run -124 timeout --foreground 2 rdmatop list mlx5_0 --counters --timeout 40s
	run -124 timeout --foreground 2 rdmatop diff -p mlx5_0 --timeout 40s -- touch ran
	((SECONDS < 20))
	[ ! -e ran ]
}
