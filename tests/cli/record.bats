#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mlx5 mlx5_0
	COUNTERS=$CLASS/mlx5_0/ports/1/counters
}

@test "a recording around a command has its first and last values, for report, export and diff" {
	run -0 rdmatop record -o job.rec -- sh -c 'sleep 0.1; echo 250000000 >new; mv new "$0/port_xmit_data"; echo 3 >"$0/symbol_error"' "$COUNTERS"
	[[ $output == *'recorded '*' samples of 1 port in '*'interval achieved '[19]*' ms; '*' missed'* ]]
	run -1 --separate-stderr rdmatop report job.rec --json --fail-if 'errors>0'
	holds '.[0] | .tx_bytes == 1e9 and .rx_bytes == 0 and .errors == 3 and .bursts == 1 and .slow == null and .samples > 5'
	run -0 rdmatop export job.rec --json --counters symbol_error
	holds '(total(.tx_gbps) | near(8; 1e-6)) and .[-1].symbol_error_per_sec > 0 and .[0].state == "ACTIVE"'
	run -0 rdmatop diff job.rec --json
	holds 'map([.counter, .delta]) == [["tx_bytes", 1e9], ["port_xmit_data", 25e7], ["symbol_error", 3]]'
	run -0 rdmatop diff job.rec <(rdmatop list --counters) --json
	[ -z "$output" ]
}

@test "rows are snapshot rows, with the slow counters at the start and the end" {
	run -0 --separate-stderr rdmatop record -c 4 -i 50ms --json --counters np_cnp_sent
	holds '[("tx_bytes", "np_cnp_sent") as $name | map(select(.counter == $name)) | length] == [5, 5] and
		(map(select(.counter == "symbol_error")) | length | . == 2 or . == 3)'
	run -0 rdmatop diff - --json <<<"$output"
	[ -z "$output" ]
}

@test "record does not overwrite without --force, and readers name what is no recording" {
	echo precious >file
	refused '--force' record -c 1 -o file
	[ "$(<file)" = precious ]
	refused 'not a recording' report file
	run -0 rdmatop record -c 1 -o file --force
	refused 'would destroy' diff --update file
	refused "no port matches 'mlx5_9'; there are mlx5_0/1" report file -p mlx5_9
	refused 'it is empty' export /dev/null
	header() { printf 'RDMATOP\x1a\x03\0\0\0'; }
	refused 'newer than' report <(header && header | gzip | tail -c 8 | head -c 4)
}

@test "-d and a full disk end the recording, readable, and never the command" {
	run -0 rdmatop record -d 50ms -o short.rec -- sh -c 'sleep 0.4; rdmatop mark late; echo finished'
	[[ $output == *'recorded'*finished ]]
	run -122 bash -c 'ulimit -Sf 3; rdmatop record -i 1ms -o full.rec -- sh -c "sleep 1.8; echo finished"'
	[[ $output == *'File too large'*finished ]]
	run -0 rdmatop report full.rec --json --no-warn
	holds '.[0].samples > 0'
}

@test "SIGKILL loses at most the last second, and SIGINT nothing" {
	start rdmatop record -o killed.rec
	sleep 1.7
	killed=$EPOCHREALTIME
	stop_started
	run -0 --separate-stderr rdmatop report killed.rec --json
	holds ".[0].ts > $killed - 1"
	start rdmatop record -i 1h -o ended.rec
	eventually test -s ended.rec
	put mlx5_0 counters/port_rcv_data=1
	finish
	run -0 rdmatop report ended.rec --json
	holds '.[0] | .samples == 2 and .rx_bytes == 4'
}

@test "report counts bursts and flags the slow rail among several hosts, and no other" {
	synthesize n1 2000 200 200 0 >a
	synthesize n2 2000 200 100 >b
	run -0 rdmatop report b a --json
	holds 'map([.host, .device, .slow, .bursts]) == [["n1", "mlx5_0", false, 100], ["n1", "mlx5_1", false, 100],
		["n1", "mlx5_2", null, 0], ["n2", "mlx5_0", false, 100], ["n2", "mlx5_1", true, 100]]'
	holds '.[0] | .tx_bytes == 12.5e9 and (.tx_gbps_mean | near(50; 0.001)) and .tx_gbps_p50 == 0 and .congestion == 20 and
		(.tx_gbps_p99, .tx_gbps_max | near(200; 0.002)) and (.busy_pct | near(30; 0.01)) and .errors == 0 and .samples == 2001'
	[ "$(cat b a | rdmatop report - --json)" = "$output" ]
	run -3 rdmatop report b -q --fail-if 'slow==true'
	run -0 env LC_ALL=C.UTF-8 script -qec 'rdmatop report a b' /dev/null
	[[ ${lines[1]} == *█* && ${lines[4]} != *SLOW* && ${lines[5]} == *'▄'*'<< SLOW'* ]]
}

@test "a torn tail warns, and damage is exit 2 with its offset and the rest" {
	synthesize n1 2000 200 >whole
	run -0 --separate-stderr rdmatop report <(head -c -20 whole) --json
	holds '.[0].samples == 2000'
	[[ $stderr == *'cut off at byte'* ]]
	printf x | dd of=whole bs=1 seek=3000 conv=notrunc status=none
	run -2 --separate-stderr rdmatop report whole -o out --json
	holds '.[0] | .samples == 1501 and (.tx_gbps_max | near(200; 0.002))' out
	[[ $stderr == *'damaged at byte'* ]]
}

@test "the stored sample of format 1 opens whole" {
	run -0 rdmatop report "$ROOT/tests/formats/recording/1.rec" --json
	holds 'map([.host, .device, .tx_bytes, .errors]) == [["node1", "mlx5_0", 4000000000, 2]]'
	run -0 rdmatop diff "$ROOT/tests/formats/recording/1.rec" --json --where 'counter==tx_packets'
	holds '.[0].delta == 1000007'
	run -0 rdmatop export "$ROOT/tests/formats/recording/1.rec" --perfetto
	holds '.[0].traceEvents | any(.name == "halfway")'
	[ "$(rdmatop export "$ROOT/tests/formats/recording/1.rec" --no-header --fields ts,dt_ns,tx_gbps,tx_pps | cksum)" = '3847038041 734' ]
}

@test "the stored samples with a registration open whole, and it is compared" {
	snapshot=$ROOT/tests/formats/snapshot/1-registration.tsv recording=$ROOT/tests/formats/recording/1.1.rec
	run -0 rdmatop report "$recording" --json
	holds 'map([.host, .device, .samples, .tx_bytes, .errors]) == [["node1", "mlx5_0", 9, 0, 2]]'
	run -0 rdmatop diff "$snapshot" "$recording" --json --where 'counter==symbol_error'
	holds 'map([.delta, .status]) == [[2, "ok"]]'
	run -1 rdmatop diff -q <(sed s/0x00004171/0x00004170/ "$snapshot") "$recording" --fail-if 'link_changes>0'
	run -0 rdmatop diff -q <(head -c -1 "$snapshot") "$snapshot"
	refused 'registration' diff <(head -c -3 "$snapshot") "$snapshot"
}

@test "a Perfetto trace has a named process a host, values at their starts, and closed tracks" {
	synthesize n1 40 200 >a
	synthesize n2 40 100 >b
	run -0 rdmatop export a b --perfetto
	[[ $output != *null* ]]
	holds '.[0].traceEvents | (map(select(.ph == "M") | .args.name) == ["RDMA n1", "RDMA n2"]) and
		(map(select(.ph == "C")) | group_by(.pid) | length == 2 and every(
			(.[0] | .name == "mlx5_0/1" and (.ts - 1799999999999500 | . >= 0 and . < 66) and (.args | has("rx_drops_per_sec") | not)) and
			(map(.args.tx_gbps | select(.)) | length == 41 and last == 0)))'
}

@test "a mark lands within 1 ms of a PyTorch event, and the trace is otherwise the same" {
	rdmatop record -o job.rec -- sh -c 'sleep 0.05; torch_event >trace.json; sleep 0.05'
	gzip -k trace.json
	rdmatop export job.rec --merge trace.json.gz -o merged.json.gz
	gunzip merged.json.gz
	holds '.[0].traceEvents | (map(select(.name == "here"))[0].ts - .[1].ts | fabs) < 1000 and any(.ph == "C")' merged.json
	[ "$(jq -c '.traceEvents |= .[:2]' merged.json)" = "$(jq -c . trace.json)" ]
	refused 'do not overlap' export job.rec --merge <(sed s/1700000000/1700000100/ trace.json) -o never
	refused 'cut off' export job.rec --merge <(head -c -30 trace.json) -o never
	refused 'no traceEvents' export job.rec --merge <(echo '{}') -o never
	[ ! -e never ]
}

@test "marks come through launchers that close descriptors, and do nothing outside a recording" {
	run -0 rdmatop mark alone
	[ -z "$output" ]
	rdmatop record -o job.rec -- bash -c 'for fd in {3..30}; do eval "exec $fd>&-"; done
		date +%s%6N >from; rdmatop mark step "$0"; date +%s%6N >to' $'"1"\n\xff'
	run -0 rdmatop export job.rec --perfetto
	holds '.[0].traceEvents | map(select(.cat == "mark")) | length == 1 and
		(.[0] | .name == "step \"1\"\n\\xff" and .ts > '"$(<from) and .ts < $(<to))"
	refused '1023 bytes' mark "$(printf %2000s x)"
}

@test "the libraries export only rdmatop_ symbols" {
	[ "$(nm -D --defined-only "$BUILD/librdmatop.so" | grep -c ' T rdmatop_')" = 7 ]
	run -1 grep -v ' T rdmatop_' < <(nm -gA --defined-only "$BUILD"/librdmatop.a && nm -D --defined-only "$BUILD/librdmatop.so")
}

@test "what a recording could not read to its end is unknown, and never 0" {
	rdmatop record --no-warn -o job.rec -- sh -c 'sleep 0.05; echo junk | tee "$0/symbol_error" >"$0/port_xmit_data"' "$COUNTERS"
	run -3 --separate-stderr rdmatop report job.rec --json --fail-if 'errors>0'
	holds '.[0] | .errors == null and .tx_bytes == null and .rx_bytes == 0'
	run -3 rdmatop diff job.rec --fail-if 'errors>0'
	mlx5 mlx5_0
	mlx5 mlx5_1
	export -f eventually
	start rdmatop record -o gone.rec -- bash -c 'rm -r "$0"; eventually grep -q "has gone" "$1"' "$CLASS/mlx5_1" "$ERR"
	ends_with 0
	grep -q ' of 2 ports ' "$ERR"
	run -3 rdmatop report gone.rec --fail-if 'errors>0'
	run -1 rdmatop report gone.rec --fail-if 'link_changes>0'
}

@test "part of a class is no rate of it, and no recording counts twice" {
	rdmatop record --no-warn -i 50ms -c 22 -o job.rec
	run -0 --separate-stderr rdmatop export job.rec --counters errors --json
	holds 'every(.errors_per_sec == null) and .[-1].symbol_error_per_sec == 0'
	[[ $stderr == *"'record --counters errors'"* ]]
	rdmatop record --no-warn -c 2 --counters errors -o summed.rec
	run -0 rdmatop export summed.rec --counters errors --perfetto
	holds '.[0].traceEvents | any(.args.errors_per_sec == 0)'
	refused "'bogus' is no class" export summed.rec --counters bogus --perfetto
	refused 'overlap in time' report job.rec job.rec
	refused 'overlap in time' report <(cat job.rec job.rec)
}

@test "-o spares inputs and recordings, and a file's name chooses its format" {
	rdmatop record -c 1 -o job.rec
	rdmatop list --counters -o before.json
	refused 'is an input' diff before.json -o before.json
	# shellcheck disable=SC2094 # that is the mistake
	refused 'is an input' diff - -o before.json <before.json
	echo earlier >log
	rdmatop list -o /dev/fd/7 7>>log
	[[ $(<log) == earlier*mlx5_0* ]]
	refused 'is a recording' list -o job.rec
	rdmatop diff -q job.rec before.json
	holds 'any(.counter == "tx_bytes")' before.json
	rdmatop watch -i 10ms -c 2 -o rows.jsonl.gz
	holds 'length == 2' <(gzip -dc rows.jsonl.gz)
	refused 'compressed already' record -c 1 -o job.rec.gz
}

@test "an argument in the wrong place gets a hint" {
	refused 'A command goes after --' record -o job.rec sleep 1
	refused 'it goes after --' diff sleep 1
	refused 'class==NAME' list --counters errors
	refused 'got the option -c' watch --counters -c 1
	refused 'options go after the command' --json list
}
