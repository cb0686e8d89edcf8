#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load lab

setup_file() { share_cards devices=1; }

# works PROGRAM: watch, trace and run, with the checkout out of sight.
works() {
	hidden() { unshare -m sh -c 'mount -t tmpfs none "$0" && cd / && exec "$@"' "$ROOT" "$@"; }
	run -0 hidden "$1-watch" mlx5_0 -i 50ms -c 100 --json --no-warn
	holds "$RIGHT"
	hidden "$1" trace --json -o "$OUT" -- verbs_user storm 1
	holds 'any(.event == "qp_create")' "$OUT"
	hidden "$1" run --json -o "$OUT" -- verbs_loaded dlsym
	holds '.[0].tx_bytes == 100000' "$OUT"
}

@test "installed from the Debian package, watch, trace and run work" {
	dpkg -x "$ROOT"/build/rdmatop_*.deb /tmp/from-deb
	works /tmp/from-deb/usr/bin/rdmatop
}

@test "installed by make, watch, trace and run work" {
	works /tmp/installed/bin/rdmatop
}

@test "the static build runs watch, with the probe, where there is no library" {
	mkdir -p /tmp/bare/{sys,proc}
	cp "$ROOT/build/static/rdmatop" /tmp/bare/
	run -0 --separate-stderr unshare -m sh -c 'mount --bind /sys /tmp/bare/sys && mount --bind /proc /tmp/bare/proc &&
		chroot /tmp/bare /rdmatop watch mlx5_0 -i 50ms -c 100 --json -v'
	holds "$RIGHT"
	[[ $stderr == *'from the BPF probe'* ]]
	start verbs_user hold 1
	eventually grep -q ready "$OUT"
	[ "$(/tmp/bare/rdmatop ps --pid "$PID" --no-header --fields user)" = root ]
}

@test "the fields of trace, ps and run are in their manual pages, whose examples run" {
	cd "$BATS_TEST_TMPDIR"
	documented trace -d 1ms
	documented ps
	documented ps --qps
	documented run -- true
	examples_run rdmatop-{trace,ps,run}
}
