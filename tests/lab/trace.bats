#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load lab

tracing() {
	start rdmatop trace --json "$@"
	eventually grep -q ready "$ERR"
}

control_path() {
	tracing --transport "$1"
	serve ib_send_bw -q 3 -n 5 -s 64
	ib_send_bw -d rxe1 -x 1 -F -q 3 -n 5 -s 64 127.0.0.1 >/dev/null 3>&- &
	sender=$!
	wait "$sender" "$SERVER"
	rping -s -a 192.0.2.1 -C 1 3>&- &
	eventually eval 'rdma resource show cm_id | grep -q LISTEN'
	rping -c -I 192.0.2.2 -a 192.0.2.1 -C 1
	wait $!
	run ! "${NOBODY[@]}" prlimit --memlock=65536 verbs_user storm 1
	ip address add 192.0.2.77/32 dev lab1
	eventually grep -q GID_CHANGE "$OUT"
	ip address delete 192.0.2.77/32 dev lab1
	ip link set cable0 down
	ip link set cable0 up
	eventually grep -q PORT_ACTIVE "$OUT"
	finish
	holds 'map(.ts) == (map(.ts) | sort) and every(.event != "lost") and
		(map(select(.pid == '"$sender"' and .qpn)) | group_by(.qpn) | length == 3 and every(
			.[0].comm == "ib_send_bw" and .[0].device == "rxe1" and map(.event)[-1] == "qp_destroy" and
			(map(.detail)[:4] | join(",") | test("^RC,RESET->INIT,INIT->RTR peer 192.0.2.1 qpn [0-9]+,RTR->RTS$")))) and
		any(.event == "mr_reg" and .bytes > 0 and .latency_ns > 0 and .error == null) and any(.event == "mr_dereg" and .bytes > 0) and
		([("ADDR_RESOLVED", "CONNECT_REQUEST", "ESTABLISHED", "DISCONNECTED") as $name |
			any(.event == "cm" and .comm == "rping" and (.detail | startswith($name) and contains("192.0.2.1:7174")))] | every(.)) and
		any(.event == "mr_reg" and .error == "ENOMEM" and .bytes == 65536) and
		any(.event == "async" and .device == "rxe0" and .port == 1 and .detail == "PORT_ERR (port error)")' "$OUT"
	holds 'map(select(.event == "async") | [.device, .port, .detail]) |
		.[0] == ["rxe1", 1, "GID_CHANGE (GID table change)"] and (map(select(.[2] | startswith("PORT_ERR"))) | length == 1)' "$OUT"
}

# bats test_tags=both-kernels
@test "queue pairs, connections, a refused registration, a new GID and a pulled cable, by ringbuf" { control_path ringbuf; }
# bats test_tags=both-kernels
@test "queue pairs, connections, a refused registration, a new GID and a pulled cable, by perf" { control_path perf; }

@test "--failed shows only the refused registration, and with its errno" {
	for transport in ringbuf perf; do
		run -1 rdmatop trace --failed --transport $transport --json -o "$OUT" -- "${NOBODY[@]}" prlimit --memlock=65536 verbs_user storm 1
		holds 'map([.event, .device, .error, .errno]) == [["mr_reg", "rxe0", "ENOMEM", 12]]' "$OUT"
		[[ $output != *'not tracing'* ]]
	done
}

@test "events of queue pairs and completion queues have their names and their owner" {
	qpn=$(rdmatop trace --json -o "$OUT" --where 'event==async' -- timeout 20 verbs_user events)
	holds "map([.comm, .qpn, (.detail | split(\" \")[0])]) ==
		[[\"verbs_user\", $qpn, \"SQ_DRAINED\"], [\"verbs_user\", null, \"CQ_ERR\"]]" "$OUT"
}

@test "a storm of 10,000 queue pairs loses nothing, and with a tiny ring the loss is exact" {
	tally() { awk '$1 == "lost" { lost += $2; next } { seen++ } END { print seen + lost, (lost > 0) }' "$OUT"; }
	for transport in ringbuf perf; do
		rdmatop trace --transport $transport --no-header --fields event,count -o "$OUT" -- verbs_user storm 10000
		[ "$(tally)" = '20002 0' ]
		# The tracer is stopped for the end of the storm, which so is lost.
		rdmatop trace --transport $transport --ring-size 4K --no-header --fields event,count -o "$OUT" -- \
			sh -c 'pkill -STOP -P $PPID rdmatop-worker; verbs_user storm 500; pkill -CONT -P $PPID rdmatop-worker'
		[ "$(tally)" = '1002 1' ]
	done
}

@test "filters by job, pid and port act, also from inside a pid namespace" {
	while :; do verbs_user storm 1; done >/dev/null 3>&- &
	noise=$!
	unshare -pf --mount-proc rdmatop trace --json -o "$OUT" -- sh -c 'verbs_user storm 2 & wait'
	holds 'map(select(.event == "qp_create") | .pid < 10) == [true, true]' "$OUT"
	kill "$noise"
	# The server is on rxe0, and the client on rxe1.
	tracing rxe1
	perftest ib_send_bw -q 3 -n 5 -s 64
	finish
	holds 'every(.device == "rxe1") and (map(select(.event == "qp_create")) | length == 3)' "$OUT"
	mkfifo "$BATS_TEST_TMPDIR/go"
	sh -c 'read -r _ <"$0"; exec verbs_user storm 2' "$BATS_TEST_TMPDIR/go" >/dev/null 3>&- &
	chosen=$!
	tracing --pid "$chosen"
	verbs_user storm 1
	echo >"$BATS_TEST_TMPDIR/go"
	wait "$chosen"
	finish
	holds "every(.pid == $chosen) and (map(select(.event == \"qp_create\")) | length == 2)" "$OUT"
}

@test "a missing probe is named while the others run, and no privilege says what is needed" {
	run -2 "${NOBODY[@]}" rdmatop trace
	[[ $output == *root*CAP_BPF*CAP_PERFMON* ]]
	refused "no error 'ENOMEN'" trace --fail-if 'error==enomen'
	rmmod rdma_ucm rdma_cm
	run rdmatop trace --json --fail-if 'errno>0' -- verbs_user storm 1
	absent=$status said=$output
	run -123 rdmatop trace -q -p 'rxe*' --fail-if 'errno>0' -- sh -c 'modprobe rdma_ucm && rdma link add rxe9 type rxe netdev cable0'
	rdma link delete rxe9
	[[ $output == *'the first events: rxe9: the device came after'* ]]
	[[ $output == *'rdma_cm: the module was loaded after the trace began'* ]]
	[ "$absent" = 0 ]
	[[ $said == *'not tracing cm'*qp_create* ]]
}

@test "ps agrees with rdma resource, for threads, pid namespaces and the kernel" {
	hold() { "$@" >"$OUT" 3>&- & eventually grep -q ready "$OUT" && : >"$OUT"; }
	mkdir -p /sys/fs/cgroup/job_42
	hold verbs_user hold 2
	first=$!
	echo "$first" >/sys/fs/cgroup/job_42/cgroup.procs
	hold unshare -pf --kill-child "${NOBODY[@]}" verbs_user hold 1
	second=$!
	run -0 "${NOBODY[@]}" rdmatop ps rxe0 --json
	all=$output qps=$(rdmatop ps --qps --json) theirs=$(rdma -j resource show qp) sums=$(rdma -j resource show rxe0)
	inside=$(unshare -pf --mount-proc rdmatop ps rxe0 --json) child=$(pgrep -P "$second")
	kill -KILL "$first" "$child"
	holds "map([.pid, .comm, .user, .job, .qps, .mrs, .mr_bytes]) == [[null, \"[ib_core]\", null, null, 1, 0, 0],
		[$first, \"verbs_user\", \"root\", \"42\", 4, 1, 65536], [$child, \"verbs_user\", \"nobody\", null, 2, 1, 65536]] and
		[(map(.qps) | add), (map(.cqs) | add)] == ($sums | [.[0].qp, .[0].cq])" <(echo "$all")
	holds "(map([.device, .qpn, .type, .state]) | sort) == ($theirs | map([.ifname, .lqpn, .type, .state]) | sort)" <(echo "$qps")
	holds 'map([.pid, .owner, .qps]) | sort == [[null, "hidden", 2], [null, "hidden", 4], [null, "kernel", 1]]' <(echo "$inside")
}

@test "a hostile process name stays one harmless field in trace and ps" {
	tracing
	verbs_user named >/dev/null 3>&- &
	eventually grep -q qp_create "$OUT"
	json=$(rdmatop ps --pid $! --json) tsv=$(rdmatop ps --pid $! --no-header --fields comm,port)
	table=$(script -qec "rdmatop ps --pid $!" /dev/null)
	kill $!
	finish
	holds 'every(.comm == "a\"\t\u001b[2J\\xff")' <(cat "$OUT" - <<<"$json")
	[[ $tsv == 'a"\t\x1b[2J\xff'$'\t'1 && $table == *'a"\t\x1b[2J\xff '* ]]
}

@test "record --events and --verbs put calls and a process's track beside the counters" {
	cd "$BATS_TEST_TMPDIR"
	rdmatop record rxe0 --events --verbs -o r -- verbs_user threads
	run -0 rdmatop export r --perfetto
	holds '.[0].traceEvents | any(.ph == "X" and .name == "qp_modify" and .dur > 0) and any(.name == "rxe0/1") and
		any(.ph == "M" and (.args.name | test("lab: verbs_user [0-9]+"))) and
		(map(select(.name == "verbs")) | [range(length - 1) as $i | .[$i].args.tx_gbps * (.[$i + 1].ts - .[$i].ts) * 125] |
			add | near(400000; 0.05))'
}
