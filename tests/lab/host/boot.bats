#!/usr/bin/env bats
# scripts/lab itself. These tests run outside the lab.
# shellcheck disable=SC2154,SC2016
bats_require_minimum_version 1.5.0

LAB=$BATS_TEST_DIRNAME/../../../scripts/lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# emulator CODE: puts a QEMU first in PATH that runs CODE before the real one, with $boot from 1.
emulator() {
	mkdir bin
	cat >bin/qemu-system-x86_64 <<-SCRIPT
		#!/usr/bin/env bash
		echo >>${PWD@Q}/boots
		boot=\$(wc -l <${PWD@Q}/boots)
		$1
		exec $(command -v qemu-system-x86_64) "\$@"
	SCRIPT
	chmod +x bin/qemu-system-x86_64
	PATH=$PWD/bin:$PATH
}

boots() { wc -l <boots; }

@test "a guest whose kernel panics while booting is booted again, and the command runs once" {
	# Without its script the guest's first process exits, at which the kernel panics.
	emulator '((boot > 1)) || set -- "${@/lab_script=/lab_script=/missing}"'
	run -7 --separate-stderr "$LAB" -n 0 sh -c 'echo ran | tee -a runs; exit 7'
	[ "$output" = ran ]
	[ "$(<runs)" = ran ]
	[ "$(boots)" = 2 ]
	[[ $stderr == *'booting it again'* ]]
}

@test "a guest that dies once the command has begun is not booted again" {
	emulator :
	run -125 "$LAB" -n 0 sh -c 'echo c >/proc/sysrq-trigger'
	[ "$(boots)" = 1 ]
	[[ $output == *'ended without a result'*'Kernel panic'* ]]
}

@test "the lab gives up after three boots" {
	emulator 'exit 1'
	run -125 "$LAB" true
	[ "$(boots)" = 3 ]
}

@test "the time limit is for all of the boots together" {
	emulator 'sleep 2; exit 1'
	run -124 "$LAB" -t 3 true
	[ "$(boots)" = 2 ]
}
