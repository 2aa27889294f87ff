# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154 # _init_completion shares cur, prev, words and cword

# Offers the lines of stdin that start with the current word. compgen -W would expand them.
_syscallbpf_offer() {
	local line
	while IFS= read -r line; do
		[[ $line == "$cur"* ]] && COMPREPLY+=("$(printf %q "$line")")
	done
}

_syscallbpf_words() {
	_syscallbpf_offer < <(printf '%s\n' "$@")
}

# The first column of a listing.
_syscallbpf_listed() {
	_syscallbpf_offer < <("${words[0]}" "$@" 2>/dev/null | sed '1d; s/  .*//')
}

_syscallbpf_cgroups() {
	[[ $cur ]] || cur=/sys/fs/cgroup/
	_filedir -d
}

_syscallbpf() {
	local cur prev words cword i operands=()
	local -A options=(
		[run]="--set --user"
		[attach]="--name --set --replace --fresh-maps"
		[list]="--json"
		[map]="--json"
		[probe]="--json"
		[trace]="--syscalls --output --string-limit --set --user"
	)
	_init_completion -n =: || return

	if ((cword == 1)); then
		if [[ $cur == -* ]]; then
			_syscallbpf_words --help --version
		else
			_syscallbpf_words run attach detach list map probe trace
		fi
		return
	fi

	for ((i = 2; i < cword; i++)); do
		case ${words[i]} in
		--)
			# COMP_WORDS, which this counts, is split at "=" and ":" too.
			while [[ ${COMP_WORDS[i]} != -- ]]; do ((i++)); done
			_command_offset $((i + 1))
			return
			;;
		-[sunoe] | --set | --user | --name | --output | --syscalls | --string-limit) ((i++)) ;;
		-*) ;;
		*) operands+=("${words[i]}") ;;
		esac
	done

	case $prev in
	-u | --user) _syscallbpf_offer < <(compgen -u) ;;
	-n | --name) _syscallbpf_listed list ;;
	-o | --output) _filedir ;;
	esac
	((i > cword)) && return

	if [[ $cur == -* ]]; then
		# shellcheck disable=SC2086 # a list of options
		_syscallbpf_words ${options[${words[1]}]} --help
		return
	fi

	case ${words[1]}:${#operands[@]} in
	run:0 | attach:0 | trace:0) _filedir o ;;
	run:1 | trace:1) _syscallbpf_words -- ;;
	attach:1 | list:0) _syscallbpf_cgroups ;;
	detach:* | map:1) _syscallbpf_listed list ;;
	map:0) _syscallbpf_words list dump get set delete ;;
	map:2) _syscallbpf_listed map list "${operands[1]}" ;;
	probe:*) _syscallbpf_listed probe ;;
	esac
}

complete -F _syscallbpf syscallbpf
