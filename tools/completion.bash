# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completes mu-run, mu-stat, mu-perf and the compiler wrappers, under the bash-completion package.
# Options, commands and tests are read from each tool's help.

# Offers those of the words in $1 that begin with what has been typed.
_softmu_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Prints a line for each option of the tool $1: its spellings, then the name of its value, if any.
_softmu_option_lines() {
	local tool=$1

	__expand_tilde_by_ref tool
	"$tool" --help 2>/dev/null | sed -nE 's/^ {2,6}(-[^ ]+( [^ ]+)*).*/\1/p' | tr -d ,
}

_softmu_options() {
	_softmu_option_lines "$1" | tr ' ' '\n' | grep '^-'
}

# _softmu_takes_value TOOL WORD
_softmu_takes_value() {
	[[ $2 == -* ]] && _softmu_option_lines "$1" | grep -v -- '\(^\| \)-[^ ]*$' | tr ' ' '\n' |
		grep -qxF -- "$2"
}

# Prints the commands or tests of the tool $1.
_softmu_names() {
	local tool=$1

	__expand_tilde_by_ref tool
	"$tool" --help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p' | sort -u
}

# Sets $operands to the words before the cursor that are neither options nor their values, and
# $first to the place of the first in COMP_WORDS, where "=" and ":" are words of their own.
_softmu_find_operands() {
	local i

	operands=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == [=:] ]]; then
			((i++))
		elif _softmu_takes_value "$1" "${COMP_WORDS[i]}"; then
			[[ ${COMP_WORDS[i + 1]} == = ]] || ((i++))
		elif [[ ${COMP_WORDS[i]} != -* ]]; then
			operands+=("${COMP_WORDS[i]}")
			first=${first:-$i}
		fi
	done
}

_softmu_run() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split operands first=

	_init_completion -s -n : || return
	_softmu_find_operands "$1"
	if [ -n "$first" ]; then
		_command_offset "$first"
	elif [ "$prev" = --bind ]; then
		_softmu_offer 'auto none'
	elif [ "$prev" = --bind-to ]; then
		_softmu_offer 'none hwthread core l3cache numa socket'
	elif [ "$prev" = --map-by ]; then
		_softmu_offer 'slot node hwthread core l3cache numa socket'
	elif [[ $prev =~ ^--?(f|(host|machine|config)file)$ ]]; then
		_filedir
	elif [[ $prev =~ ^--?(wdir|path)$ ]]; then
		_filedir -d
	elif _softmu_takes_value "$1" "$prev"; then
		return
	elif [[ $cur == -* ]]; then
		_softmu_offer "$(_softmu_options "$1")"
	else
		_command_offset "$COMP_CWORD"
	fi
}

_softmu_stat() {
	# shellcheck disable=SC2034
	local cur prev words cword split operands first=

	_init_completion -s || return
	_softmu_takes_value "$1" "$prev" && return
	_softmu_find_operands "$1"
	case $cur,${operands[*]} in
	-*) _softmu_offer "$(_softmu_options "$1")" ;;
	*,) _softmu_offer "$(_softmu_names "$1")" ;;
	*,dump) _softmu_offer atomic ;;
	*,'dump '*' '*) ;;
	*,'dump '[0-9]*) _softmu_offer 'reception service injection lane{0..7}' ;;
	esac
}

_softmu_perf() {
	# shellcheck disable=SC2034
	local cur prev words cword split

	_init_completion -s || return
	if [[ $prev == -m || $prev == --memory ]]; then
		_softmu_offer 'malloc shared'
	elif _softmu_takes_value "$1" "$prev"; then
		return
	elif [[ $cur == -* ]]; then
		_softmu_offer "$(_softmu_options "$1")"
	else
		_softmu_offer "$(_softmu_names "$1")"
	fi
}

_softmu_wrapper() {
	# shellcheck disable=SC2034
	local cur prev words cword tool=$1

	_init_completion -n : || return
	__expand_tilde_by_ref tool
	if [[ $cur == -* ]]; then
		_softmu_offer "$("$tool" -help 2>/dev/null | sed -nE 's/^  (-[^ =]+=?).*/\1/p')"
		[[ ${COMPREPLY-} != *= ]] || compopt -o nospace
		__ltrim_colon_completions "$cur"
	else
		_filedir
	fi
}

complete -F _softmu_wrapper {mpicc,mpicxx,mpicc_abi,mpicxx_abi,mpifort,mpif90,mpif77}.softmu
complete -F _softmu_run mu-run mpiexec.softmu mpirun.softmu
complete -F _softmu_stat mu-stat
complete -F _softmu_perf mu-perf
