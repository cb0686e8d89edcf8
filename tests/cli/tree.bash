# Plain sysfs trees, and a way to change them under a running command.
load ../common

export RDMATOP_SYSFS=$BATS_TEST_TMPDIR/sys RDMATOP_HOST=node1
CLASS=$RDMATOP_SYSFS/class/infiniband

teardown() { stop_started; }

# sanitized_job COMPILER SANITIZER: a program that exits 3 under that sanitizer, or a skip.
sanitized_job() {
	local job=$BATS_TEST_TMPDIR/job status=0
	"$1" -fsanitize="$2" -x c - -o "$job" <<<'int main(void) { return 3; }' && setarch -R "$job" || status=$?
	((status == 3)) || skip "$1 -fsanitize=$2 or setarch does not work here"
}

# put DEVICE[/PORT] FILE=VALUE...: files under the port's folder.
put() {
	local port=1 dir entry file
	if [[ $1 == */* ]]; then port=${1#*/}; fi
	dir=$CLASS/${1%/*}/ports/$port
	for entry in "${@:2}"; do
		file=$dir/${entry%%=*}
		[[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
		echo "${entry#*=}" >"$file"
	done
}

link() {
	put "$1" 'state=4: ACTIVE' 'phys_state=5: LinkUp' 'rate=100 Gb/sec (4X EDR)' link_layer=InfiniBand \
		lid=0x2a
}

mlx5() {
	link "$1"
	put "$1" counters/{port_{xmit,rcv}_{data,packets},unicast_xmit_packets,symbol_error,link_downed}=0 \
		counters/port_xmit_discards=0 hw_counters/lifespan=10 \
		hw_counters/{rx_write_requests,out_of_buffer,np_cnp_sent,packet_seq_err}=0
}

efa() {
	link "$1"
	put "$1" hw_counters/{{tx,rx}_{bytes,pkts},rx_drops}=0
}

terminal() { tmux -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-; }
on_screen() { terminal capture-pane -p >"$ERR" && grep -qE -- "$1" "$ERR"; }

is_stopped() { ! grep -qs '^State:[^T]*$' /proc/"$1"/task/*/status; }

# change COMMAND...: runs it while the worker of the started rdmatop is stopped, so that it is one step.
change() {
	local worker
	worker=$(worker_of "$PID")
	kill -STOP "$worker"
	eventually is_stopped "$worker"
	"$@"
	kill -CONT "$worker"
}

# watching ARGUMENT...: starts a quick watch, and waits for its first rows.
watching() {
	start rdmatop watch -i 30ms --json "$@"
	eventually has_lines 1
}

settle() {
	more_lines "${1-12}"
	finish
}

# judged STATUS CONDITION FILE: report, diff and export agree on a recording.
judged() {
	for command in report diff export; do run "-$1" rdmatop "$command" -q --fail-if "$2" "$3"; done
}
