# shellcheck shell=bash disable=SC2034
# The stage of `planted`: a folder, a second network namespace, tasks and cgroups, all of which go with the script.

folder=$(mktemp -d "$PWD/planted.XXXXXX")
in_client=(nsenter "--net=$folder/client")
started=()
cgroups=()

clean_up() {
    kill "${started[@]}" 2>/dev/null || true
    kill -CONT "${started[@]}" 2>/dev/null || true
    wait
    ((${#cgroups[@]} == 0)) || rmdir "${cgroups[@]}"
    umount "$folder"/{client,sys} 2>/dev/null || true
    rm -rf "$folder"
}
trap clean_up EXIT

cannot() {
    echo "planted: $*" >&2
    exit 77
}

misused() {
    echo "planted: $*" >&2
    exit 2
}

need() {
    command -v "$1" >/dev/null || cannot "$1 is not installed"
}

need_disk() {
    [[ $(stat --file-system --format %T "$folder") != tmpfs ]] || cannot "this folder is not on a disk"
}

# Sets `task`. Stack dumps hold the environment, so there is none.
start() {
    env -i PATH="$PATH" "$@" &
    task=$!
    started+=("$task")
}

# Usage: await PID COMMAND... Repeats the command until it succeeds, and fails if that process ends first.
await() {
    until "${@:2}"; do
        kill -0 "$1"
        sleep 0.02
    done
}

# Usage: is_listening PORT [PREFIX...]
is_listening() {
    [[ $("${@:2}" ss -Hltn "sport = $1") ]]
}

# The service has 10.N.0.1 on serviceN, and the client 10.N.0.2 on clientN.
connect() {
    ip link add name "service$1" type veth peer name "client$1" netns "$folder/client" || cannot "there is no veth"
    ip address add "10.$1.0.1/24" dev "service$1"
    ip link set "service$1" up
    "${in_client[@]}" sh -ec "ip address add 10.$1.0.2/24 dev client$1; ip link set client$1 up"
}

# sysfs shows the devices of the namespace that has mounted it. Usage: set_device FILE VALUE [PREFIX...]
set_device() {
    "${@:3}" mount -t sysfs none "$folder/sys"
    echo "$2" >"$folder/sys/class/net/$1" || cannot "a device has no $1"
    umount "$folder/sys"
}

# A second pair, whose packets RPS steers to the service's CPU.
connect_neighbour() {
    connect 2
    set_device service2/queues/rx-0/rps_cpus 1
}

# Usage: make_cgroup CONTROLLER. Sets `cgroup` to its folder.
make_cgroup() {
    local parent=/sys/fs/cgroup
    [[ ! -e $parent/$1/tasks ]] || parent+=/$1$(sed -En "s/^[0-9]+:$1(,[^:]*)?://p" /proc/self/cgroup)
    cgroup=$(mktemp --directory "$parent/planted-XXXXXX") || cannot "it cannot make a cgroup"
    cgroups+=("$cgroup")
}

# Usage: limit_cpu PERCENT PID...
limit_cpu() {
    make_cgroup cpu
    if [[ -e $cgroup/cpu.max ]]; then
        echo "${1}000 100000" >"$cgroup/cpu.max"
    else
        echo "${1}000" >"$cgroup/cpu.cfs_quota_us" || cannot "cgroups have no CPU quota"
    fi
    join_cgroup "${@:2}"
}

# Usage: limit_memory SIZE PID...
limit_memory() {
    make_cgroup memory
    if [[ -e $cgroup/memory.max ]]; then
        echo "$1" >"$cgroup/memory.max"
    else
        echo "$1" >"$cgroup/memory.limit_in_bytes" || cannot "cgroups have no memory limit"
    fi
    join_cgroup "${@:2}"
}

join_cgroup() {
    local pid
    for pid in "$@"; do
        echo "$pid" >"$cgroup/cgroup.procs"
    done
}

mkdir "$folder/sys"
touch "$folder/client"
unshare "--net=$folder/client" true
connect 1
