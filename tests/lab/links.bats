#!/usr/bin/env bats
# Bonds, switchdev, virtual functions and stuck cards, on the real driver.
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

is_active() { [[ $(<"$CLASS/$1/state") == *ACTIVE ]]; }
is_down() { [[ $(<"/sys/class/net/$1/operstate") == down ]]; }
has_rate() { rdmatop list "$1" -q --fail-if "rate_gbps!=$2" 2>/dev/null; }
speed_of() { ethtool "$1" | sed -n 's/.*Speed: \([0-9]*\)000Mb.*/\1/p'; }

@test "a bond has both legs' rate and counters, and losing a leg is a link change" {
	cards functions=2 styles=roce tx_gbps=700
	ip link add bond0 type bond mode balance-xor miimon 100
	for leg in eth0 eth1; do
		ip link set $leg down
		ip link set $leg master bond0
	done
	ip link set bond0 up
	eventually has_rate mlx5_bond_0 800
	[ "$(speed_of bond0)" = 800 ]
	run -0 rdmatop watch bond0 -i 500ms -c 3 --json
	holds 'known(.tx_util_pct) | median | near(87.5; 0.02)'
	rdmatop list bond0 --counters -o before
	set_counter 0 rx_pause_ctrl_phy 3
	set_counter 1 rx_pause_ctrl_phy 4
	for card in 0 1; do set_counter $card rx_pci_signal_integrity 5; done
	run -1 --separate-stderr rdmatop diff before -p bond0 --json --where class==congestion \
		--fail-if 'congestion==7 && rx_pause_ctrl_phy==7 && errors==5 && link_changes==0'
	holds 'map([.counter, .delta]) == [["eth0:rx_pause_ctrl_phy", 3], ["eth1:rx_pause_ctrl_phy", 4]]'
	set_card unplugged 2
	eventually is_down eth1
	run -1 rdmatop diff before -p bond0 -q --fail-if 'link_changes==1'
	run -0 rdmatop quality bond0 -d 100ms --json
	holds 'map([.link, .state, .rate_gbps, .down_reason]) ==
		[["eth0", "ACTIVE", 400, null], ["eth1", "DOWN", null, "no cable"]]'
	set_card unplugged 1
	eventually is_down eth0
	eventually has_rate mlx5_bond_0 400
	ip link delete bond0
}

@test "in switchdev mode the uplink has the netdev and the traffic; a function in a pod has not failed" {
	cards devices=1 vfs=2 styles=roce
	echo 1 >"/sys/bus/pci/devices/$(pci_address 0)/sriov_numvfs"
	eventually test -e "$CLASS"/mlx5_1/ports/1/state
	devlink dev eswitch set "pci/$(pci_address 0)" mode switchdev
	ip link set eth0 up
	eventually is_active mlx5_0/ports/4
	[[ $(rdma link show mlx5_0/4) == *'netdev eth0 '* ]]
	run -0 rdmatop list 'mlx5_*' --json
	holds 'map([.port, .type]) == [[1, "representor"], [2, "representor"], [3, "representor"],
		[4, "physical"], [1, "virtual"]] and .[3].netdev == "eth0" and .[0].netdev == null'
	run -0 rdmatop watch mlx5_0 -i 500ms -c 3 --json
	holds 'map(select(.tx_gbps)) | every(.port == 4) and (map(.tx_gbps) | median | near(200; 0.02))'
	rdmatop list 'mlx5_*' --counters -o before
	set_counter 0 local_ack_timeout_err 5
	set_counter 0 rx_crc_errors_phy 6
	run -1 rdmatop diff before -p mlx5_0/4 -q --fail-if 'retransmits==5 && errors==6'

	rdma system set netns exclusive
	ip netns add pod
	rdma dev set mlx5_1 netns pod
	run rdmatop diff before -p 'mlx5_*' -q --fail-if 'link_changes>0'
	ip netns delete pod
	eventually rdma system set netns shared
	[ "$status" = 0 ]
	echo 0 >"/sys/bus/pci/devices/$(pci_address 0)/sriov_numvfs"
}

@test "a hung card leaves the host's lock free, and the other cards' rows whole" {
	cards devices=3 styles=roce
	rdmatop list 'mlx5_*' --counters --json -o healthy
	set_card hung 2
	run -3 --separate-stderr rdmatop list 'mlx5_*' --counters --json --timeout 3s
	timeout -s KILL 5 ip link show >/dev/null
	[[ $stderr == *mlx5_1* && $stderr != *mlx5_[02]* ]]
	echo "$output" >hung
	for file in healthy hung; do
		jq -c 'select(.device != "mlx5_1") | [.device, .counter, .value != null]' $file >$file.rows
	done
	grep -q rx_crc_errors_phy hung.rows
	cmp healthy.rows hung.rows
}
