#!/usr/bin/env bats
# A gate passes only on counters that were read at both ends of its window.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 a
	mlx5 b
	export B=$CLASS/b/ports/1
	export -f hang put link mlx5 eventually recorded
	export CLASS
}

# Opening a FIFO waits for a writer, as a read waits for a stuck card.
hang() { mkfifo fifo && mv fifo "$B/$1"; }

# recorded PATTERN ARGUMENT...: `export` has a matching row of port b in the growing recording.
recorded() { rdmatop export r -p b --no-warn --json "${@:2}" 2>/dev/null | grep -q "$1"; }

recording() {
	start rdmatop record -o r
	eventually test -s r
}

@test "a card that hangs just before the end of a recording has unknown errors" {
	for interval in 10ms 0; do
		run -123 rdmatop record -i $interval --timeout 300ms --force -o r -- bash -c 'hang counters/port_xmit_data'
		[[ $output == *'b/1 did not answer within --timeout'* ]]
		judged 3 'errors>0' r
		rm "$B/counters/port_xmit_data"
		mlx5 b
	done
}

@test "the ticks of a port that stays stuck are missed, up to the last one" {
	hang counters/symbol_error
	run -3 rdmatop record -i 20ms -c 10 --timeout 600ms -o r
	run -0 rdmatop report r -p b --json
	holds '.[0] | .missed_ticks > 5 and .missed_ticks <= 10 and .samples == 0 and .errors == null'
}

@test "a card that ends up answering all ones has unknown errors, in rows too" {
	rdmatop list --counters -o before.tsv
	die='put b counters/symbol_error=18446744073709551615'
	rdmatop record -o r -- bash -c "$die"
	judged 3 'errors>0' r
	mlx5 b
	rdmatop record -o rows.tsv -- bash -c "$die"
	run -3 rdmatop diff before.tsv rows.tsv --fail-if 'errors>0'
}

@test "a counter that is first read in mid-run may have risen before, unless it is still 0" {
	for case in 500:3 0:0; do
		put b counters/symbol_error=junk
		rdmatop record --force -o r -- bash -c "put b counters/symbol_error=${case%:*}
			eventually recorded symbol_error_per_sec.:0 --counters symbol_error"
		judged "${case#*:}" 'errors>0' r
	done
}

@test "a card that fails every read is in doubt, and not left out" {
	for file in "$B"/{state,rate,*counters/*}; do echo junk >"$file"; done
	run -3 rdmatop watch -q -i 30ms -c 2 --fail-if 'errors>0'
	run -3 rdmatop watch -q -i 30ms -c 2 --fail-if 'tx_gbps>1'
	run -3 rdmatop list --counters -q --fail-if 'class==errors && value>0'
	run -3 rdmatop record -q -c 1 --fail-if 'class==errors && value>0'
	rdmatop record -c 2 -o r
	judged 3 'errors>0' r
}

@test "a stuck port is in doubt back to back, and whether or not its rate is printed" {
	hang counters/symbol_error
	run -3 rdmatop watch -q -i 0 -d 300ms --fail-if 'errors>0'
	run -3 rdmatop watch -q -i 50ms -c 3 --counters errors --fail-if 'errors_per_sec>0'
}

@test "what a port did while it was gone stays unknown once it is back" {
	recording
	change rm -r "$CLASS/b"
	eventually grep -q 'b/1 has gone' "$ERR"
	change mlx5 b
	back() { rdmatop export r -p b --no-warn --fields state | tail -n 1 | grep -q ACTIVE; }
	sleep 0.6
	eventually back
	finish
	judged 3 'errors>0' r
	judged 1 'link_changes>0' r
}

@test "errors that were seen hold a gate, though another counter is saturated" {
	put b counters/symbol_error=65535
	rdmatop record -o r -- bash -c 'put b counters/port_xmit_discards=7'
	judged 1 'errors>0' r
	run -0 rdmatop report r -p b --no-header --where 'errors>0'
	[ -z "$output" ]
	run -3 rdmatop diff r --fail-if 'errors>7'
	[[ $output == *perfquery* ]]
}

@test "a flap inside a recording counts, though its ends agree" {
	rdmatop record -o r -- bash -c 'put b "state=1: DOWN"; eventually recorded DOWN; put b "state=4: ACTIVE"'
	judged 1 'link_changes>0' r
}

@test "a card that takes the old name of a renamed one is not mixed up with it" {
	echo 1111:0000:0000:0001 >"$CLASS/b/node_guid"
	recording
	mv "$CLASS/b" "$CLASS/c"
	eventually grep -q 'is now c/1' "$ERR"
	change mlx5 b
	three() { [[ $(rdmatop report r --no-warn --no-header | wc -l) == 3 ]]; }
	eventually three
	put c counters/symbol_error=50
	finish
	run -0 rdmatop report r --json
	holds 'map([.device, .errors]) == [["a", 0], ["b", 0], ["c", 50]]'
	run -0 rdmatop diff r --json --where 'delta>0'
	holds 'map([.device, .delta]) == [["c", 50]]'
}

@test "recordings may be put together in any order" {
	rdmatop record -c 2 -o 9.rec
	rdmatop record -o 10.rec -- bash -c 'put b counters/symbol_error=7'
	cat 10.rec 9.rec >both
	judged 1 'errors>6' both
}

@test "a killed recorder's last second cannot pass a gate" {
	recording
	has_a_second() { (($(rdmatop export r -p b --no-warn --no-header | wc -l) > 100)); }
	eventually has_a_second
	stop_started
	judged 3 'errors>0' r
	[[ $output == *'has no last sample'* ]]
}

@test "watch reads everything at the end of a gate's window, even between ticks" {
	start rdmatop watch -i 20ms --fail-if 'state!=ACTIVE'
	eventually has_lines 2
	put b 'state=1: DOWN'
	finish 1
	run -0 rdmatop watch a -i 500ms -d 700ms --json
	holds 'map(.dt_ns) | add >= 69e7'
}

@test "a closed pipe neither ends export's gates nor costs --update a window" {
	rdmatop record -i 0 -o r -- bash -c 'sleep 0.1; put b counters/symbol_error=7'
	run -1 bash -o pipefail -c "rdmatop export r --fail-if 'errors>0' | true"
	rdmatop diff --update state
	put b counters/symbol_error=9
	exec {closed}> >(true)
	wait $!
	rdmatop diff --update state >&"$closed" || true
	run -1 rdmatop diff --update state --fail-if 'errors==2'
}

@test "a value may be a glob or another field, and a misspelt one is refused" {
	put b counters/symbol_error=1 'state=1: DOWN'
	run -1 rdmatop list --counters -q --fail-if 'counter==*_error && device==? && value>0'
	run -1 rdmatop list -q --fail-if 'active_ports<ports'
	[[ $output == *'active_ports is 1, ports is 2' ]]
	mkdir "$CLASS/a/device"
	echo 8 >"$CLASS/a/device/current_link_width"
	echo 16 >"$CLASS/a/device/max_link_width"
	run -1 rdmatop list -q --fail-if 'pcie_width<pcie_width_max'
	run -0 rdmatop list -q --fail-if 'pcie_width>=pcie_width_max'
	run -1 rdmatop watch a -q -i 20ms -c 1 --fail-if 'dt_ns>1ms && dt_ns<1m'
	refused "no counter 'symbol_eror'" list --counters --fail-if 'counter==symbol_eror && value>0'
	refused 'not a number' list --fail-if 'lid>driver'
}

@test "a card that refreshes once a second is waited for at the end" {
	link slow
	put slow hw_counters/{{tx,rx}_{bytes,pkts},rx_roce_discards,rx_roce_errors}=5 hw_counters/dup_req=N/A
	run -0 rdmatop watch slow -q -i 100ms -c 2 --fail-if 'errors>0' --fail-if 'rx_drops_per_sec>0'
	rdmatop record slow --counters errors -o r -- bash -c '(sleep 0.3; put slow hw_counters/{rx_roce_errors,tx_bytes}=9) &'
	judged 1 'errors==4' r
	run -0 rdmatop report r --json
	holds '.[0].tx_bytes == 4'
}

@test "a field that a port lacks leaves it out of watch's gates" {
	put b 'state=1: DOWN' rate=
	run -0 rdmatop watch -q -i 20ms -c 2 --fail-if 'tx_util_pct>90'
	rm "$B/state"
	run -0 rdmatop watch -q -i 20ms -c 2 --fail-if 'state!=ACTIVE'
}
