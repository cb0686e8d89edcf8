#!/usr/bin/env bash
# What the shim adds to a call, over a provider that does nothing.
source tests/bench/bench.bash
export FAKE=$PWD/build/tests/fake/provider.so
# shellcheck disable=SC2016 # for the inner shell
job=(sh -c 'LD_PRELOAD="${LD_PRELOAD-} $FAKE" posts "$0"' "${CALLS:-20000000}")

read -ra plain < <("${job[@]}")
read -ra shimmed < <(rdmatop run -q -- "${job[@]}")
names=(ibv_post_send 'a post by ibv_wr_*' 'an empty poll')
for i in 0 1 2; do
	echo "${names[i]}: ${plain[i]} ns, and the shim adds $(calc "${shimmed[i]} - ${plain[i]}") ns"
done
