# The lab's devices and traffic. Each test starts with Soft-RoCE alone; docs/lab.md has the rest.
load ../common

FIRMWARE=/sys/module/mlx5fw/parameters
COUNTERS=/sys/kernel/debug/mlx5fw
SIM=/sys/module/simhca/parameters
export CLASS=/sys/class/infiniband
export NOBODY=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# The checkout is slow to reach from here, and may be closed to other users.
if [[ ! -e /tmp/bin/rdmatop ]]; then
	mkdir -p /tmp/bin && find "$ROOT"/build/{,tests/programs} -maxdepth 1 -type f -executable -exec cp -t /tmp/bin {} +
	cp -a -T "$ROOT/build/root/usr/local" /tmp/installed
fi
PATH=/tmp/bin:$PATH

# A sanitizer writes its report to a file, which fails the test whatever the exit status was.
export ASAN_OPTIONS=log_path=$BATS_TEST_TMPDIR/sanitizer
export UBSAN_OPTIONS=$ASAN_OPTIONS TSAN_OPTIONS=$ASAN_OPTIONS

teardown() {
	local status=0
	# A process that waits for a hung card cannot be killed, and a slow card is slow to unload.
	if [[ -d $FIRMWARE ]]; then
		set_card hung 0
		set_card command_us 100
	fi
	if [[ -d $SIM ]]; then set_sim hung 0; fi
	stop_started
	if [[ -d $FIRMWARE && -z ${CARDS_SHARED-} ]]; then rmmod mlx5fw || status=1; fi
	if [[ -d $SIM ]]; then rmmod simhca || status=1; fi
	if grep -s '' "$BATS_TEST_TMPDIR"/sanitizer.*; then status=1; fi
	return $status
}

teardown_file() { if [[ -d $FIRMWARE ]]; then rmmod mlx5fw; fi; }

# cards [PARAMETER=VALUE...]: emulated cards under the real mlx5 driver, with their ports up.
cards() {
	modprobe --first-time mlx5fw "$@"
	eventually cards_up
}

# share_cards [PARAMETER=VALUE...]: in setup_file, loads them once for all of a file's tests.
share_cards() {
	cards "$@"
	export CARDS_SHARED=1
}

cards_up() {
	local card unplugged devices
	unplugged=$(<"$FIRMWARE/unplugged") devices=$(<"$FIRMWARE/devices")
	for ((card = 0; card < devices; card++)); do
		((unplugged >> card & 1)) || [[ $(<"$(card_folder "$card")/ports/1/state") == *ACTIVE ]] || return
	done
}

# pci_address CARD, and card_folder CARD for its device in sysfs, whatever that is named.
pci_address() {
	local functions
	functions=$(<"$FIRMWARE/functions")
	printf '00f5:00:%02x.%d' $(($1 / functions)) $(($1 % functions))
}
card_folder() { echo "/sys/bus/pci/devices/$(pci_address "$1")"/infiniband/*; }

# set_card PARAMETER VALUE, and set_counter CARD NAME VALUE. Cards are numbered from 0.
set_card() { echo "$2" >"$FIRMWARE/$1"; }
set_counter() { echo "$3" >"$COUNTERS/$1/$2"; }

# fill_counters CARD: gives each counter a value of its own, and prints the names and values.
fill_counters() {
	# The two special cases have 4 bits, and the other narrow ones at least 8.
	find "$COUNTERS/$1" -maxdepth 1 -type f ! -name millidegrees -printf '%f\n' | awk -v folder="$COUNTERS/$1/" '{
		value = /^local_link_integrity/ ? 5 : /^excessive_buffer/ ? 9 : 20 + NR
		print value >(folder $1); close(folder $1); print $1, value }'
	# The kernel keeps hw_counters for 10 ms.
	sleep 0.02
}

# unbind_card CARD and bind_card CARD: the driver lets go of it, or takes it again.
unbind_card() { pci_address "$1" >/sys/bus/pci/drivers/mlx5_core/unbind; }
bind_card() { pci_address "$1" >/sys/bus/pci/drivers/mlx5_core/bind; }

# commands [OPCODE]: how many firmware commands the cards have had, in all or of the kinds that
# the regular expression matches.
commands() {
	if (($#)); then
		awk -v kinds="^($1)\$" '$1 ~ kinds { n += $2 } END { print n + 0 }' "$FIRMWARE/opcodes"
	else
		cat "$FIRMWARE/commands"
	fi
}

# The commands that read counters, as opposed to the link's state and rate.
export COUNTER_QUERIES='QUERY_.*_COUNTER|QUERY_CONG_STATISTICS|ACCESS_REG/PPCNT/.*'

# sim [PARAMETER=VALUE...]: imitations of the adapters that mlx5fw cannot be.
sim() { modprobe -r mlx4_ib && modprobe simhca "$@"; }
set_sim() { echo "$2" >"$SIM/$1"; }
sim_commands() { cat "$SIM/commands"; }

listening() { [[ -n $(ss -Hltn "sport = :$1") ]]; }

# serve PROGRAM ARGUMENT...: a perftest server on rxe0. `client` is the other end, on rxe1.
serve() {
	"$1" -d rxe0 -x 1 -F -u 20 "${@:2}" >/dev/null 2>&1 3>&- &
	export SERVER=$!
	eventually listening 18515
}

client() { "$1" -d rxe1 -x 1 -F -u 20 "${@:2}" 127.0.0.1 >/dev/null; }

perftest() { serve "$@" && client "$@" && wait "$SERVER"; }

statistic() { rdma -j statistic show link "$1/1" | jq ".[0].$2"; }

# The median error of the rates of a card at its defaults is within 0.5%.
export RIGHT='(known(.tx_gbps) | map(. / 200 - 1 | fabs) | median < 0.005) and
	(known(.rx_gbps) | map(. / 100 - 1 | fabs) | median < 0.005) and
	(known(.tx_pps) | median | near(6103516; 0.005)) and (known(.tx_gbps) | length) > length / 2'
