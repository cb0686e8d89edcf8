#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016,SC2086
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "5 ms bursts show at their height in a 1 ms recording, and are counted" {
	cards devices=1 burst_us=5000 period_us=500000
	rdmatop record mlx5_0 -i 1ms -d 3s -o r
	run -0 rdmatop report r --json
	holds '.[0] | .bursts >= 6 and .bursts <= 7 and .busy_pct < 3'
	rdmatop export r --json --where 'tx_gbps>20' >"$OUT"
	holds 'group_by(.ts * 4 | floor) | map(map(.tx_gbps) | max) | median | near(200; 0.05)' "$OUT"
}

@test "of eight devices, report flags the one at half speed alone" {
	cards devices=8 percent=100,100,100,50
	rdmatop record 'mlx5_*' -i 20ms -d 1s -o r
	run -1 --separate-stderr rdmatop report r --json --fail-if 'slow==true'
	holds 'length == 8 and map(select(.slow).device) == ["mlx5_3"] and (.[3].tx_gbps_busy | near(100; 0.01))'
}

@test "the probe's narrow and wide blocks hold what the files do" {
	cards devices=1 tx_gbps=0 rx_gbps=0
	fill_counters 0 >/dev/null
	rdmatop record mlx5_0 -c 1 -v --no-header --fields counter,value 2>"$ERR" | sort -u >probe
	grep -q 'the rest of counters/ from the BPF probe' "$ERR"
	# A recording leaves out the settings and the sensors.
	rdmatop list mlx5_0 --counters --no-header --fields counter,value \
		--where 'class!=info && kind!=real && counter!=link_lid && counter!=link_phys_state' | sort | diff - probe
}

@test "a step of the wall clock changes no rate" {
	cards devices=1
	rdmatop record mlx5_0 -i 20ms -o r -- sh -c 'sleep 0.3; date -s "1 hour ago"; sleep 0.3; date -s "1 hour"; sleep 0.3'
	run -0 rdmatop export r --json
	holds '(map(.ts) | max - min > 3599) and (known(.tx_gbps) | every(near(200; 0.12)))'
}

@test "a disk that really fills leaves the recording readable and the command running" {
	cards devices=1
	mkdir small
	mount -t tmpfs -o size=8k small small
	start rdmatop record mlx5_0 -i 2ms -o small/r -- sh -c 'until [ -e stop ]; do sleep 0.2; done; echo finished'
	eventually grep -q 'No space left' "$ERR"
	touch stop
	ends_with 122
	[ "$(<"$OUT")" = finished ]
	run -0 rdmatop report small/r --json --no-warn
	umount small
	holds '.[0].samples > 0'
}

@test "a C client and the ctypes example work against the installed library, with and without privilege" {
	cards devices=1
	export LD_LIBRARY_PATH=/tmp/installed/lib
	cp "$ROOT/docs/recipes/capture.py" /tmp/
	for user in env "${NOBODY[*]}"; do
		$user /tmp/installed/client mlx5_0 >"$OUT"
		holds '(known(.tx_gbps) | median | near(200; 0.02)) and (map(.how) | unique | length == 2) and
			(.[:5] | map(keys_unsorted[4])) == ["tx_gbps", "rx_gbps", "tx_pps", "rx_pps", "rx_drops_per_sec"]' "$OUT"
		run -0 $user /usr/bin/python3 /tmp/capture.py mlx5_0
		[[ $output =~ ^median\ (19[6-9]|20[0-4])\ Gb/s$ ]]
	done
	"$ROOT/build/asan/tests/programs/capture_client" >"$OUT"
	holds 'of("mlx5_0") | known(.tx_gbps) | median | near(200; 0.02)' "$OUT"
}
