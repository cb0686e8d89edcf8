#!/usr/bin/env bats
# Cables' faults and quality on the real driver, held against ethtool and ibstat.
# shellcheck disable=SC2154,SC2016
load lab

setup_file() { share_cards devices=4 styles=ib,roce cables=copper,qsfpdd,qsfp28,sfp pfc=8; }
setup() { cd "$BATS_TEST_TMPDIR" || return; }

statistics() { ethtool -S "$1" | jq -Rn '[inputs | capture(" +(?<key>.+): (?<value>.+)") | .value |= tonumber] | from_entries'; }
has_rows() { (($(grep -c -- "$1" "$OUT") >= $2)); }

@test "each of a RoCE cable's faults is an error, and corrected bits are none" {
	local value=1 faults=(rx_crc_errors_phy rx_symbol_err_phy rx_pcs_symbol_err_phy tx_errors_phy tx_discards_phy
		rx_pci_signal_integrity rx_discards_phy tx_pause_storm_error_events)
	rdmatop list eth0 --counters -o before
	set_counter 1 rx_corrected_bits_phy 100000
	set_counter 1 fec_uncorrectable_blocks 1000
	run -1 rdmatop diff before -p eth0 -q --fail-if 'errors==1000'
	rdmatop list eth0 --counters -o before
	for name in "${faults[@]}"; do set_counter 1 "$name" $((value *= 2)); done
	set_counter 1 port_rcv_errors 2
	# The 2 CRC errors may be the same frames as those with the 4 symbol errors.
	run -1 --separate-stderr rdmatop diff before -p eth0 --json --fail-if 'errors==508' \
		--where 'class==errors && counter!=port_rcv_errors'
	holds "length == 8 and every(.after == $(statistics eth0)[.counter])"
	ethtool -I --show-fec eth0 | grep -q 'uncorrectable_blocks: 1000$'
}

@test "any ethtool counter can be named" {
	run -121 rdmatop diff -p eth0 -q --fail-if 'rx_jabbers_phy==3' -- sh -c "echo 3 >$COUNTERS/1/rx_jabbers_phy"
	run -0 rdmatop watch eth0 -c 2 --json --counters 'tx_vport_rdma_unicast_bytes,ethtool_rx_bytes'
	holds '.[1] | (.tx_vport_rdma_unicast_bytes_per_sec | near(25e9; 0.1)) and .ethtool_rx_bytes_per_sec == 0'
}

@test "ethtool is called once a second at most, and its values never go to stale names or hide a failure" {
	local before
	set_counter 2 rx_prio3_pause 100
	set_counter 2 rx_prio4_pause 5000
	before=$(commands ACCESS_REG/MPCNT.*)
	start rdmatop watch eth1 -i 100ms --json --fields rx_prio3_pause_per_sec,congestion_per_sec
	eventually has_rows 'congestion_per_sec":0' 1
	(($(commands ACCESS_REG/MPCNT.*) - before <= $(wc -l <"$OUT") / 10 + 3))
	dcb pfc set dev eth1 prio-pfc 3:off 4:on
	eventually grep -q 'starts afresh' "$ERR"
	more_lines 15
	set_card failing 4
	more_lines 3
	before=$(wc -l <"$OUT")
	more_lines 15
	finish
	set_card failing 0
	holds "(known(.rx_prio3_pause_per_sec) | every(. == 0)) and (.[$before:] | every(.congestion_per_sec == null))" "$OUT"
}

@test "the light and the temperatures are those that ethtool shows" {
	for card in 1 2 3; do
		set_counter $card cable/rx_nanowatts_0 $((40000 * card))
		set_counter $card cable/millidegrees -7500
	done
	set_counter 1 millidegrees -5000
	run -0 rdmatop quality 'eth*' -d 10ms --json
	holds 'map([.rx_power_dbm_min, .rx_power_dbm_max, .tx_power_dbm_min, .module_temperature_celsius]) ==
		[[-13.98, -0.6, 0, -7.5], [-10.97, -0.81, 0, -7.5], [-9.21, -9.21, 0, -7.5]]'
	if [[ -d /sys/class/net/eth0/device/hwmon ]]; then holds 'map(.temperature_celsius) == [-5, 55, 55]'; fi
	for shown in 'eth0 -13.98' 'eth1 -10.97' 'eth2 -9.21'; do
		ethtool -m "${shown% *}" | grep -qe "/ ${shown#* } dBm"
	done
}

@test "bit error rates need no privilege, on RoCE and on IPoIB" {
	modprobe ib_ipoib
	"${NOBODY[@]}" rdmatop list ib0,eth2 --quality >before
	for card in 0 3; do
		set_counter $card rx_corrected_bits_phy 4000
		set_counter $card rx_err_lane_2_phy 3900
	done
	set_counter 3 rx_pcs_symbol_err_phy 8
	run -0 "${NOBODY[@]}" rdmatop quality ib0,eth2 --since - --json <before
	statistics ib0 >ipoib
	rmmod ib_ipoib
	holds '.[0].rx_corrected_bits_phy == 4000' ipoib
	holds 'map([.link, .corrected_bits, .symbol_errors, .lane_errors]) ==
		[["ib0", 4000, 0, "0=0 1=0 2=3900 3=0"], ["eth2", 4000, 8, "0=0 1=0 2=3900 3=0"]]'
	holds 'every((.raw_ber / .ber_bound * 3) as $bits | .corrected_bits + .symbol_errors | near($bits; 1e-4)) and
		.[0].effective_ber == null and (.[1] | .effective_ber / .ber_bound | near(8 / 3; 1e-4)) and
		every(.ber_bound * .dt_ns * 400 | near(3; 0.2))'
}

@test "list has what ibstat gives" {
	set_counter 0 port/pkey1 0x8012
	eventually grep -q 0x8012 "$CLASS"/mlx5_0/ports/1/pkeys/1
	run -0 rdmatop list mlx5_0 --json
	holds '.[0] | .pkeys == "0=0xffff 1=0x8012" and .lanes == 4 and .board_id == "MT_0000000001"'
	jq -r '"CA type: \(.hca_type)", "Firmware version: \(.firmware)", "Physical state: \(.phys_state)",
		"Rate: \(.rate_gbps)", "Base lid: \(.lid)", "SM lid: \(.sm_lid)"' <<<"$output" >ours
	[ "$(ibstat mlx5_0 | tr -d '\t' | grep -cxFf ours)" = 6 ]
}

@test "retransmits are unknown while a process with GPU-initiated queue pairs uses the card" {
	rdmatop list mlx5_0 --counters -o before
	run -0 rdmatop diff before -p mlx5_0 -q --fail-if 'retransmits>0'
	cp "$(ldconfig -p | awk '/libz.so.1 / { print $NF; exit }')" nvshmem_transport_ibgda.so.3
	start env LD_PRELOAD="$PWD/nvshmem_transport_ibgda.so.3" ibv_rc_pingpong -d mlx5_0
	eventually listening 18515
	run -3 rdmatop diff before -p mlx5_0 -q --fail-if 'retransmits>0'
	[[ $output == *GPU-initiated* ]]
	run -3 rdmatop watch mlx5_0 -i 100ms -c 1 -q --fail-if 'app_errors>0'
	run -0 rdmatop diff before -p mlx5_0 -q --fail-if 'errors>0'
}

@test "a link that is down has no rate, and says why" {
	set_card unplugged 3
	eventually grep -q down /sys/class/net/eth0/operstate
	grep -q Gb/sec "$CLASS"/mlx5_1/ports/1/rate
	run -0 rdmatop list mlx5_0,mlx5_1 --json
	holds 'map([.state, .rate_gbps, .down_reason]) == [["DOWN", null, null], ["DOWN", null, "no cable"]]'
	ethtool eth0 | grep -q 'Link detected: no (No cable)'
	run -0 rdmatop watch mlx5_0,mlx5_1 -i 100ms -c 2 --json
	holds 'every(.tx_util_pct == null)'
}
