#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load lab

# As installed, away from the checkout, and without privilege.
counted() { "${NOBODY[@]}" /tmp/installed/bin/rdmatop run --json -o /dev/shm/rows -- "$@" >"$OUT" 2>"$ERR"; }
totals() { holds "[(map(.messages) | add), (map(.tx_bytes) | add), (map(.read_bytes) | add)] == $1" /dev/shm/rows; }
quiet() { ! grep 'around the shim' "$ERR"; }

perftest_counted() {
	serve "${@:2}"
	counted "$2" -d rxe1 -x 1 -F -u 20 "${@:3}" 127.0.0.1
	wait "$SERVER"
	totals "$1"
}

@test "perftest's writes and reads are exact, with their peer and sizes" {
	perftest_counted '[100, 6553600, 0]' ib_write_bw -n 100 -s 65536
	holds '.[0] | .comm == "ib_write_bw" and .device == "rxe1" and .peer == "192.0.2.1" and .peer_qpn > 0 and .writes == 100 and
		[.size_p50_bytes, .size_p99_bytes, .size_max_bytes] == [65536, 65536, 65536] and .completion_errors == 0' /dev/shm/rows
	perftest_counted '[50, 0, 50000]' ib_read_bw -n 50 -s 1000
}

@test "perftest's sends are exact with several queue pairs, lists, inline data and UD" {
	perftest_counted '[120, 12000, 0]' ib_send_bw -n 40 -s 100 -q 3 -l 4
	holds 'map(.sends) == [40, 40, 40]' /dev/shm/rows
	perftest_counted '[40, 1280, 0]' ib_send_bw -n 40 -s 32 -I 64
	perftest_counted '[40, 20000, 0]' ib_send_bw -n 40 -s 500 -c UD
}

@test "ibv_rc_pingpong -N and rping are exact" {
	counted bash -c 'ibv_rc_pingpong -d rxe0 -g 1 -N -n 20 -s 999 & until ss -Hltn "sport = :18515" | grep -q .; do sleep 0.1; done
		ibv_rc_pingpong -d rxe1 -g 1 -N -n 20 -s 999 127.0.0.1; wait'
	totals '[40, 39960, 0]'
	counted bash -c 'rping -s -a 192.0.2.1 -C 5 -S 100 & until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
		rping -c -I 192.0.2.2 -a 192.0.2.1 -C 5 -S 100; wait'
	totals '[30, 820, 500]'
}

@test "clients that dlopen the library are seen, whichever way they look it up" {
	counted sh -c 'verbs_loaded dlsym && verbs_loaded dlvsym && verbs_loaded deepbind'
	totals '[300, 300000, 0]'
}

@test "a client that brings its own libibverbs under another name is seen, beside the usual one too" {
	mkdir -p /tmp/wheel
	for library in /usr/lib/*/libibverbs.so.1 /usr/lib/*/libibverbs/librxe-rdmav*.so; do
		sed 's/libibverbs\.so\.1/libibv-own.so.1/g' "$library" >"/tmp/wheel/$(basename "${library/libibverbs.so/libibv-own.so}")"
	done
	mount --bind /tmp/wheel /usr/lib/*/libibverbs
	run counted env LD_LIBRARY_PATH=/tmp/wheel sh -c 'verbs_loaded dlsym libibv-own.so.1 && verbs_loaded beside libibv-own.so.1'
	umount /usr/lib/*/libibverbs
	[ "$status" = 0 ]
	totals '[200, 200000, 0]'
}

@test "threads on one queue pair, and a killed job that forks and execs, keep their totals" {
	counted verbs_user threads
	totals '[400, 400000, 0]'
	quiet
	run -137 counted verbs_user family
	totals '[300, 300000, 0]'
	holds 'map(.pid) | unique | length == 2' /dev/shm/rows
}

@test "refused and aborted posts do not count, and completion errors do, by status" {
	counted verbs_user faults
	holds '.[0] | [.messages, .tx_bytes, .error_statuses] == [3, 30, "WR_FLUSH_ERR:1,REM_ACCESS_ERR:1"]' /dev/shm/rows
	counted verbs_user extended
	holds '.[0] | [.writes, .reads, .tx_bytes, .read_bytes, .error_statuses] == [2, 2, 200, 4000, "REM_ACCESS_ERR:1"]' /dev/shm/rows
}

# The port sent at least the job's payload in packets, and no more than the job explains.
stack_agrees() {
	local before=$(($(statistic rxe0 sent_pkts) + $(statistic rxe1 sent_pkts)))
	counted bash -c "$2 & until ss -Hltn 'sport = :$1' | grep -q .; do sleep 0.2; done; $3 && wait"
	local packets=$(($(statistic rxe0 sent_pkts) + $(statistic rxe1 sent_pkts) - before))
	holds "(map(.tx_bytes + .read_bytes) | add) as \$bytes | (map(.messages) | add) as \$messages | \$bytes >= $4 and
		$packets >= \$bytes / 4096 and $packets >= \$messages and $packets <= 2 * (\$bytes / 4096 + \$messages) + 50" /dev/shm/rows
	quiet
}

@test "UCX's totals are consistent with the ports' packets" {
	stack_agrees 13337 'ucx_perftest' 'ucx_perftest 127.0.0.1 -d rxe0:1 -x rc_verbs -t put_bw -D zcopy -s 16384 -n 200 -w 1' 3276800
}

@test "libfabric's totals are consistent with the ports' packets" {
	stack_agrees 47592 'fi_pingpong -p verbs -e msg -d rxe0 -S 16384 -I 100' \
		'fi_pingpong -p verbs -e msg -d rxe0 -S 16384 -I 100 127.0.0.1' 3276800
}

@test "traffic that goes around the shim is warned of, and -i gives rates as it goes" {
	serve ib_write_bw -n 200
	run -123 counted env -u LD_PRELOAD ib_write_bw -d rxe1 -x 1 -F -n 200 127.0.0.1
	grep -q 'rxe1/1 sent .* around the shim' "$ERR"
	rdmatop run -i 20ms --json -o "$OUT" -- sh -c 'verbs_user threads && sleep 0.1 && verbs_user threads'
	holds 'map(select(.total | not)) | (map(.ts) | unique | length) > 1 and
		(total(.tx_gbps) * 125e6 | near(800000; 1e-6))' "$OUT"
}

@test "the job runs on if rdmatop is killed, or there is no room to count" {
	start rdmatop run -- sh -c 'kill -KILL $PPID; sleep 0.2; verbs_user threads && echo finished'
	eventually grep -q finished "$OUT"
	run -123 rdmatop run -q -- sh -c 'fill_board && verbs_user threads && echo finished'
	[[ $output == finished*'not whole'* ]]
	run -123 rdmatop run -q --fail-if 'completion_errors>0' -- sh -c 'verbs_user threads && fill_board && verbs_user threads'
}
