#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load tree

setup() { mlx5 mlx5_0; }

@test "a program without verbs has the same output and status, and keeps its own preload" {
	job=(python3 -c 'import ctypes, os, sys; print(ctypes.CDLL("libm.so.6").ilogb(ctypes.c_double(8)),
		hasattr(ctypes.CDLL(None), "ibv_open_device"), os.listdir("/proc/self/fd")); sys.exit(5)')
	run -5 "${job[@]}"
	plain=$output
	run -5 rdmatop run -q --allow-unknown --no-warn -- "${job[@]}"
	[ "$output" = "$plain" ]
	LD_PRELOAD=libm.so.6 run -123 rdmatop run -q -- sh -c 'echo "$LD_PRELOAD"'
	[[ $output == libm.so.6:*/librdmatop-shim.so*'no queue pair'* ]]
}

@test "a program built with AddressSanitizer runs under the shim" {
	sanitized_job gcc address
	run -3 setarch -R rdmatop run -q -- "$BATS_TEST_TMPDIR/job"
}

@test "trace, ps and run refuse what they cannot do" {
	if has_bpf; then refused 'plain tree' trace; else refused 'this build has no BPF' trace; fi
	refused 'plain tree' ps
	refused 'ringbuf or perf' trace --transport pigeon
	refused 'not a size' trace --ring-size 4X
	refused 'after --' run
	refused 'need a recording' record --events
}
