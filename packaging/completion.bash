# shellcheck shell=bash
# Bash completion for hotspot-softirq. Commands and options are read from --help.

_hotspot_softirq() {
    local program=$1 word=$2 previous=$3 choices
    if ((COMP_CWORD == 1)); then
        choices="$("$program" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p') --help --version"
    elif [[ ${COMP_WORDS[1]} == top && $previous == --by ]]; then
        choices='thread process cgroup'
    elif [[ ${COMP_WORDS[1]} == top && $previous == --format ]]; then
        choices='table json'
    elif [[ $previous == --by ]]; then
        choices='name thread cpu caller handler address cgroup'
    elif [[ $previous == --backend ]]; then
        choices='auto bpf perf'
    elif [[ $previous == --format ]]; then
        choices='table json csv folded lkp html trace'
    elif [[ $previous == --charge ]]; then
        choices="$("$program" open --help | sed -n 's/.*any of \([^ ]*\),.*/\1/p' | tr , ' ') none"
    elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep --only-matching -- '--[a-z][a-z-]*')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _hotspot_softirq hotspot-softirq hotspot-softirq-static
