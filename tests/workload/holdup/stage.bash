# shellcheck shell=bash
# For scripts that run `holdup`: tasks in the background and cgroups, both of which go with the script.

tasks=()
cgroups=()

stop_tasks() {
    ((${#tasks[@]} == 0)) || kill -KILL "${tasks[@]}"
    wait "${tasks[@]}" 2>/dev/null || true
    tasks=()
}

clean_up() {
    stop_tasks
    ((${#cgroups[@]} == 0)) || rmdir "${cgroups[@]}"
}
trap clean_up EXIT

# Usage: start COMMAND... Returns once it has said that it is ready, and sets `task`.
start() {
    local output
    exec {output}< <(exec env -i "$@")
    task=$!
    read -r -u "$output" _ || { wait $task; exit; }
    exec {output}<&-
    tasks+=("$task")
}

# Usage: make_cgroup [CONTROLLER]. Makes one below this script's own, and sets its `cgroup` folder and `cgroup_path`.
make_cgroup() {
    local top own
    if [[ $# == 1 ]] && top=$(findmnt --noheadings --first-only --types cgroup --options "$1" --output TARGET); then
        own=$(sed -En "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
    else
        top=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || exit 77
        own=$(sed -n 's/^0:://p' /proc/self/cgroup)
        [[ $# == 0 ]] || grep --quiet --word-regexp "$1" "$top$own/cgroup.subtree_control" || exit 77
    fi
    cgroup=$(mktemp --directory "$top${own%/}/holdup-XXXXXX") || exit 77
    cgroups+=("$cgroup")
    # shellcheck disable=SC2034 # for the caller
    cgroup_path=${cgroup#"$top"}
}
