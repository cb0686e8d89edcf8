# bash completion for rdmatop. Commands and options come from the program's own help.
# shellcheck shell=bash

_rdmatop() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
	local command=${COMP_WORDS[1]} choices=() kind=files port lead=
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]] && return
	case $command in list | watch | record | trace | ps | top) kind=ports ;; esac
	case $previous in
	-p | --ports | -x | --exclude) kind=ports ;;
	-o | --output | --merge | --replay | --sysfs) kind=files ;;
	-[idc] | --where | --fail-if | --fields | --timeout) return ;;
	esac

	if ((COMP_CWORD == 1)); then
		mapfile -t choices < <("$1" --help | awk '/^Commands:/, /^$/ { if (/^  /) print $1 }')
	elif [[ $word == -* ]]; then
		mapfile -t choices < <("$1" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p')
	elif [[ $kind == ports ]]; then
		# From the folders, since asking the cards could hang the shell.
		[[ $word == *,* ]] && lead=${word%,*},
		for port in "${RDMATOP_SYSFS:-/sys}"/class/infiniband/*/ports/*; do
			[[ -d $port && $port =~ /([[:alnum:]_.-]+)/ports/([0-9]+)$ ]] || continue
			choices+=("$lead${BASH_REMATCH[1]}")
			[[ $word == */* ]] && choices+=("$lead${BASH_REMATCH[1]}/${BASH_REMATCH[2]}")
		done
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$word" | sort -u)
}

complete -o default -F _rdmatop rdmatop
