#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$BATS_TEST_TMPDIR" || return; }

teardown_file() { tmux kill-server 2>/dev/null || true; }

# launch COMMAND: in a new terminal of 80 by 24, which afterwards shows how it was left.
launch() {
	if tmux kill-server 2>/dev/null; then sleep 0.2; fi
	tmux -u new-session -d -x 80 -y 24 "before=\$(stty -g); $1; echo status \$?; [ \$before = \$(stty -g) ] && echo restored; sleep 60" 3>&-
}

on_screen() { tmux capture-pane -p "${@:2}" >"$ERR" && grep -qE -- "$1" "$ERR"; }
shows() { eventually on_screen "$@"; }
lacks() { eventually eval '! on_screen "'"$1"'"'; }
keys() { tmux send-keys "$@"; }

@test "top shows the true rates, lights up errors, sees a link go down, and restores the terminal" {
	cards percent=100,50
	launch rdmatop
	shows '>mlx5_0/1 ACTIVE +(199|200)\.[0-9]+ █+·+ +(99|100)\.[0-9]+ █+·+ +(▅|▄)'
	shows ' mlx5_1/1 ACTIVE +(99|100)\.[0-9]+ .* (49|50)\.[0-9]+ '
	lit() {
		count=$((${count-0} + 10))
		for name in symbol_error packet_seq_err out_of_buffer np_ecn_marked_roce_packets; do set_counter 0 $name $count; done
		on_screen 'mlx5_0/1.*\[1;7m.\[31m.* +[0-9.]+k?.*\[33m' -e
	}
	eventually lit
	shows 'mlx5_0/1.* 0\* '
	set_card unplugged 2
	shows 'mlx5_1/1 DOWN'
	unbind_card 1
	shows 'mlx5_1/1 GONE +- '
	keys q
	shows 'status 0'
	shows restored
}

@test "each key does what the help says" {
	cards percent=50,100
	start verbs_user hold 2
	launch 'rdmatop top -i 200ms -v'
	shows '>mlx5_0/1 ACTIVE +(9|10)[0-9]\.'
	keys '?'
	shows 'start or stop a recording'
	keys x
	keys s
	shows 'by tx'
	shows '>mlx5_1/1'
	keys Down
	shows '>mlx5_0/1'
	keys End
	shows '>rxe1'
	keys k
	shows '>rxe0'
	keys Enter
	shows "$PID verbs_user \\(root\\) +4 QPs"
	keys Home
	shows 'port_xmit_data +6\.[0-9]+G/s'
	keys d
	lacks port_xmit_data
	keys / r x e Enter
	shows '2 of 4 ports'
	lacks mlx5
	keys Escape
	shows '4 of 4 ports'
	keys p
	shows PAUSED
	keys Space
	lacks PAUSED
	keys +
	shows 'every 500 ms'
	keys -
	shows 'every 200 ms'
	keys r
	shows REC
	sleep 1.5
	keys r
	shows 'recorded to rdmatop-lab-'
	run -0 rdmatop report rdmatop-lab-*.rec -p mlx5_1 --json
	holds '.[0].tx_gbps_mean | near(200; 0.01)'
	keys C-c
	shows restored
	shows 'mlx5_0/1: .*from the BPF probe' -J
}

@test "top replays a recording in plain ASCII, without colour" {
	synthesize n1 1000 200 100 >r
	launch 'LC_ALL=C NO_COLOR=1 rdmatop top --replay r -i 200ms'
	shows 'rdmatop n1 .* END'
	shows '>mlx5_0/1 ACTIVE +[45][0-9]\.[0-9]+ #\.+ '
	run ! on_screen '\[3[1-6]m|[^[:print:][:cntrl:]]|█' -e
}

@test "top copes with 256 ports and any size, and restores the terminal when killed" {
	sim devices=256
	launch "rdmatop top 'mlx5_*'"
	shows '256 of 256 ports'
	keys End
	shows '>mlx5_255/1 ACTIVE +(19|20)[0-9]\.'
	tmux resize-window -x 10 -y 3
	keys Enter
	sleep 0.2
	keys Enter
	tmux resize-window -x 160 -y 50
	shows '^ mlx5_209/1 .{130}'
	pkill -TERM -x rdmatop
	shows restored
}
