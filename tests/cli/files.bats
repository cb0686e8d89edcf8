#!/usr/bin/env bats
# Reading gzip, replacing and locking files, and what other programs make of our output.
# shellcheck disable=SC2154,SC2016
load tree

setup() {
	mlx5 mlx5_0
	cd "$BATS_TEST_TMPDIR" || return
	umask 022
}

snapshot() { rdmatop list --counters "$@"; }
update() { rdmatop diff -q --update "$@"; }
needs_root() { ((EUID == 0)) || skip 'needs root'; }

# As root, but with no right to give files away.
without_chown() { setpriv --clear-groups --bounding-set -chown --inh-caps -chown "$@"; }

# joined 'FILTER...' FILE...: each file through its filter, one after another.
joined() {
	local filter
	for filter in $1; do
		shift
		"$filter" <"$1"
	done
}

ORDERS=('gzip cat cat' 'cat gzip cat' 'cat cat gzip' 'gzip gzip cat' 'gzip cat gzip' 'cat gzip gzip' 'gzip gzip gzip')

@test "every host's errors are found, in any order of plain and gzip snapshots" {
	for format in json tsv; do
		for host in 1 2 3; do
			put mlx5_0 counters/symbol_error=0
			RDMATOP_HOST=n$host snapshot -o "before$host.$format"
			put mlx5_0 counters/symbol_error=$host
			RDMATOP_HOST=n$host snapshot -o "after$host.$format"
		done
		for order in "${ORDERS[@]}"; do
			joined "$order" before?."$format" >before
			run -1 --separate-stderr rdmatop diff before <(joined "$order" after?."$format") --json --fail-if 'errors>0'
			holds 'map([.host, .delta]) == [["n1", 1], ["n2", 2], ["n3", 3]]'
		done
	done
}

@test "recordings read the same in any order of plain and gzip" {
	for host in 1 2 3; do synthesize n$host 2000 ${host}00 >$host.rec; done
	rdmatop export ./?.rec >plain
	for order in "${ORDERS[@]}"; do
		joined "$order" ./?.rec >all
		rdmatop export all >rows
		cmp rows plain
	done
}

@test "gzip that is cut, damaged or followed by junk is refused, with the cause" {
	snapshot -o a.json.gz
	synthesize n1 2000 100 | gzip >a.rec.gz
	for length in 1 20 -1; do
		refused 'gzip data is cut off' diff <(head -c $length a.json.gz)
		refused 'gzip data is cut off' report <(head -c $length a.rec.gz)
	done
	refused 'gzip data is cut off' diff <(snapshot && head -c 40 a.json.gz)
	refused 'gzip data is damaged' diff <(head -c -8 a.json.gz && echo 1234567)
	refused "'junk' is neither JSON nor tab-separated under a header (in what follows the gzip data)" diff <(cat a.json.gz - <<<junk)
	refused 'follows the gzip data' diff <(cat a.json.gz && head -c 512 /dev/zero)
}

@test "export prints the rows of a recording that is still coming, plain or gzip" {
	synthesize n1 5 100 >a.rec
	rdmatop export a.rec >all
	mkfifo pipe
	for filter in cat gzip; do
		start rdmatop export pipe
		exec 4>pipe
		"$filter" <a.rec >&4
		eventually cmp -s "$OUT" all
		exec 4>&-
		ends_with 0
	done
}

@test "a replaced file keeps its mode, whatever the umask, and a new one follows the umask" {
	update state.json
	[ "$(stat -c %a state.json)" = 644 ]
	chmod 600 state.json
	update state.json
	[ "$(stat -c %a state.json)" = 600 ]
	touch rdma.prom
	(umask 077 && snapshot --prometheus -o rdma.prom)
	[ "$(stat -c %a rdma.prom)" = 644 ]
}

@test "a replaced file keeps its owner" {
	needs_root
	install -o 12 -g 34 -m 2640 /dev/null rows
	run -0 snapshot -o rows
	[ -z "$output" ]
	[ "$(stat -c '%u:%g %a' rows)" = '12:34 2640' ]
}

@test "an owner that cannot be kept is warned of, and our group does not get the old one's rights" {
	needs_root
	install -o 12 -g 34 -m 664 /dev/null rows
	run -0 without_chown rdmatop list -o rows
	[[ $output == *'cannot keep owner 12:34 and mode 664 of rows; it now has 0:0 and 644' ]]
	[ "$(stat -c '%u:%g %a' rows)" = '0:0 644' ]
	grep -q mlx5_0 rows
}

@test "a replaced file keeps its ACL" {
	# user::rw- user:12:r-- group::--- mask::r-- other::---
	acl=0200000001000600ffffffff020004000c00000004000000ffffffff10000400ffffffff20000000ffffffff
	touch rows
	python3 -c "import os; os.setxattr('rows', 'system.posix_acl_access', bytes.fromhex('$acl'))" || skip 'no ACLs here'
	snapshot -o rows
	run -0 python3 -c "import os; print(os.getxattr('rows', 'system.posix_acl_access').hex())"
	[ "$output" = "$acl" ]
}

@test "symbolic links are followed, to a file that does not exist yet too" {
	mkdir links real
	ln -s ../real/state.json links/second
	ln -s links/second first.json
	update first.json
	put mlx5_0 counters/symbol_error=3
	run -1 update first.json --fail-if 'errors>0'
	[ -L first.json ]
	[ -L links/second ]
	holds 'map(select(.counter == "symbol_error").value) == [3]' real/state.json
	ln -s loop loop
	refused 'levels of symbolic links' list -o loop
	ln -s nowhere/file astray
	refused 'No such file' list -o astray
	[ -L astray ]
}

@test "other hard links keep the old contents, with a warning" {
	echo old >rows
	ln rows backup
	run -0 snapshot -o rows
	[[ $output == *'rows had other hard links'* ]]
	[ "$(<backup)" = old ]
}

@test "updates beside each other count each error once, from the first, and leave no other file" {
	mkdir state
	for errors in $(seq 0 20); do
		put mlx5_0 counters/symbol_error="$errors"
		pids=()
		for _ in 1 2 3; do
			rdmatop diff --update state/a.json --json --where 'counter==symbol_error' >>log &
			pids+=($!)
		done
		for pid in "${pids[@]}"; do wait "$pid"; done
	done
	holds 'map(.delta) | add == 20' log
	[ "$(ls -A state)" = a.json ]
}

@test "an update says that it waits, gives up without a change, and goes on once the holder is killed" {
	update a.json
	cp a.json old
	put mlx5_0 counters/symbol_error=3
	start flock --no-fork a.json sh -c 'echo locked; exec sleep 60'
	eventually has_lines 1
	refused 'a.json is still locked after 2 s' diff --update a.json --timeout 300ms
	[[ $stderr == *'waiting for another process'* ]]
	cmp a.json old
	update b.json
	stop_started
	run -1 update a.json --fail-if 'errors>0'
}

@test "the first update of a file waits for another first one" {
	mkdir state
	start flock --no-fork state sh -c 'echo locked; exec sleep 60'
	eventually has_lines 1
	refused 'still locked' diff --update state/a.json --timeout 300ms
	[ -z "$(ls -A state)" ]
}

@test "a name that a spreadsheet would run is escaped in TSV alone, and reads back the same" {
	for name in '=1+1' '+1' '-1' '@A1' '"=1"' ' =1'; do
		export RDMATOP_HOST=$name
		run -0 rdmatop list --no-header --fields host
		[ "$output" = "$(printf '\\x%02x%s' "'$name" "${name:1}")" ]
		snapshot -o a.tsv
		run -0 rdmatop diff a.tsv --all --json
		jq -se --arg name "$name" 'map(.host) | unique == [$name]' <<<"$output"
	done
	put mlx5_0 hw_counters/@A1=0
	run -0 rdmatop watch -i 10ms -c 1 --counters @A1
	[[ ${lines[0]} == *$'\t\\x40A1_per_sec' ]]
	run -0 snapshot --prometheus
	[[ $output == *'counter="@A1"'* ]]
	RDMATOP_HOST='=1+1' run -0 script -qec 'rdmatop list --no-header --fields host' /dev/null
	[ "$output" = $'=1+1\r' ]
}

# trace BASE_NS EVENTS: a PyTorch trace. A synthesized recording begins 1,800,000,000 s after 1970.
trace() { echo "{\"baseTimeNanoseconds\":$1,\"traceEvents\":[$2]}"; }

@test "an event whose time was lost does not make a later trace overlap the recording" {
	synthesize n1 40 100 >a.rec
	for stray in '{"ts":0}' '{"ts":0,"dur":2e12}' '{"ts":-1799000000e6}'; do
		refused 'ends 86399.9' export a.rec --merge <(trace 1799000000000000000 "$stray,{\"ts\":1086400e6}")
		rdmatop export a.rec --merge <(trace 1799000000000000000 "$stray,{\"ts\":1000000e6}") -o merged.json
		holds ".[0].traceEvents[0] == $stray" merged.json
	done
}

@test "a trace may really begin at 0" {
	synthesize n1 40 100 >a.rec
	rdmatop export a.rec --merge <(trace 1800000000000000000 '{"ts":0,"dur":9e6},{"ts":5e6}') -o merged.json
	rdmatop export a.rec --merge <(trace 1800000000000000000 '{"ts":0,"dur":9e6}') -o merged.json
}

# rise_is CLASS N: the class has risen by exactly N since a.json.
rise_is() { run -1 rdmatop diff -q a.json --fail-if "$1==$2"; }

@test "vport_ counters count once, in sums and for Prometheus" {
	put mlx5_0 hw_counters/vport_req_cqe_{,flush_}error=0
	snapshot -o a.json
	put mlx5_0 hw_counters/vport_req_cqe_{,flush_}error=5
	rise_is app_errors 5
	run -0 snapshot --prometheus
	[[ $output == *'counter="vport_req_cqe_flush_error",class="app_errors",part_of="vport_req_cqe_error"} 5'* ]]
}

@test "device_ counters count once, beside their parts and beside the port's" {
	put mlx5_0 {,../../}hw_counters/{req_cqe_{,flush_}error,rq_num_oos}=0
	snapshot -o a.json
	put mlx5_0 ../../hw_counters/req_cqe_{,flush_}error=5 {,../../}hw_counters/rq_num_oos=7
	rise_is app_errors 5
	rise_is retransmits 7
	run -0 snapshot --prometheus
	[[ $output == *'counter="device_req_cqe_flush_error",class="app_errors",part_of="device_req_cqe_error"} 5'* ]]
	[[ $output == *'counter="rq_num_oos",class="retransmits",part_of="device_rq_num_oos"} 7'* ]]
}
