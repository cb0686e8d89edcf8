#!/usr/bin/env bats
# What a port is, and which netdevs carry it, on trees in the shape of real machines.
# shellcheck disable=SC2154,SC2016
load tree

NET=$RDMATOP_SYSFS/class/net
BUS=$RDMATOP_SYSFS/devices/pci0000:40

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# files FOLDER FILE=VALUE...
files() {
	local entry
	for entry in "${@:2}"; do
		mkdir -p "$(dirname "$1/${entry%%=*}")"
		echo "${entry#*=}" >"$1/${entry%%=*}"
	done
}

# on_bus DEVICE FUNCTION, where the function's address may have its bridges before it.
on_bus() {
	mkdir -p "$BUS/$2/infiniband/$1" "$RDMATOP_SYSFS/bus/pci/devices"
	ln -s "$BUS/$2" "$CLASS/$1/device"
	ln -s "$BUS/$2" "$RDMATOP_SYSFS/bus/pci/devices/"
}

# netdev NAME [FUNCTION]: 200 Gb/s, and up.
netdev() {
	mkdir -p "$NET"
	if (($# > 1)); then
		mkdir -p "$BUS/$2/net/$1"
		ln -s "$BUS/$2/net/$1" "$NET/$1"
		ln -s "$BUS/$2" "$NET/$1/device"
	fi
	files "$NET/$1" operstate=up speed=200000 mtu=1500 dev_port=0 carrier_down_count=0 \
		statistics/rx_{crc,frame}_errors=0
}

# roce DEVICE NETDEV
roce() {
	mlx5 "$1"
	put "$1" link_layer=Ethernet "gid_attrs/ndevs/0=$2" 'rate=200 Gb/sec (2X NDR)'
}

bond() {
	roce mlx5_bond_0 bond0
	on_bus mlx5_bond_0 0000:41:00.0
	netdev bond0
	netdev eth0 0000:41:00.0
	netdev eth1 0000:41:00.1
	ln -s ../eth0 "$NET/bond0/lower_eth0"
	ln -s ../eth1 "$NET/bond0/lower_eth1"
}

# virtual_function DEVICE ADDRESS, of the card at 0000:41:00.0.
virtual_function() {
	mlx5 "$1"
	on_bus "$1" "$2"
	ln -s ../0000:41:00.0 "$BUS/$2/physfn"
	ln -s "../$2" "$BUS/0000:41:00.0/virtfn0"
}

snapshot() { rdmatop list --counters -o before; }
# old_snapshot FILTER: a snapshot of format 1, after the jq filter has had its rows.
old_snapshot() {
	rdmatop list --counters --json | jq -c 'select(.class != "info" and (.counter | test(":|phys_state|netdev_") | not)) |
		.format = 1 | del(.text) | '"$1" >before
}
gate() { run "-$1" rdmatop diff -q before --fail-if "$2" "${@:3}"; }

@test "bad frames on the netdev are errors, also below a VLAN" {
	roce bnxt_re0 eth0.7
	netdev eth0
	netdev eth0.7
	ln -s ../eth0 "$NET/eth0.7/lower_eth0"
	snapshot
	gate 0 'errors>0'
	files "$NET/eth0" statistics/rx_crc_errors=13000000
	gate 1 'errors==13000000'
	run -0 rdmatop list --json
	holds 'map([.netdev, .links, .netdev_mtu, .mtu]) == [["eth0.7", "eth0", 1500, 1024]]'
}

@test "a bond has its live legs' rate, and each leg's counters" {
	bond
	run -0 rdmatop list --json
	holds 'map([.rate_gbps, .netdev, .links, .links_down]) == [[400, "bond0", "eth0 eth1", 0]]'
	snapshot
	files "$NET/eth0" statistics/rx_crc_errors=3
	files "$NET/eth1" statistics/rx_crc_errors=4
	gate 1 'errors==7'
	gate 1 'netdev_rx_crc_errors==7'
	gate 1 'eth1:netdev_rx_crc_errors==4'
	gate 0 'link_changes>0'
	files "$NET/eth1" carrier_down_count=8
	gate 1 'link_changes==8'
	files "$NET/eth1" operstate=down speed=-1
	run -0 rdmatop list --json
	holds 'map([.rate_gbps, .links_down]) == [[200, 1]]'
	files "$NET/eth0" speed=-1
	run -0 rdmatop quality -d 1ms --json
	holds 'map([.link, .state]) == [["eth0", "ACTIVE"], ["eth1", "DOWN"]]'
	files "$NET/eth0" speed=200000
	files "$NET/eth1" operstate=up speed=200000 bonding_slave/state=backup
	run -0 rdmatop list --json
	holds 'map([.rate_gbps, .links_down]) == [[200, 0]]'
}

@test "a bond across two cards leaves each device its own cable" {
	roce mlx5_0 bond0
	on_bus mlx5_0 0000:41:00.0
	netdev bond0
	netdev eth0 0000:41:00.0
	netdev eth1 0000:42:00.0
	files "$NET/bond0" 'bonding/slaves=eth0 eth1'
	run -0 rdmatop list --json
	holds 'map([.rate_gbps, .links]) == [[200, "eth0"]]'
}

@test "the netdev's speed overrules a rate that the driver made up, and a link that is down has none" {
	roce mlx5_0 eth0
	netdev eth0
	put mlx5_0 'rate=40 Gb/sec (4X QDR)'
	run -0 rdmatop list --json
	holds 'map([.rate_gbps, .lanes]) == [[200, null]]'
	put mlx5_0 'state=1: DOWN'
	run -0 rdmatop list --json
	holds 'map([.state, .rate_gbps]) == [["DOWN", null]]'
}

@test "a netdev of the same name as a pod's is not the port's" {
	roce mlx5_0 eth1
	on_bus mlx5_0 0000:41:00.0
	mkdir "$BUS/0000:41:00.0/net"
	netdev eth1
	snapshot
	files "$NET/eth1" carrier_down_count=5
	gate 0 'link_changes>0'
	run -0 rdmatop list --json
	holds 'map(.netdev) == [null]'
}

@test "each plane of a ConnectX-8 has its uplink, and the traffic is counted once" {
	for port in {1..12}; do
		mlx5 "mlx5_0/$port"
		put "mlx5_0/$port" link_layer=Ethernet counters/port_xmit_data=5
	done
	files "$CLASS/mlx5_0" hw_counters/{rx_write_requests,local_ack_timeout_err}=0
	on_bus mlx5_0 0000:41:00.0
	for plane in 0 1 2 3; do netdev "eth$plane" "0000:41:00.$plane"; done
	run -0 rdmatop list --json --where type==physical
	holds 'map([.port, .netdev]) == [[3, "eth0"], [6, "eth1"], [9, "eth2"], [12, "eth3"]]'
	run -0 rdmatop list --counters --json --where counter==tx_bytes --where counter==local_ack_timeout_err
	holds 'map([.port, .value]) == [[3, 20], [3, 0]]'
	snapshot
	files "$NET/eth2" carrier_down_count=1
	gate 1 'link_changes>0 && port==9'
}

@test "management ports are listed, and are read only when named" {
	for device in mlx5_0 smi0 mlx5_4; do mlx5 $device; done
	on_bus mlx5_0 0000:41:00.0
	ln -s "$BUS/0000:41:00.0" "$CLASS/smi0/device"
	files "$BUS/0000:41:00.0" infiniband_verbs/uverbs0/ibdev=mlx5_0
	on_bus mlx5_4 0000:05:00.0
	files "$BUS" 0000:05:00.{0,3}/vpd=VASMDL=SW_MNG
	run -0 rdmatop list --json --fail-if 'ports!=1' --fail-if 'state!=ACTIVE'
	holds 'map([.device, .type, .state]) ==
		[["mlx5_0", "physical", "ACTIVE"], ["mlx5_4", "management", null], ["smi0", "management", null]]'
	run -0 rdmatop watch 'mlx5_*' -i 20ms -c 1 --json
	holds 'map(.device) == ["mlx5_0"]'
	snapshot
	put mlx5_4 counters/symbol_error=1
	gate 0 'errors>0'
	run -0 rdmatop list mlx5_4 --counters --json --where counter==symbol_error
	holds 'map(.value) == [1]'
}

@test "a virtual function that moves into a pod has not failed, and one that is lost has" {
	mlx5 mlx5_0
	on_bus mlx5_0 0000:41:00.0
	virtual_function mlx5_2 0000:41:00.2
	run -0 rdmatop list --json
	holds 'map([.type, .parent_pci]) == [["physical", null], ["virtual", "0000:41:00.0"]]'
	put mlx5_2 counters/symbol_error=7
	snapshot
	watching --fail-if 'errors>0' --fail-if 'link_changes>0'
	change mv "$CLASS/mlx5_2" "$BUS/0000:41:00.2/infiniband/mlx5_2" -t "$(mktemp -d -p .)" --backup=numbered
	eventually grep -q 'mlx5_2/1 has moved' "$ERR"
	finish 0
	gate 0 'link_changes>0' --fail-if 'errors>0'
	gate 3 'errors>0' -p mlx5_2
	gate 3 'link_changes>0' -x mlx5_0
	rmdir "$BUS/0000:41:00.2/infiniband"
	gate 1 'link_changes>0'
}

@test "the PCIe fields are those of the narrowest hop, and AER counts the whole path" {
	mlx5 mlx5_0
	on_bus mlx5_0 0000:40:01.0/0000:41:00.0/0000:42:00.0
	for hop in 0000:40:01.0{,/0000:41:00.0{,/0000:42:00.0}}; do
		files "$BUS/$hop" {current,max}_link_{speed='32.0 GT/s PCIe',width=16} \
			aer_dev_correctable=$'RxErr 1\nTOTAL_ERR_COR 2' aer_dev_nonfatal='TOTAL_ERR_NONFATAL 0' \
			aer_dev_fatal='TOTAL_ERR_FATAL 1'
	done
	run -0 rdmatop list -q --fail-if 'pcie_width<pcie_width_max'
	files "$BUS/0000:40:01.0" current_link_{speed='8.0 GT/s PCIe',width=4}
	run -1 --separate-stderr rdmatop list --json --fail-if 'pcie_width<pcie_width_max'
	holds 'map([.pcie_gts, .pcie_width, .pcie_gts_max, .pcie_width_max]) == [[8, 4, 32, 16]]'
	run -0 rdmatop list --counters --json --where 'counter==pcie_aer_*'
	holds 'map(.value) == [6, 0, 3]'
}

@test "diff shows a GID, a key and firmware that changed" {
	local empty=0000:0000:0000:0000:0000:0000:0000:0000 address=0000:0000:0000:0000:0000:ffff:c000:0201
	roce mlx5_0 eth0
	put mlx5_0 gids/{0..7}=$empty gids/0=fe80:0000:0000:0000:0200:5eff:fe00:5301 gids/3=$address \
		gid_attrs/types/{0='IB/RoCE v1',{3,5}='RoCE v2'} ../../fw_ver=28.39.1002
	mlx5 mlx5_1
	put mlx5_1 pkeys/{0=0xffff,1=0x0000,2=0x8012}
	for form in json tsv; do rdmatop list --counters -o "before.$form"; done
	run -0 rdmatop diff before.tsv --json --fail-if 'changed==true'
	[ -z "$output" ]
	put mlx5_0 gids/{3=$empty,5=$address} ../../fw_ver==28.40.1000
	put mlx5_1 pkeys/2=0x0000
	for form in json tsv; do
		run -1 --separate-stderr rdmatop diff "before.$form" --json --fail-if 'counter==gids && changed==true'
		holds 'map([.counter, .change]) == [["firmware", "28.39.1002 -> =28.40.1000"],
			["gids", "3=192.0.2.1/v2 -> 5=192.0.2.1/v2"], ["pkeys", "2=0x8012 -> nothing"]] and
			.[2].before_text == "0=0xffff 2=0x8012"'
	done
}

@test "an IPoIB link that is down shows, though its port is active" {
	mlx5 mlx5_0
	on_bus mlx5_0 0000:41:00.0
	netdev ib0 0000:41:00.0
	files "$NET/ib0" operstate=down
	run -1 --separate-stderr rdmatop list --json --fail-if 'netdev_state!=up'
	holds 'map([.state, .netdev, .netdev_state]) == [["ACTIVE", "ib0", "down"]]'
}

@test "bnxt_re's two copies of an error count once, also where the narrow one wraps" {
	link bnxt_re0
	put bnxt_re0 hw_counters/{{tx,rx}_{bytes,pkts},rx_roce_discards,tx_roce_discards}=0 \
		counters/port_xmit_discards=0 {hw_counters/rx_roce_errors,counters/port_rcv_errors}=65530
	snapshot
	put bnxt_re0 hw_counters/rx_roce_errors=65540 counters/port_rcv_errors=4 \
		{hw_counters/tx_roce_discards,counters/port_xmit_discards}=20
	gate 1 'errors==30'
}

@test "constraint errors and ionic's counters are in their classes" {
	link ionic_0
	put ionic_0 hw_counters/{tx_rdma_ucast_bytes,req_rx_{cqe_err,cqe_flush,rnr_retry_err},resp_rx_dup_request}=0 \
		counters/port_rcv_constraint_errors=0
	snapshot
	put ionic_0 hw_counters/{req_rx_{cqe_err,cqe_flush,rnr_retry_err},resp_rx_dup_request}=5 \
		counters/port_rcv_constraint_errors=100
	gate 1 'app_errors==105 && retransmits==10'
}

@test "temperatures have a sign and a fraction, in watch, conditions and Prometheus" {
	mlx5 mlx5_0
	on_bus mlx5_0 0000:41:00.0
	files "$BUS/0000:41:00.0/hwmon/hwmon3" temp1_{label=asic,input=-4500} temp2_{label=Module0,input=41250}
	run -1 --separate-stderr rdmatop watch -i 20ms -c 2 --json --counters gauge --fail-if 'temperature_celsius<-4.4'
	holds 'every(.temperature_celsius == -4.5 and .module_temperature_celsius == 41.25)'
	run -0 rdmatop list --prometheus
	[[ $output == *'counter="temperature_celsius",class="gauge"} -4.5'* ]]
}

@test "quality gives a bit error rate, or the bound that the time supports" {
	mlx5 mlx5_0
	rdmatop list --quality --json -o before.json
	run -0 rdmatop quality --since before.json --json --fail-if 'effective_ber>1e-6'
	holds 'every(.effective_ber == null and .symbol_errors == 0 and (.ber_bound * .dt_ns * 100 | near(3; 1e-5)))'
	run -3 rdmatop quality --since before.json --fail-if 'effective_ber>1e-15'
	[[ $output == *'effective_ber is at most '* ]]
	put mlx5_0 counters/symbol_error=65535
	run -1 rdmatop quality --since before.json --fail-if 'effective_ber>1e-15 && symbol_errors>65000'
	put mlx5_0 counters/symbol_error=500
	run -1 --separate-stderr rdmatop quality --since before.json --json --fail-if 'effective_ber>1e-15'
	holds 'every(.effective_ber * .dt_ns * 100 | near(500; 1e-5))'
	put mlx5_0 counters/link_downed=1
	run -3 rdmatop quality --since before.json --fail-if 'effective_ber>1e-15'
}

@test "a snapshot of format 1 leaves no gate undecided for the counters that are new" {
	bond
	files "$NET/eth1" statistics/rx_crc_errors=9 carrier_down_count=2
	old_snapshot 'if .counter == "link_rate_mbps" then .value = 200000 else . end'
	run -0 rdmatop diff before --json --fail-if 'errors>0' --fail-if 'link_changes>0' --fail-if 'status!=ok'
	[ -z "$output" ]
	files "$NET/eth1" operstate=down
	gate 3 'link_changes>0'
	sed -i 's/"format":1/"format":2/' before
	gate 3 'errors>0'
}

@test "a snapshot of format 1 has a VLAN's own carrier, and a switchdev device's counters on port 1" {
	roce mlx5_1 eth0.7
	netdev eth0
	netdev eth0.7
	ln -s ../eth0 "$NET/eth0.7/lower_eth0"
	files "$NET/eth0" carrier_down_count=3
	for port in 1 2 3; do
		link "mlx5_0/$port"
		put "mlx5_0/$port" counters/symbol_error=4 hw_counters/vport_rx_write_requests=0
	done
	files "$CLASS/mlx5_0" hw_counters/{rx_write_requests,local_ack_timeout_err}=7
	old_snapshot 'if .counter == "carrier_down_count" then .value = 1
		elif .port == 3 and .counter == "link_state" then ., (.counter = "vport_rx_write_requests")
		elif .port == 3 and .class != "link" then .port = 1 else . end'
	gate 0 'errors>0' --fail-if 'link_changes>0' --fail-if 'retransmits>0'
	files "$CLASS/mlx5_0" hw_counters/local_ack_timeout_err=507
	gate 1 'retransmits==500 && port==3'
}

@test "mlx5's CRC errors come from the netdev where ethtool is out of reach" {
	roce mlx5_0 eth0
	on_bus mlx5_0 0000:41:00.0
	ln -s ../mlx5_core "$BUS/0000:41:00.0/driver"
	netdev eth0 0000:41:00.0
	snapshot
	files "$NET/eth0" statistics/rx_crc_errors=13
	gate 1 'errors==13'
}
