# What the benchmark scripts share.
set -euo pipefail
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cp build/rdmatop build/librdmatop-shim.so "$WORK/" # in the lab, the checkout is slow to reach
PATH=$WORK:$PATH

calc() { awk "BEGIN { printf \"%.${2-1}f\", $1 }"; }
median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }
commands() { cat /sys/module/"$MODULE"/parameters/commands; }

# use MODULE [PARAMETER=VALUE...]: replaces the lab's cards.
use() {
	if [[ -n ${MODULE-} ]]; then rmmod "$MODULE"; fi
	MODULE=$1
	modprobe "$@"
}
cards() { use mlx5fw "$@"; }
sim() { use simhca "$@"; }

# timed COMMAND...: its time in ms.
timed() {
	local start=${EPOCHREALTIME/./}
	"$@" >/dev/null
	echo "$((${EPOCHREALTIME/./} - start))e-3"
}

# ms RUNS COMMAND...: its median time.
ms() {
	local run times
	times=$(for ((run = 0; run < $1; run++)); do timed "${@:2}"; done)
	calc "$(median <<<"$times")"
}

# measured COMMAND...: runs it, and sets SECONDS_TAKEN, CPU_PCT and PEAK_MB.
measured() {
	local kb
	/usr/bin/time -o "$WORK/time" -f '%e %P %M' "$@"
	read -r SECONDS_TAKEN CPU_PCT kb <"$WORK/time"
	PEAK_MB=$(calc "$kb / 1000")
	export SECONDS_TAKEN CPU_PCT PEAK_MB
}
