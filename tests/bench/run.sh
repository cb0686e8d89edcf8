#!/usr/bin/env bash
# Runs the benchmarks: all, or those named, as by `make bench ONLY='spsc watch'`.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PWD/build:$PWD/build/tests/bench:$PWD/build/tests/programs:$PATH
PATH=$PATH:/usr/sbin:${XDG_CACHE_HOME:-$HOME/.cache}/rdmatop-lab/peers/usr/bin

parts=("$@")
((${#parts[@]})) || parts=(spsc watch snapshot fleet record replay mpsc kernel_rings shim verbs commands)
for part in "${parts[@]}"; do
	echo "== $part"
	if [[ -e tests/bench/$part.lab.sh ]]; then
		echo '(in the lab, under emulation, without a real card)'
		scripts/lab -t 900 bash "tests/bench/$part.lab.sh"
	elif [[ -e tests/bench/$part.sh ]]; then
		bash "tests/bench/$part.sh"
	else
		"build/tests/bench/$part"
	fi
done
