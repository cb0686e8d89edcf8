#!/usr/bin/env bats
# shellcheck disable=SC2154
load tree

@test "list shows a port's link, card and bus" {
	mlx5 mlx5_0
	local pci=$RDMATOP_SYSFS/devices/0000:3b:00.0
	mkdir -p "$pci/net/ib0"
	ln -s "$pci" "$CLASS/mlx5_0/device"
	ln -s ../mlx5_core "$pci/driver"
	put mlx5_0 ../../{fw_ver=28.39.1002,node_guid=0c42:a103:0016:054c} ../../device/numa_node=1 \
		../../device/{current_link_{speed='16.0 GT/s PCIe',width=8},max_link_{speed='32.0 GT/s PCIe',width=16}} \
		../../device/net/ib0/dev_port=0
	run -0 rdmatop list ib0 --json
	holds 'map(del(.ts)) == [{host: "node1", device: "mlx5_0", port: 1, state: "ACTIVE",
		phys_state: "LinkUp", link_layer: "InfiniBand", rate_gbps: 100, netdev: "ib0",
		driver: "mlx5_core", firmware: "28.39.1002", guid: "0c42:a103:0016:054c", lid: 42,
		pci: "0000:3b:00.0", numa_node: 1, pcie_gts: 16, pcie_width: 8, pcie_gts_max: 32,
		pcie_width_max: 16, type: "physical", parent_pci: null, board_id: null, hca_type: null, lanes: 4,
		mtu: null, sm_lid: null, gids: null, pkeys: null, netdev_state: null, netdev_mtu: null,
		links: null, links_down: null, down_reason: null}]'
	run -1 rdmatop list -q --fail-if 'pcie_width<16'
}

@test "ports are chosen in every spelling, and come in natural order" {
	link mlx5_10
	link mlx5_2/1
	link mlx5_2/2
	link efa_0
	chosen() { rdmatop list --no-header --fields device,port "$@" | tr '\t\n' '/ '; }
	[ "$(chosen)" = 'efa_0/1 mlx5_2/1 mlx5_2/2 mlx5_10/1 ' ]
	[ "$(chosen mlx5_2)" = 'mlx5_2/1 mlx5_2/2 ' ]
	[ "$(chosen mlx5_2:2 -p efa_0/1)" = 'efa_0/1 mlx5_2/2 ' ]
	[ "$(chosen 'mlx5_*' -x mlx5_2/1,nosuch)" = 'mlx5_2/2 mlx5_10/1 ' ]
	[ "$(RDMATOP_EXCLUDE='mlx5_*' chosen)" = 'efa_0/1 ' ]
	refused "no port matches 'mlx5_3'; there are efa_0/1, mlx5_2/1" list mlx5_2,mlx5_3
	refused 'empty' list ''
}

@test "a rate with a fraction is the same under a locale with a decimal comma" {
	link mlx5_0
	put mlx5_0 'rate=2.5 Gb/sec (1X SDR)'
	localedef -i de_DE -f ISO-8859-1 "$BATS_TEST_TMPDIR/de_DE" || skip "there are no locale sources"
	[ "$(LOCPATH=$BATS_TEST_TMPDIR LC_ALL=de_DE /usr/bin/printf %.1f 1)" = 1,0 ]
	run -0 env LOCPATH="$BATS_TEST_TMPDIR" LC_ALL=de_DE rdmatop list --no-header --fields rate_gbps \
		--where 'rate_gbps==2.5'
	[ "$output" = 2.5 ]
}

@test "without any device, list is empty and watch says so" {
	mkdir "$RDMATOP_SYSFS"
	refused "no folder 'class'" list
	mkdir "$RDMATOP_SYSFS/class"
	run -0 rdmatop list --json
	[ -z "$output" ]
	refused 'no RDMA device' watch
	refused 'nowhere' list --sysfs /nowhere
	run -1 rdmatop list --fail-if 'ports<1'
	run -3 rdmatop list --fail-if 'state!=ACTIVE'
}

@test "conditions filter rows and set the exit status" {
	link a
	link b
	put b 'state=1: DOWN' rate=
	run -0 --separate-stderr rdmatop list --json --where 'state==down' --where 'rate_gbps>100 && lid==42'
	holds 'map(.device) == ["b"]'
	run -0 --separate-stderr rdmatop list --json --where 'rate_gbps!=5'
	holds 'map(.device) == ["a"]'
	run -0 --separate-stderr rdmatop list --json --where 'rate_gbps==null'
	holds 'map(.device) == ["b"]'
	run -1 rdmatop list --where 'device==a' --fail-if 'state!=ACTIVE'
	[[ $output == *'node1 b/1: state!=ACTIVE holds: state is DOWN'* ]]
	put b counters/symbol_error=65535
	run -1 rdmatop list --counters -q --fail-if 'saturated==true'
	[[ $output == *'node1 b/1 symbol_error: saturated==true holds'* ]]
	run -1 rdmatop list -q --fail-if 'active_ports<2'
	run -0 rdmatop list -q --fail-if 'ports<2'
	run -3 rdmatop list -q --fail-if 'rate_gbps<100'
	run -0 rdmatop list -q --fail-if 'rate_gbps<100' --allow-unknown
	[[ $output == *warning* ]]
}

@test "bad options and conditions are refused by name" {
	mlx5 mlx5_0
	refused "no command 'wach'" wach
	refused 'no option --jso' list --jso
	refused 'no option -z' watch -z
	refused '-i needs a value' watch -i
	refused "'5 ms' is not a time" watch -i '5 ms'
	refused "'-1' is not a time" watch -d -1
	refused "'0' is not a whole number" watch -c 0
	refused "no field 'tx_gpbs'" watch --fields tx_gpbs
	refused 'exclude each other' list --json --tsv
	refused 'erors is no field' watch --fail-if 'erors>0'
	refused "'rdmatop diff'" list --fail-if 'errors>0'
	refused 'NAME OP VALUE' list --where 'state=ACTIVE'
	refused "for 'or'" list --where 'port==1 || port==2'
	refused "never 'UP'" list --fail-if 'state==UP'
	refused "'fast' is not a number" list --where 'rate_gbps>fast'
	refused 'matches no counter' watch --counters 'nosuch*'
}

@test "any bytes in a name stay one valid field" {
	link $'a"\tb\e[2J\xff'
	run -0 rdmatop list --json
	holds '.[0].device == "a\"\tb\u001b[2J\\xff"'
	run -0 rdmatop list --no-header --fields device,port
	[ "$output" = 'a"\tb\x1b[2J\xff'$'\t'1 ]
}

@test "a terminal gets an aligned table" {
	link mlx5_0
	link mlx5_100
	run -0 script -qec 'rdmatop list' /dev/null
	[[ ${lines[0]} == 'DEVICE    PORT  STATE   LINK        Gb/s'* ]]
	[[ ${lines[1]} == 'mlx5_0       1  ACTIVE  InfiniBand   100'* ]]
}

@test "-o expands the host, and replaces a file whole or not at all" {
	link mlx5_0
	cd "$BATS_TEST_TMPDIR"
	mkdir to
	umask 027
	rdmatop list -o to/%h.tsv
	[ "$(stat -c %a to/node1.tsv)" = 640 ]
	cp to/node1.tsv before
	refused nosuch list nosuch -o to/%h.tsv
	run -2 bash -c 'ulimit -f 0; rdmatop list -o to/%h.tsv'
	[[ $output == *'cannot write to/node1.tsv'* ]]
	cmp before to/node1.tsv
	[ "$(ls -A to)" = node1.tsv ]
}

@test "--timeout bounds a device that never answers" {
	link a
	link b
	rm "$CLASS/b/ports/1/state"
	mkfifo "$CLASS/b/ports/1/state"
	run -3 --separate-stderr timeout 10 rdmatop list --json --timeout 300ms
	holds 'map(.state) == ["ACTIVE", null]'
	[[ $stderr == *'b/1 did not answer'* ]]
}

@test "a link named for a command runs it, and help has examples" {
	link mlx5_0
	ln -s "$(command -v rdmatop)" "$BATS_TEST_TMPDIR/rdmatop-list"
	run -0 "$BATS_TEST_TMPDIR/rdmatop-list" --json
	holds '.[0].device == "mlx5_0"'
	run -0 rdmatop watch --help
	[[ $output == *Examples:*'| jq'* ]]
	run -0 rdmatop --version
	[[ $output =~ ^rdmatop\ [0-9.]+$ ]]
}
