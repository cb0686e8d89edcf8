#!/usr/bin/env bats
# Where evidence was lost, a gate gives 3: clears, renames, cut files, closed pipes and bad devices.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 a
	mlx5 b
	export -f put link mlx5 busy clear_counters
	export CLASS
}

busy() { put "$1" counters/{port_{xmit,rcv}_{data,packets},unicast_xmit_packets}=900000000000; }
clear_counters() { for file in "$CLASS/$1"/ports/1/counters/*; do echo 0 >"$file"; done; }

# Even root cannot list a link to itself.
unlistable() {
	mv "$1" "$1.kept"
	ln -s "${1##*/}" "$1"
}

@test "errors that another tool has cleared leave the gates of that block undecided" {
	busy b
	rdmatop list --counters -o before.tsv
	rdmatop record -o r -- bash -c 'put b counters/{symbol_error=500,link_downed=1}; clear_counters b'
	for gate in 3:errors 3:link_changes 0:retransmits; do
		run "-${gate%:*}" rdmatop diff -q before.tsv --fail-if "${gate#*:}>0"
	done
	judged 0 'retransmits>0' r
	run -0 rdmatop report r --json
	holds 'of("a")[0].errors == 0 and of("b")[0].errors != 0'
}

@test "watch sees a clear that leaves the error counters as they were" {
	busy b
	put b counters/symbol_error=7
	watching --fields device --fail-if 'errors>0'
	again() {
		clear_counters b
		put b counters/symbol_error=7
	}
	change again
	finish 3
	grep -q 'b/1: cannot tell whether errors>0.*symbol_error reset' "$ERR"
}

@test "a counter that is cleared near its top has not wrapped" {
	put b hw_counters/packet_seq_err=3500000000
	rdmatop list --counters --json | jq -c '.mono_ns = 1' >before.json
	for after in 0 900; do
		put b hw_counters/packet_seq_err=$after
		run -3 --separate-stderr rdmatop diff before.json --json --where 'counter==packet_seq_err' --fail-if 'retransmits>0'
		holds 'map([.delta, .status]) == [[null, "reset"]]'
	done
}

@test "a gauge that we do not know may fall without putting its neighbours in doubt" {
	put b hw_counters/vendor_level=9
	run -0 rdmatop diff -q --fail-if 'retransmits>0' -- bash -c 'put b hw_counters/vendor_level=2'
}

@test "diff finds the errors inside a recording, alone or as the later file" {
	rdmatop list --counters -o before.tsv
	rdmatop record -o r --counters errors -- bash -c 'put b counters/symbol_error=500; sleep 0.3; put b counters/symbol_error=0'
	judged 1 'errors>=500' r
	run -1 rdmatop diff -q before.tsv r --fail-if 'errors>=500'
	run -0 rdmatop diff -q r <(rdmatop list --counters) --fail-if 'errors>0'
}

@test "errors on a port that then vanishes still hold every gate" {
	start rdmatop record -o r --counters errors
	eventually test -s r
	put b counters/symbol_error=4
	seen() { ! rdmatop report r -q --no-warn --allow-unknown --fail-if 'errors>3' 2>/dev/null; }
	eventually seen
	change rm -r "$CLASS/b"
	eventually grep -q 'b/1 has gone' "$ERR"
	finish
	judged 1 'errors>3' r
	judged 3 'errors>4' r
	judged 3 'link_changes>1' r
	run -0 rdmatop report r --json --where 'link_changes>0'
	holds 'map([.device, .link_changes]) == [["b", 1]]'
}

@test "a selected port that is renamed and gains a counter is still followed" {
	watching b --fail-if 'errors>0'
	step() {
		mv "$CLASS/b" "$CLASS/rail0"
		put rail0 hw_counters/brand_new=0
	}
	change step
	eventually grep -q 'rail0/1 .*starts afresh' "$ERR"
	more_lines 3
	put rail0 counters/symbol_error=50
	ends_with 1
	grep -q 'rail0/1: errors>0 holds: errors is 50' "$ERR"
}

@test "a rename alone leaves no doubt, and either name selects the port in a recording" {
	export -f eventually
	rdmatop record -o r -- bash -c 'mv "$CLASS/b" "$CLASS/rail0"; eventually grep -q "is now" warnings
		put rail0 counters/symbol_error=5' 2>warnings
	judged 0 'link_changes>0' r
	for command in report diff export; do
		run -1 rdmatop "$command" -q r -p b --fail-if 'errors==5'
		run ! rdmatop "$command" -q r -p 'a,rail*' --fail-if 'errors>0'
		[[ $output == *rail0/1* ]]
	done
}

@test "a baseline that is cut, at a port or within one, passes no gate" {
	put b counters/symbol_error=9
	rdmatop list --counters --json -o whole
	run -3 rdmatop diff -q <(grep -v '"b"' whole) whole --fail-if 'errors>0'
	[[ $output == *'earlier snapshot has only 1 of the 2 ports of node1'* ]]
	run -3 rdmatop diff -q <(sed '/"b".*symbol_error/,$d' whole) whole --fail-if 'errors>0'
	run -0 rdmatop diff -q <(grep -v '"b"' whole) whole --fail-if 'errors>0' -x b
	rm -r "$CLASS/b"
	run -3 rdmatop diff -q <(grep -v '"b"' whole) --fail-if 'link_changes>0'
}

@test "a recording that is cut before its ports is not passed over beside a whole one" {
	rdmatop record -c 1 -o r
	for size in 16 40; do
		run -3 rdmatop report -q r <(head -c $size r) --fail-if 'errors>0'
	done
}

@test "a gate outlasts a closed pipe if its window has an end, and is undecided if not" {
	piped() { rdmatop "$@" 2>"$ERR" | { head -n 1 >/dev/null && exec <&- && sleep 0.3 && put b counters/symbol_error=5; }; return "${PIPESTATUS[0]}"; }
	run -1 piped watch -i 20ms -d 30s --fail-if 'errors>0'
	mlx5 b
	run -0 piped watch -i 20ms -d 500ms --fail-if 'retransmits>0'
	run -3 piped watch -i 20ms --fail-if 'retransmits>0'
	grep -q 'closed the pipe' "$ERR"
	run -3 piped record --tsv --fail-if 'value>1e9'
}

@test "a gate's window begins once a slow port has answered, and is whole" {
	rm "$CLASS/b/ports/1/counters/symbol_error"
	mkfifo "$CLASS/b/ports/1/counters/symbol_error"
	answer() {
		exec 5>"$CLASS/b/ports/1/counters/symbol_error"
		sleep "$1"
		echo 7 >new
		mv new "$CLASS/b/ports/1/counters/symbol_error"
		echo 7 >&5
	}
	answer 0.5 3>&- &
	run -0 --separate-stderr rdmatop watch b -i 100ms -c 3 --json --fail-if 'errors>0'
	holds 'length == 3 and every(.state == "ACTIVE")'
	rm "$CLASS/b/ports/1/counters/symbol_error"
	mkfifo "$CLASS/b/ports/1/counters/symbol_error"
	answer 2 3>&- &
	run -3 rdmatop watch b -q -i 100ms -d 1500ms --fail-if 'errors>0'
}

@test "a device that cannot be read costs only itself, is named, and passes no gate" {
	put a counters/symbol_error=3
	for bad in dangling empty ports ports/1 ports/1/counters; do
		mlx5 b
		if [[ $bad == dangling ]]; then
			rm -r "$CLASS/b"
			ln -s ../../devices/gone "$CLASS/b"
		elif [[ $bad == empty ]]; then
			rm -r "$CLASS/b/ports"
		else
			unlistable "$CLASS/b/$bad"
		fi
		run -0 --separate-stderr rdmatop list --json
		holds 'map(.device) == ["a", "b"] and .[0].state == "ACTIVE"'
		[[ $stderr == *'b/1: cannot list its '* ]]
		run "-$([[ $bad == */counters ]] && echo 0 || echo 3)" rdmatop list -q --fail-if 'state!=ACTIVE'
		run -3 rdmatop list --counters -q --fail-if 'class==errors && value>9'
		run -0 --separate-stderr rdmatop watch -i 10ms -c 1 --json
		holds 'map(.tx_gbps) == [0, null]'
		run -3 rdmatop watch -q -i 10ms -c 1 --fail-if 'errors>0'
		run -0 rdmatop watch -q -i 10ms -c 1 --fail-if 'errors>0' -x b
		rdmatop list --counters -o s.tsv
		run -3 rdmatop diff -q s.tsv s.tsv --fail-if 'errors>0'
		run -3 rdmatop diff -q s.tsv s.tsv --fail-if 'symbol_error>0'
		run -3 rdmatop diff -q s.tsv s.tsv --fail-if 'class==errors && delta>0'
		rdmatop record -c 1 --force -o r
		judged 3 'errors>0' r
		run -0 rdmatop report r --json
		holds 'map([.errors, .tx_bytes]) == [[0, 0], [null, null]]'
		rm -r "$CLASS/b"
	done
}

@test "--update keeps the values of a device that cannot be read, so that its errors are found" {
	gate() { rdmatop diff -q --update state.json --fail-if 'errors>0'; }
	run -0 gate
	mv "$CLASS/b/ports/1/counters" kept
	ln -s nowhere "$CLASS/b/ports/1/counters"
	run -3 gate
	run -3 gate
	rm "$CLASS/b/ports/1/counters"
	mv kept "$CLASS/b/ports/1/counters"
	put b counters/symbol_error=5
	run -1 gate
	run -0 gate
}

@test "a count of messages that has gone round puts no error counter in doubt" {
	put b hw_counters/{rx_write_requests=3000000000,packet_seq_err=17}
	rdmatop list --counters --json | jq -c '.mono_ns -= 10e9' >before.json
	put b hw_counters/rx_write_requests=500000000
	run -0 --separate-stderr rdmatop diff before.json --json --fail-if 'retransmits>0'
	holds 'map([.counter, .delta]) == [["rx_write_requests", null]]'
}

@test "a snapshot from the middle of a recording does not hide a clear in it" {
	rdmatop record -o r --counters errors -- bash -c 'rdmatop list --counters -o middle.tsv
		put b counters/symbol_error=7; sleep 0.3; put b counters/symbol_error=0'
	run -3 rdmatop diff -q middle.tsv r --fail-if 'errors>0'
	run -0 rdmatop diff -q middle.tsv r --fail-if 'retransmits>0'
}

@test "a device that can be listed again is followed from then on" {
	unlistable "$CLASS/b/ports/1/counters"
	watching b --counters symbol_error
	rm "$CLASS/b/ports/1/counters"
	mv "$CLASS/b/ports/1/counters"{.kept,}
	eventually grep -q '"symbol_error_per_sec":0' "$OUT"
	finish
}

@test "a state is read without its number, and one without a name is undecided" {
	put b state=DOWN phys_state=Disabled
	run -1 --separate-stderr rdmatop list b --json --fail-if 'state!=ACTIVE'
	holds '.[0] | .state == "DOWN" and .phys_state == "Disabled"'
	for state in '9: NEW' SIDEWAYS; do
		put b "state=$state"
		run -3 rdmatop list -q --fail-if 'state!=ACTIVE'
		run -3 rdmatop watch -q -i 10ms -c 1 --fail-if 'state!=ACTIVE'
	done
}

@test "too few descriptors give no snapshot that passes, then or later" {
	for n in {1..30}; do cp -r "$CLASS/a" "$CLASS/c$n"; done
	local hollow=0
	for limit in {34..44}; do
		run --separate-stderr bash -c "exec 3>&- 4>&-; ulimit -n $limit; exec rdmatop list --counters --json"
		if [[ $status == 0 ]]; then
			holds 'every(.value != null)'
			continue
		fi
		[[ $stderr == *descriptors* || $stderr == *'open files'* ]]
		if [[ $status == 2 ]]; then continue; fi
		hollow=$((hollow + 1))
		echo "$output" >s.json
		run -3 rdmatop diff -q s.json s.json --fail-if 'errors>0'
	done
	((hollow > 0))
}

@test "the wider of two counters gives the total" {
	put b counters/port_xmit_data=4294967295 counters/port_rcv_data=6
	rm "$CLASS/b/ports/1/counters/unicast_xmit_packets"
	rdmatop list b --counters -o narrow.tsv
	put b counters_ext/port_xmit_data_64=8589934592
	run -0 rdmatop list b --counters --json
	holds 'map({(.counter): [.value, .saturated]}) | add | .tx_bytes == [34359738368, false] and .rx_bytes[0] == 24'
	run -0 rdmatop diff narrow.tsv -p b --json --where 'counter==tx_bytes'
	holds 'every(.delta == null)'
	put b counters/port_rcv_packets=6825908347 counters_ext/port_rcv_{packets_64=0,data_64=N/A}
	run -0 --separate-stderr rdmatop list b --counters --json
	holds 'map({(.counter): .value}) | add | .rx_packets == 6825908347 and .rx_bytes == 24'
}

@test "a device that registers anew under its old index has been away" {
	rdmatop list --counters --json -o s
	as() { jq -c ".dev_index = 0 | .registration = $1" s; }
	run -3 rdmatop diff -q <(as '"0x00001000"') <(as '"0x00002000"') --fail-if 'errors>0'
	run -1 rdmatop diff -q <(as '"0x00001000"') <(as '"0x00002000"') --fail-if 'link_changes>0'
	run -0 rdmatop diff -q <(as null) <(as '"0x00002000"') --fail-if 'errors>0' --fail-if 'link_changes>0'
	refused "registration '0x0000'" diff <(as '"0x0000"') s
}

@test "report refuses two machines of one name, and takes two boots of one" {
	BOOT_ID=one synthesize n1 50 200 >first
	BOOT_ID=two synthesize n1 50 200 >twin
	BOOT_ID=two LATER_S=100 UP_S=1100 synthesize n1 50 200 >later
	BOOT_ID=two LATER_S=2000 synthesize n1 50 200 >rebooted
	refused "'n1' is the name of two machines" report first twin
	refused "'n1' is the name of two machines" report first later
	refused "'n1' is the name of two machines" diff <(cat first twin)
	run -0 rdmatop report first rebooted --json
	holds 'map(.samples) == [102]'
}

@test "a file with too many ports on one host is refused, and the most are paired" {
	ports() {
		rdmatop list a --counters --json --where 'counter==symbol_error' |
			jq -c --argjson n "$1" --arg name "$2" 'range($n) as $i | .device = "\($name)\($i)" | .guid = "\($i)" | .host_ports = $n'
	}
	ports 4096 old >x
	ports 4096 new >y
	run -0 rdmatop diff -q x y --fail-if 'errors>0' --fail-if 'ports!=4096'
	refused 'a host with over 4096 ports' diff <(ports 4097 old) y
	# shellcheck disable=SC2046 # a rate for each port
	synthesize n1 1 $(seq 4097) >r
	refused 'a host with over 4096 ports' report r
}

@test "a trace names a port's tracks anew when it is renamed" {
	export -f eventually
	rdmatop record -o r -- bash -c 'sleep 0.1; mv "$CLASS/b" "$CLASS/rail0"
		eventually grep -q "is now" warnings; sleep 0.1' 2>warnings
	run -0 rdmatop export r --perfetto
	holds '[.[0].traceEvents[] | select(.ph == "C") | .name] | unique == ["a/1", "b/1", "rail0/1"]'
}
