#!/usr/bin/env bats
# The emulated firmware itself, without rdmatop.
# shellcheck disable=SC2154,SC2016
load lab

setup() { dmesg --clear; }

# ports N TEXT: that many of the cards' ports have TEXT in their state.
ports() { [[ $(cat "$CLASS"/mlx5_*/ports/*/state 2>/dev/null | grep -c "$2") == "$1" ]]; }
at_400() { ports "$1" ACTIVE && ! grep -v '^400 Gb' "$CLASS"/mlx5_*/ports/1/rate; }

unloads_quietly() {
	rmmod mlx5fw
	! dmesg | grep -E 'WARNING:|BUG:|Oops|mlx5.*failed, status'
}

# What the driver shows of card 0, which is Ethernet, as NAME VALUE.
shown() {
	grep . "$CLASS"/mlx5_0/ports/1/*counters/* | sed 's|.*/||; s/:/ /'
	{ ethtool -S eth0 && devlink health diagnose pci/00f5:00:00.0 reporter vnic 2>/dev/null; } |
		grep -Eo '\w+: [0-9]+' | tr -d :
	ethtool -I --show-fec eth0 | sed -n 's/ *\(.*_blocks\):/fec_\1/p'
}

@test "mlx5fw: each style is active at 400 Gb/s, opens in libmlx5, and follows its cable" {
	cards devices=5 styles=ib,mad,vf,roce,rocevf
	at_400 5
	[ "$(ibv_devinfo | awk '/^hca_id/ { ours = /mlx5/ } ours && /PORT_ACTIVE/' | wc -l)" = 5 ]
	set_card unplugged 31
	eventually ports 5 DOWN
	set_card unplugged 0
	eventually at_400 5
	unloads_quietly
}

@test "mlx5fw: each counter comes out of the driver under its name, and commands are counted as the driver does" {
	cards devices=1 styles=roce pfc=255 tx_gbps=0 rx_gbps=0
	fill_counters 0 | sort >"$OUT"
	has_lines 190
	missing=$(shown | sort | comm -13 - "$OUT")
	# Linux 6.1 has no vnic reporter.
	[[ $(uname -r) != 6.1.* ]] || missing=$(sed -E '/^(total_error_queues|cq_overrun|.*_command) /d' <<<"$missing")
	echo "$missing"
	[ -z "$missing" ]
	ours=$(commands QUERY_CONG_STATISTICS)
	((ours > 0))
	[ "$ours" = "$(<"/sys/kernel/debug/mlx5/$(pci_address 0)/commands/QUERY_CONG_STATISTICS/n")" ]
	unloads_quietly
}

@test "mlx5fw: perftest's writes are counted, and a hung card holds a read until it is released" {
	cards tx_gbps=0 rx_gbps=0
	start ib_write_bw -d mlx5_0 -F -n 100 -s 65536
	eventually listening 18515
	ib_write_bw -d mlx5_1 -F -n 100 -s 65536 127.0.0.1
	ends_with 0
	set_card hung 2
	start cat "$CLASS/mlx5_1/ports/1/counters/port_xmit_data"
	sleep 1
	[ ! -s "$OUT" ]
	set_card hung 0
	ends_with 0
	(($(<"$OUT") * 4 == 100 * 65536))
	unloads_quietly
}

@test "mlx5fw: the driver recovers from a fatal error" {
	cards styles=ib,roce
	set_card crash 3
	recovered() { (($(devlink health | grep -c 'error 1 recover 1') == 2)) && ports 2 :; }
	eventually recovered
	rmmod mlx5fw
	run -1 grep -E 'WARNING:|BUG:|Oops' <(dmesg)
}

@test "mlx5fw: switchdev mode has a port for each virtual function, and two ports make a bond" {
	cards functions=2 vfs=2 styles=roce
	card=$(pci_address 0)
	devlink dev eswitch set "pci/$card" mode switchdev
	echo 2 >"/sys/bus/pci/devices/$card/sriov_numvfs"
	ports 7 :
	echo 0 >"/sys/bus/pci/devices/$card/sriov_numvfs"
	devlink dev eswitch set "pci/$card" mode legacy
	ip link add bond0 up type bond mode balance-xor miimon 100
	for netdev in eth0 eth1; do
		ip link set "$netdev" down
		ip link set "$netdev" master bond0
	done
	eventually grep -qs ACTIVE "$CLASS/mlx5_bond_0/ports/1/state"
	ip link delete bond0
	unloads_quietly
}
