# The lab's devices and traffic. Each test starts without the simulated card.
load ../common

SIM=/sys/module/simhca/parameters
export CLASS=/sys/class/infiniband
export NOBODY=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

# The checkout is slow to reach from here, and may be closed to other users.
if [[ ! -e /tmp/bin/rdmatop ]]; then
	mkdir -p /tmp/bin && find "$ROOT"/build/{,tests/programs} -maxdepth 1 -type f -executable -exec cp -t /tmp/bin {} +
	cp -a "$ROOT/build/root/tmp/installed" /tmp/
fi
PATH=/tmp/bin:$PATH

teardown() {
	if [[ -d $SIM ]]; then set_sim hung 0; fi
	stop_started
	if [[ -d $SIM ]]; then rmmod simhca; fi
}

sim() { modprobe simhca "$@"; }
set_sim() { echo "$2" >"$SIM/$1"; }
commands() { cat "$SIM/commands"; }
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

# The median error of the rates of a simulated card at its defaults is within 0.5%.
export RIGHT='(known(.tx_gbps) | map(. / 200 - 1 | fabs) | median < 0.005) and
	(known(.rx_gbps) | map(. / 100 - 1 | fabs) | median < 0.005) and
	(known(.tx_pps) | median | near(6103516; 0.005)) and (known(.tx_gbps) | length) > length / 2'
