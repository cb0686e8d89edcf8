#!/usr/bin/env bats
# The shim in programs that have another C library than the one it was built with.
# shellcheck disable=SC2154,SC2016
load tree

SHIM=$BUILD/librdmatop-shim.so
OLD_GLIBC=${XDG_CACHE_HOME:-$HOME/.cache}/rdmatop-lab/glibc-2.28/$(uname -m)-conda-linux-gnu/sysroot
read -ra COMPILER <<<"${CC:-cc}"

setup() {
	mlx5 mlx5_0
	cd "$BATS_TEST_TMPDIR" || return
}

# build_job NAME COMPILER...: the client as NAME, and a stand-in for libibverbs as NAME.so.
build_job() {
	local flags=(-w -D_GNU_SOURCE -idirafter /usr/include -idirafter "/usr/include/$("${COMPILER[@]}" -print-multiarch)")
	"${@:2}" "${flags[@]}" -shared -fPIC "$ROOT/tests/fake/provider.c" -o "$1.so"
	"${@:2}" "${flags[@]}" -pie -fPIE "$ROOT/tests/fake/client.c" -ldl -o "$1"
}

build_for_musl() {
	command -v musl-gcc >/dev/null || skip 'musl-gcc is not installed'
	build_job musl musl-gcc
}

build_for_old_glibc() {
	[[ -d $OLD_GLIBC ]] || skip 'there is no glibc 2.28; scripts/setup fetches one if micromamba is installed'
	OLD_CC=("${COMPILER[@]}" --sysroot="$OLD_GLIBC" -B"$OLD_GLIBC/usr/lib64" -L"$OLD_GLIBC/usr/lib64"
		"-Wl,--dynamic-linker=$OLD_GLIBC/lib64/ld-2.28.so,--disable-new-dtags,-rpath=$OLD_GLIBC/lib64")
	build_job old "${OLD_CC[@]}"
}

# Each of these is in glibc 2.17's libc.so.6 and in musl. Check both before adding to the list.
imports_are_portable() {
	local portable='__errno_location|__getauxval|calloc|clock_gettime|close|dl_iterate_phdr|free|getauxval|getenv|getpid'
	portable+='|malloc|memccpy|memcmp|memcpy|memset|mmap|open|openat|pthread_mutex_lock|pthread_mutex_unlock|read|readlink'
	portable+='|snprintf|strcspn|strlen|strncmp|strspn|strstr'
	run -0 readelf -W --dyn-syms --dynamic --version-info "$1"
	[[ $output == *' UND calloc'* ]]
	[[ $output != *GLIBC_* ]]
	[ "$(grep -c NEEDED <<<"$output")" = 1 ]
	run -1 grep -vxE "$portable" <<<"$(awk '/ GLOBAL .* UND / { print $NF }' <<<"$output")"
}

@test "the shim needs no symbol version, and only functions that every C library has" {
	imports_are_portable "$SHIM"
}

@test "a packager's flags change neither the shim's imports nor the meaning of RTLD_NEXT" {
	build_job job "${COMPILER[@]}"
	for compiler in $(command -v gcc clang); do
		for flags in '-O0 -fno-optimize-sibling-calls' \
			'-O2 -flto -Wp,-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -fstack-protector-all -fsanitize=undefined'; do
			rm -rf other
			MAKEFLAGS='' make -s -C "$ROOT" B="$PWD/other" CC="$compiler" CFLAGS="$flags" "$PWD/other/librdmatop-shim.so"
			imports_are_portable other/librdmatop-shim.so
			LD_PRELOAD=$PWD/other/librdmatop-shim.so run -0 ./job ./job.so
		done
	done
}

@test "a musl program without verbs runs, and leaves the rest of the job's counts whole" {
	build_for_musl
	build_job job "${COMPILER[@]}"
	run -0 --separate-stderr rdmatop run --json -o "$OUT" --fail-if 'completion_errors>0' -- sh -c './musl && ./job ./job.so'
	[ "$output" = $'the job ran\nthe job ran' ]
	[ -z "$stderr" ]
	holds 'map(.tx_bytes) == [1000, 1000]' "$OUT"
}

@test "a musl program with verbs runs, its counts are unknown, and no gate passes" {
	build_for_musl
	build_job job "${COMPILER[@]}"
	job=(sh -c './musl ./musl.so && ./job ./job.so')
	run -0 --separate-stderr rdmatop run --json -o "$OUT" -- "${job[@]}"
	[ "$output" = $'the job ran\nthe job ran' ]
	[[ $stderr == *'not whole: musl (pid '*') used nothing0'* ]]
	holds 'map([.comm, .messages, .tx_bytes, .completion_errors]) ==
		[["musl", null, null, null], ["job", 10, 1000, 0], ["job", 10, 1000, 0]]' "$OUT"
	run -123 rdmatop run -q --fail-if 'completion_errors>0' -- "${job[@]}"
	run -123 rdmatop run -q --where 'comm==job' --fail-if 'completion_errors>0' -- "${job[@]}"
	run -0 rdmatop record --verbs -o recording -- "${job[@]}"
	[[ $output == *'not whole: musl'* ]]
}

@test "on glibc 2.28 a program is counted, and one without libdl or libpthread runs" {
	build_for_old_glibc
	run -0 rdmatop run --json -o "$OUT" -- ./old ./old.so
	holds 'map(.tx_bytes) == [1000, 1000] and .[0].pid != .[1].pid' "$OUT"
	"${OLD_CC[@]}" -x c - -o plain <<<'char *gnu_get_libc_version(void); int puts(const char *);
		int main(void) { puts(gnu_get_libc_version()); return 0; }'
	run -0 rdmatop run -q --allow-unknown --no-warn -- ./plain
	[ "$output" = 2.28 ]
}

@test "with several copies of libibverbs, each is counted and gets only its own devices" {
	build_job job "${COMPILER[@]}"
	build_job second "${COMPILER[@]}" -Wl,--hash-style=sysv
	cp job.so third.so
	run -0 rdmatop run --json -o "$OUT" -- ./job ./job.so ./second.so ./third.so
	holds 'map(.tx_bytes) == [1000, 1000, 1000, 1000]' "$OUT"
}

@test "on EFA, the counts of a queue pair that was not seen to post are unknown" {
	build_job job "${COMPILER[@]}"
	FAKE_EFA=1 FAKE_DIRECT=1 run -0 rdmatop run --json -o "$OUT" -- ./job ./job.so
	[[ $output == *FI_EFA_USE_DATA_PATH_DIRECT=0* ]]
	holds 'map([.qpn, .messages, .tx_bytes, .writes, .tx_gbps, .completion_errors]) ==
		[[1, null, null, null, null, null], [2, null, null, null, null, null]]' "$OUT"
	FAKE_EFA=1 FAKE_DIRECT=1 run -123 rdmatop run -q --fail-if 'completion_errors>0' -- ./job ./job.so
	FAKE_EFA=1 FAKE_DIRECT=1 run -123 rdmatop run -q --fail-if 'messages==0' -- ./job ./job.so
	FAKE_EFA=1 run -0 rdmatop run --json -o "$OUT" --fail-if 'completion_errors>0' -- ./job ./job.so
	holds 'map([.messages, .completion_errors]) == [[10, 0], [10, 0]]' "$OUT"
	FAKE_DIRECT=1 run -0 rdmatop run --json -o "$OUT" -- ./job ./job.so
	holds 'map([.messages, .completion_errors]) == [[0, 0], [0, 0]]' "$OUT"
}

@test "errors are unknown on a completion queue that a vendor's own call made" {
	build_job job "${COMPILER[@]}"
	FAKE_VENDOR_CQ=1 run -123 rdmatop run --json -o "$OUT" --fail-if 'completion_errors>0' -- ./job ./job.so
	[[ $output == *"a vendor's own call"* ]]
	holds 'map([.messages, .completion_errors]) == [[10, null], [10, null]]' "$OUT"
	FAKE_VENDOR_CQ=1 run -0 rdmatop run -q --fail-if 'messages!=10' -- ./job ./job.so
}
