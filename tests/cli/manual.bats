#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 mlx5_0
	mlx5 mlx5_1
	rdmatop record --no-warn -o job.rec -- sh -c 'torch_event >trace.json; sleep 0.05'
}

@test "every option of every command is in its manual page, or the shared one" {
	commands=$(rdmatop --help | awk '/^Commands:/, /^$/ { if (/^  /) print $1 }')
	[[ $commands == *watch* ]]
	for command in $commands; do
		text=$(manual rdmatop "rdmatop-$command")
		options=$(rdmatop "$command" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
		[ -n "$options" ]
		for option in $options; do
			[[ $text == *"$option"* ]] || { echo "$command $option" && false; }
		done
	done
}

@test "every field of the commands that need no kernel is in their manual pages" {
	documented list
	documented list --counters
	documented watch -i 10ms -c 1
	documented diff job.rec
	documented quality -d 1ms
	documented record -c 1
	documented report job.rec
	documented export job.rec
}

@test "the manual's examples run" {
	examples_run rdmatop rdmatop-{list,watch,diff,quality,record,report,export,mark}
}

@test "completion knows commands, options and ports" {
	completes() {
		bash -c 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _rdmatop rdmatop; echo "${COMPREPLY[*]}"' \
			"$ROOT/scripts/completion.bash" rdmatop "$@"
	}
	[ "$(completes re)" = 'record report' ]
	[ "$(completes watch --no-)" = '--no-bpf --no-header --no-warn' ]
	[ "$(completes watch ml)" = 'mlx5_0 mlx5_1' ]
	[ "$(completes diff -x mlx5_0,mlx5_1/)" = 'mlx5_0,mlx5_1/1' ]
}

@test "uninstall removes all that install put there" {
	make -s -C "$ROOT" B="${B:-$BUILD}" install DESTDIR="$PWD/root"
	[ -x "root${BINDIR:-${PREFIX:-/usr/local}/bin}/rdmatop-top" ]
	[ -f "root${PKGLIBDIR:-${LIBDIR:-${PREFIX:-/usr/local}/lib}/rdmatop}/librdmatop-shim.so" ]
	make -s -C "$ROOT" B="${B:-$BUILD}" uninstall DESTDIR="$PWD/root"
	[ -z "$(find root ! -type d)" ]
}
