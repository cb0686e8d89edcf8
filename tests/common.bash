# What the suites on this machine and in the lab share.
# shellcheck disable=SC2154,SC2016 # bats sets output and stderr; jq has variables too
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
# BUILD is the Makefile's B. The program under test may come from another folder, such as ASan's.
BUILD=${RDMATOP_BUILD:-$ROOT/build}
PATH=${RDMATOP_PROGRAM_DIR:-$BUILD}:$BUILD/tests/programs:$PATH
OUT=$BATS_TEST_TMPDIR/out
ERR=$BATS_TEST_TMPDIR/err
unset RDMATOP_EXCLUDE RDMATOP_HOST RDMATOP_SYSFS

# holds FILTER [FILE]: the jq filter is true of the array of all rows, in FILE or else in $output.
holds() {
	local rows=${2-$BATS_TEST_TMPDIR/rows}
	(($# > 1)) || echo "$output" >"$rows"
	local helpers='def near($x; $e): . != null and (. - $x | fabs) <= $e * $x;
		def known(f): map(f | select(. != null));
		def median: sort | .[length / 2 | floor];
		def total(f): map(select(f != null) | f * .dt_ns / 1e9) | add;
		def of($d): map(select(.device == $d));
		def every(f): length > 0 and all(f);'
	if jq -se "$helpers$1" "$rows" >/dev/null; then return; fi
	echo "not true: $1"
	head -n 12 "$rows"
	cat "$ERR" 2>/dev/null
	return 1
}

# eventually COMMAND...: it succeeds within 20 seconds.
eventually() {
	local end=$((SECONDS + 20))
	until "$@"; do
		((SECONDS < end)) || { echo "never true: $*"; cat "$ERR" 2>/dev/null; return 1; }
		sleep 0.03
	done
}

# start COMMAND...: in the background, with its output in $OUT and $ERR.
start() {
	: >"$OUT"
	"$@" >"$OUT" 2>"$ERR" 3>&- &
	PID=$!
}

# worker_of PID: the child of an rdmatop that does its work.
worker_of() { pgrep -P "$1" -x rdmatop-worker; }

has_bpf() { grep -q 'RT_HAVE_BPF 1' "$BUILD/config.h"; }

has_lines() { (($(wc -l <"$OUT") >= $1)); }
more_lines() { eventually has_lines $(($(wc -l <"$OUT") + $1)); }

# finish [STATUS]: interrupts what was started, and checks how it ends.
finish() {
	kill -INT "$PID" 2>/dev/null || true
	ends_with "${1-0}"
}

ends_with() {
	local status=0
	wait "$PID" || status=$?
	PID=
	((status == $1)) || { echo "exit status $status" && cat "$ERR" && return 1; }
}

stop_started() {
	if [[ -n ${PID-} ]]; then { kill -KILL "$PID" && wait "$PID"; } 2>/dev/null || true; fi
}

# refused TEXT ARGUMENT...: rdmatop exits 2, prints nothing, and says TEXT.
refused() {
	run -2 --separate-stderr rdmatop "${@:2}"
	[[ -z $output && $stderr == *"$1"* ]] || { echo "$output $stderr" && return 1; }
}

# under_valgrind STATUS ARGUMENT...: rdmatop ends so, and Valgrind finds no fault in any of its processes.
under_valgrind() {
	run "-$1" --separate-stderr valgrind -q --leak-check=full --log-file="$BATS_TEST_TMPDIR/valgrind.%p" rdmatop "${@:2}"
	if grep -h '^==' "$BATS_TEST_TMPDIR"/valgrind.*; then return 1; fi
}

manual() { for page; do sed 's/\\f[BR]//g; s/\\-/-/g; s/\\(aq/'\''/g' "$ROOT/man/$page.1"; done; }

# documented COMMAND ARGUMENT...: each field that it prints is in its page, or is a common one.
documented() {
	local text field fields
	text=$(manual "rdmatop-$1" | sed -n '/^.SH FIELDS/,/^.SH EXIT/p')
	rdmatop "$1" --tsv --no-warn -o "$OUT" --allow-unknown "${@:2}"
	read -ra fields <"$OUT"
	rm "$OUT"
	[ "${fields[*]:0:4}" = 'ts host device port' ]
	for field in "${fields[@]:4}"; do
		[[ $text =~ [^a-z_]${field}[^a-z_] ]] || { echo "$1 does not document $field" && return 1; }
	done
}

# examples_run PAGE...: every line under EXAMPLES succeeds.
examples_run() {
	local examples
	examples=$(for page; do manual "$page" | sed -n '/^.SH EXAMPLES/,$ { /^rdmatop /p }'; done)
	(($(wc -l <<<"$examples") >= $#))
	bash -exo pipefail -c "$examples" >/dev/null
}
