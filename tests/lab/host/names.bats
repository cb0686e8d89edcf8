#!/usr/bin/env bats
# The catalogue's names, held against the text in the real drivers of the lab's kernel.
bats_require_minimum_version 1.5.0

BUILD=${RDMATOP_BUILD:-$BATS_TEST_DIRNAME/../../../build}
THEIRS=$BATS_TEST_TMPDIR/theirs
OURS=$BATS_TEST_TMPDIR/ours

# missing DRIVER ethtool|rdma MODULE: prints the names that the module does not have.
missing() {
	local module
	module=$(find "${XDG_CACHE_HOME:-$HOME/.cache}/rdmatop-lab/6.12/lib" -name "$3.ko.xz")
	# mlx5 makes the names of its priorities' counters from patterns.
	xz -dc "$module" | strings | sed -E '/^[rt]x_%s_pause/ { h; s/%s/global/p; g; s/%s/prio0/; }; s/%d/0/' >"$THEIRS"
	"$BUILD/tests/programs/catalogue_names" | sed -n "s/^$1 $2 //p" >"$OURS"
	[[ -s $OURS ]] || echo 'every name'
	while read -r name; do grep -qxE "${name/\*/.+}" "$THEIRS" || echo "$name"; done <"$OURS"
}

@test "mlx5's names are in mlx5_ib and mlx5_core" {
	run -0 missing mlx5 rdma mlx5_ib
	# These optional counters are newer than the lab's kernel.
	[ "${lines[*]}" = 'rdma_tx_* rdma_rx_*' ]
	run -0 missing mlx5 ethtool mlx5_core
	[ "${lines[*]}" = '' ]
}

@test "Broadcom's names are in bnxt_re and bnxt_en" {
	run -0 missing bnxt_re rdma bnxt_re
	# These are an older kernel's name for rx_roce_errors, and a newer one's for tx_cnp_pkts.
	[ "${lines[*]}" = 'rx_roce_drops np_cnp_pkts' ]
	run -0 missing bnxt_re ethtool bnxt_en
	[ "${lines[*]}" = '' ]
}
