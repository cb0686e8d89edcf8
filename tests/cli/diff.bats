#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 mlx5_0
	COUNTERS=$CLASS/mlx5_0/ports/1
}

snapshot() { rdmatop list --counters --json -o "$@"; }
changes() { holds "map([.counter, .delta, .status]) == $1"; }

@test "a snapshot has every counter, raw beside the totals, classed and marked" {
	put mlx5_0 counters/{port_xmit_data=5,link_downed=255} hw_counters/brand_new=18446744073709551614 \
		../../hw_counters/{num_cqovf=2,packet_seq_err=3} counters_ext/port_rcv_data_64=4
	run -0 rdmatop list --counters --json
	holds 'map({(.counter): [.class, .value, .saturated]}) | add | .tx_bytes == ["traffic", 20, false] and
		.port_xmit_data[1] == 5 and .link_downed == ["errors", 255, true] and .lifespan[0] == "gauge" and
		.brand_new[0] == "other" and .num_cqovf[1] == 2 and .device_packet_seq_err == ["retransmits", 3, false] and
		.port_rcv_data_64[1] == 4 and .link_state[1] == 4'
	[[ $output == *'"value":18446744073709551614,'* ]]
}

@test "a command's congestion is counted, classed, and kept off its output" {
	put mlx5_0 hw_counters/np_cnp_sent=10
	run -0 --separate-stderr rdmatop diff --json -- sh -c 'echo 60 >"$0"; cat' "$COUNTERS/hw_counters/np_cnp_sent" <<<in
	[ "$output" = in ]
	output=$stderr
	holds 'map([.counter, .class, .before, .after, .delta, .status]) == [["np_cnp_sent", "congestion", 10, 60, 50, "ok"]]'
}

@test "the window is judged and not the lifetime, and a flap is reported" {
	put mlx5_0 counters/link_downed=7
	snapshot a
	run -0 rdmatop diff a --json --fail-if 'errors>0' --fail-if 'link_changes>0'
	[ -z "$output" ]
	put mlx5_0 counters/link_downed=8
	run -1 rdmatop diff a -q --fail-if 'link_changes>0'
	[[ $output == *'node1 mlx5_0/1'*'link_downed +1'* ]]
	run -1 rdmatop diff a -q --fail-if 'class==errors && delta>=1'
	put mlx5_0 'state=1: DOWN'
	run -0 rdmatop diff a -q --fail-if 'link_changes>1' --fail-if 'errors_per_sec>1e9'
}

@test "saturated and reset counters give exit 3, unless enough was seen" {
	put mlx5_0 counters/{link_downed=255,port_xmit_discards=65535}
	snapshot a
	run -3 --separate-stderr rdmatop diff a --json --fail-if 'errors>0'
	changes '[["link_downed", null, "saturated"], ["port_xmit_discards", null, "saturated"]]'
	[[ $stderr == *'link_downed saturated, port_xmit_discards saturated'*'perfquery -R'* ]]
	run -0 rdmatop diff a -q --fail-if 'errors>0' --allow-unknown
	run -0 rdmatop diff a -q --fail-if 'retransmits>0'
	put mlx5_0 counters/{link_downed=250,port_xmit_discards=0,symbol_error=500}
	snapshot a
	put mlx5_0 counters/symbol_error=3
	run -3 --separate-stderr rdmatop diff a --json --fail-if 'errors>0'
	holds 'every(.status == "reset" and .delta == null) and map(select(.after < .before).counter) == ["symbol_error"]'
	put mlx5_0 counters/link_downed=255
	run -1 rdmatop diff a -q --fail-if 'errors>4'
}

@test "a wrap is counted, and a setting is no delta" {
	put mlx5_0 hw_counters/packet_seq_err=4294967290
	snapshot a
	put mlx5_0 hw_counters/{packet_seq_err=5,lifespan=50}
	run -0 rdmatop diff a --json
	changes '[["lifespan", null, "ok"], ["packet_seq_err", 11, "wrapped"]]'
}

@test "a counter that is always refused is left out, and one that stops answering is not" {
	put mlx5_0 counters/symbol_error=N/A
	snapshot a
	run -0 rdmatop diff a --json --no-warn --fail-if 'errors>0'
	[ -z "$output" ]
	put mlx5_0 counters/link_downed=N/A
	run -3 rdmatop diff a -q --fail-if 'errors>0'
	[[ $output == *'link_downed unreadable'* ]]
	run -3 rdmatop diff a -q --fail-if 'rx_icrc_encapsulated>0'
}

@test "a reboot, a new driver instance and a stuck device leave gates undecided" {
	snapshot a
	put mlx5_0 counters/symbol_error=9
	snapshot b
	run -3 --separate-stderr rdmatop diff <(jq -c '.boot_id = "other"' a) b --json --fail-if 'errors>0'
	holds 'length > 9 and every(.status == "rebooted" and .delta == null)'
	run -3 rdmatop diff <(jq -c '.dev_index = 1' a) <(jq -c '.dev_index = 2' b) -q --fail-if 'errors>0'
	rm "$COUNTERS/state"
	mkfifo "$COUNTERS/state"
	run -3 rdmatop diff a -q --timeout 200ms
	[[ $output == *'mlx5_0/1 did not answer'* ]]
}

@test "ports pair by GUID across a rename, and one that vanished is a link change" {
	mlx5 mlx5_1
	put mlx5_0 ../../node_guid=0000:0000:0000:0001
	snapshot a
	mv "$CLASS/mlx5_0" "$CLASS/ibp1s0"
	put ibp1s0 counters/symbol_error=2
	run -0 rdmatop diff a --json --fail-if 'link_changes>0'
	changes '[["symbol_error", 2, "ok"]]'
	run -0 rdmatop diff a -x mlx5_1 -q --fail-if 'link_changes>0'
	rm -r "$CLASS/mlx5_1"
	run -1 --separate-stderr rdmatop diff a -p mlx5_1 --json --fail-if 'link_changes>0'
	holds 'every(.device == "mlx5_1" and .status == "removed")'
	run -1 rdmatop diff a -q --fail-if 'ports<2'
}

@test "a port or host that a file merely leaves out has not vanished" {
	mlx5 mlx5_1
	snapshot a
	snapshot b
	run -3 rdmatop diff a <(grep mlx5_0 b) -q --fail-if 'link_changes>0'
	[[ $output == *'leaves the port out'* ]]
	run -0 rdmatop diff <(grep mlx5_0 a) b -q --fail-if 'errors>0' -p mlx5_0
	run -3 rdmatop diff <(grep mlx5_0 a) b -q --fail-if 'errors>0' -p mlx5_0,mlx5_1
	run -3 rdmatop diff <(cat a && sed s/node1/node2/ a) b -q --fail-if 'active_ports<2'
	[[ $output == *'nothing of node2'* ]]
}

@test "snapshots of many hosts diff as one, as jq, pdsh, gzip and Windows leave them" {
	put mlx5_0 hw_counters/big=18446744073709000001
	for form in json tsv; do for host in n10 n2; do RDMATOP_HOST=$host rdmatop list --counters --$form; done >a.$form; done
	put mlx5_0 hw_counters/big=18446744073709000004
	for host in n2 n10; do RDMATOP_HOST=$host rdmatop list --counters --json; done >b
	same() {
		run -0 rdmatop diff - b --no-header --fields host,counter,delta < <("$@")
		[ "$output" = $'n2\tbig\t3\nn10\tbig\t3' ]
	}
	same cat a.json
	same cat a.tsv
	same jq . a.json
	same jq -s . a.json
	same jq -cS 'select(.port == 1) | .extra = {a: ["}"]}' a.json
	same sed 's/^/n2: /' a.json
	same sed 's/^/ 7: /' a.tsv
	same sed '1s/^/\xef\xbb\xbf/; s/$/\r\n/' a.tsv
	same gzip -c a.json
}

@test "what is not a whole snapshot is refused with its cause" {
	snapshot a
	rdmatop list --counters -o t
	: >empty
	refused 'empty: it is empty' diff empty
	refused 'line 2: this row is cut off' diff <(head -c 500 a)
	refused 'cut off' diff <(head -c -9 t)
	refused 'array of rows is cut off' diff <(jq -s . a | head -n -1)
	refused 'begins no header' diff <(tail -n +2 t)
	refused 'CR without LF' diff <(tr '\n' '\r' <t)
	refused "no field 'class'" diff <(jq -c '{ts, host, device, port, counter, value}' a)
	refused "no field 'counter'" diff <(rdmatop list --json)
	refused 'longer than 64 KiB' diff <(head -c 50000000 /dev/zero | tr '\0' x)
	refused 'UTF-16' diff <(iconv -t UTF-16 t)
	refused 'newer than' diff <(jq -c '.format = 3' a)
	refused 'all its digits' diff <(sed 's/"value":0/"value":1.23457E+13/' a)
	refused 'No such file' diff nosuch
	RDMATOP_HOST=node2 refused 'snapshot of node1, and this is node2' diff a
	refused 'older than the first' diff t a
	refused 'one file, two files' diff
}

@test "the stored samples of format 1 open" {
	for form in json tsv; do
		run -0 rdmatop diff "$ROOT/tests/formats/snapshot/1.$form" "$ROOT/tests/formats/snapshot/1.$form" --all --json
		holds 'length == 20 and (map(select(.counter == "tx_bytes"))[0] | .before == 4000 and .delta == 0)'
	done
}

@test "--update creates its file, judges each window once, and keeps what it cannot read" {
	gate() { rdmatop diff -q --no-warn --update %h.json --fail-if 'errors>0'; }
	run -0 gate
	put mlx5_0 counters/symbol_error=1
	run -1 gate
	run -0 gate
	put mlx5_0 counters/symbol_error=N/A
	run -3 gate
	put mlx5_0 counters/symbol_error=2
	cp node1.json kept
	refused 'No space' diff --update node1.json -o /dev/full
	cmp kept node1.json
	run -1 gate
}

@test "a kill at any system call of --update leaves the old file or the new one" {
	command -v strace >/dev/null || skip "strace is missing"
	snapshot old
	put mlx5_0 counters/symbol_error=1
	local seen=
	for call in write:when={1,2} fsync linkat rename,renameat,renameat2 exit_group; do
		cp old state
		ASAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null -e inject="${call/:*/}:signal=KILL${call#"${call/:*/}"}" \
			rdmatop diff --update state >/dev/null || true
		run -0 rdmatop diff state --json
		if cmp -s old state; then seen+=o; elif [[ -z $output ]]; then seen+=n; fi
	done
	[ "$seen" = ooooon ]
}

@test "the command's status wins, and ours move out of its way" {
	run -7 rdmatop diff --fail-if 'errors>=0' -- sh -c 'exit 7'
	run -137 rdmatop diff -- sh -c 'kill -KILL $$'
	run -127 rdmatop diff -- no-such-command
	run -121 rdmatop diff --fail-if 'errors>=0' -- true
	run -122 rdmatop diff --fail-if 'erors>0' -- touch ran
	run -122 rdmatop diff --bogus -- touch ran
	[ ! -e ran ]
	run -123 rdmatop diff --fail-if 'rx_icrc_encapsulated>0' -- true
}

@test "the command keeps its signal dispositions, limits and descriptors" {
	show='grep -E "^Sig(Ign|Blk)" /proc/self/status; ulimit -Sn; ls /proc/self/fd'
	trap '' USR2
	ulimit -Sn 500
	[ "$(rdmatop diff -q -- bash -c "$show")" = "$(bash -c "$show")" ]
}

@test "two machines of one name are refused, and a stray line is named with its host" {
	rdmatop list --counters --json | jq -c '.mono_ns = 1e12' >"$OUT"
	refused 'two machines' diff "$OUT" <(cat "$OUT" && jq -c '.boot_id = "another"' "$OUT")
	refused "'n1: Welcome'" diff "$OUT" <(cat "$OUT" && echo 'n1: Welcome')
}

@test "a class of a later release is read as other" {
	snapshot a
	put mlx5_0 hw_counters/np_cnp_sent=7
	snapshot b
	sed -i 's/"class":"congestion"/"class":"later"/' a b
	run -0 rdmatop diff a b --json
	holds 'map([.counter, .class, .delta]) == [["np_cnp_sent", "other", 7]]'
}

@test "a gauge has no rise to test" {
	snapshot a
	refused 'has no rise' diff a --fail-if 'lifespan>0'
}

@test "a gauge with a sign and a fraction is stored, compared and tested" {
	snapshot plain.json
	gauge() { jq -c --argjson v "$1" 'if .counter == "lifespan" then .kind = "real" | .value = $v else . end' plain.json; }
	gauge -4.5 >before.json
	gauge 1.25e-12 >after.json
	run -0 rdmatop diff before.json after.json --json
	holds 'map([.counter, .before, .after, .delta]) == [["lifespan", -4.5, 1.25e-12, null]]'
	run -1 rdmatop diff before.json after.json --fail-if 'before<-4.4'
	run -0 rdmatop diff before.json after.json --fail-if 'before<-4.6'
}

@test "the stored samples of format 2 open whole" {
	local snapshot=$ROOT/tests/formats/snapshot/2 recording=$ROOT/tests/formats/recording/2.rec
	run -0 rdmatop diff "$snapshot.tsv" "$snapshot.json" --all --json
	holds "length == $(wc -l <"$snapshot.json") and every(.status == \"ok\")"
	holds 'map({(.counter): (.after_text // .after)}) | add | .firmware == "28.0.0001" and
		.temperature_celsius == -4.5 and .rx_crc_errors_phy == 7 and .type == "physical"'
	run -0 rdmatop diff "$recording" --json --where 'counter==rx_*_phy'
	holds 'map([.counter, .class, .delta]) == [["rx_crc_errors_phy", "errors", 7], ["rx_corrected_bits_phy", "quality", 9]]'
	run -0 rdmatop export "$recording" --json --fields tx_gbps,temperature_celsius
	holds '(known(.tx_gbps) | median | near(200; 0.01)) and (known(.temperature_celsius) | every(. == -4.5))'
}
