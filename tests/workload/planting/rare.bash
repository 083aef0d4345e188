# shellcheck shell=bash disable=SC2034,SC2154
# Causes that stall a service for 20 to 200 ms, and the services that they need:
#
#   none        any                    a healthy service
#   hog         any                    nightly-backup takes its CPU
#   packets     any                    RPS steers a burst for someone else to its CPU
#   quota       any                    a job on the other CPU uses up the quota of their cgroup
#   stop        any                    SIGSTOP
#   command     redis                  KEYS
#   fork        redis                  BGSAVE of a large heap
#   fsync       redis                  it syncs its log, which has much to write, in the current folder
#   memory      threaded               it searches a mapped file that is larger than its cgroup's limit
#   mutex       threaded, go           a function in the background holds what the handlers need
#   rowlock     postgres               a transaction keeps the row
#   backend     haproxy, nginx-proxy   the backend stalls
#
# These change only how it is called:
#
#   polls       redis                  one more client waits in BLPOP, and one has subscribed
#   ipv6        any
#   reconnect   any                    a connection for each request
#   backlog     threaded               the same, and each waits 30 ms to be accepted
#   churn       any                    connections come and go, and so do short targets, each of a new binary
#   ages        threaded               connections and listeners from before and after the recording's start
#   pipeline    any but threaded       the client does not wait for replies
#   filler      redis, nginx, postgres
#                                      bytes that get no answer come 100 ms after each request
#
# A cause has some of four steps: configure_ before the service starts, prepare_ before the recording, accompany_ when
# the load starts, and stall_ for each stall.

only_for() {
    [[ " $* " == *" $service "* ]] || misused "this cause is for $*"
}

prepare_hog() {
    ((${#urgently[@]})) || cannot "it needs the right to a real-time priority"
    start taskset -c 0 "${urgently[@]}" "$programs/bursts" spin nightly-backup
    hog=$task
}

stall_hog() {
    kill -USR1 "$hog"
}

prepare_packets() {
    connect_neighbour
    start "$programs/bursts" sinks 10.2.0.255
    start "${in_client[@]}" "${urgently[@]}" "$programs/bursts" packets 10.2.0.255
    sender=$task
}

stall_packets() {
    kill -USR1 "$sender"
}

prepare_quota() {
    limit_cpu 40 "${processes[@]}"
    quota_cgroup=$cgroup
    name_culprit "${cgroup##*/}"
}

# Longer than a period, so that the quota runs out wherever in one it starts.
stall_quota() {
    (echo 0 >"$quota_cgroup/cgroup.procs" && exec env -i "$programs/timed" spin 150)
}

stall_stop() {
    local now_running
    mapfile -t now_running < <(echo "$leader" && pgrep --parent "$leader")
    kill -STOP "${now_running[@]}"
    sleep 0.06
    kill -CONT "${now_running[@]}"
}

configure_command() {
    only_for redis
    service_options+=(--enable-debug-command yes)
}

prepare_command() {
    ask 'DEBUG POPULATE 400000'
}

stall_command() {
    ask 'KEYS missing*'
}

configure_fork() {
    only_for redis
    service_options+=(--bgsave_cpulist 1)
}

# A fork takes as long as the page tables take to copy.
prepare_fork() {
    local i
    for ((i = 0; i < 4; i++)); do
        ask "SETRANGE large$i 500000000 x"
    done
}

# The signal cancels the save, which would still be running at the next one.
stall_fork() {
    ask BGSAVE
    sleep 0.05
    kill -USR1 "$(pgrep --parent "$leader")"
}

configure_fsync() {
    only_for redis
    need_disk
    service_options+=(--appendonly yes --appendfsync always --auto-aof-rewrite-percentage 0)
}

# Disks differ tenfold, so the log gets as much as this one writes in 50 ms, at its best of three tries.
prepare_fsync() {
    local i began us
    unsynced_mb=16
    for ((i = 0; i < 3; i++)); do
        dd if=/dev/zero of="$folder/probe$i" bs=1M count=32 status=none
        began=${EPOCHREALTIME/[.,]/}
        sync --data "$folder/probe$i"
        us=$((${EPOCHREALTIME/[.,]/} - began))
        ((32 * 50000 / us < unsynced_mb)) || unsynced_mb=$((32 * 50000 / us))
    done
}

# The zeros stand for earlier writes. Redis does not read its log back.
stall_fsync() {
    local logs=("$folder"/appendonlydir/*.incr.aof)
    dd if=/dev/zero bs=1M count="$unsynced_mb" status=none >>"${logs[0]}"
    ask 'SET greeting hello'
}

configure_memory() {
    only_for threaded
    need_disk
    # Past the cache, so that the pages are charged to whoever reads them first.
    dd if=/dev/zero of="$folder/archive" bs=1M count=32 oflag=direct status=none
    service_options+=(--threads 1 --archive "$folder/archive")
}

prepare_memory() {
    limit_memory 2M "$leader"
    name_culprit "${cgroup##*/}"
    ask /archive /archive /archive
}

stall_memory() {
    ask /archive
}

configure_mutex() {
    only_for threaded go
}

stall_mutex() {
    kill -USR1 "$leader"
}

configure_rowlock() {
    only_for postgres
}

stall_rowlock() {
    ask --every 70 "BEGIN; $request" COMMIT
}

configure_backend() {
    only_for haproxy nginx-proxy
    name_culprit "$backend_host:$backend_port"
}

stall_backend() {
    kill -USR1 "$backend"
}

configure_polls() {
    only_for redis
}

accompany_polls() {
    local ms=$((seconds * 1000))
    start_client --for $((ms - 500)) 'BLPOP jobs 0.5'
    start_client --for $ms --every $((2 * ms)) 'SUBSCRIBE news'
    start_client --for $ms --every 300 'PUBLISH news hello'
}

configure_ipv6() {
    address=fd00::1
    ip address add $address/64 dev service1 nodad || cannot "there is no IPv6"
    "${in_client[@]}" ip address add fd00::2/64 dev client1 nodad
}

configure_reconnect() {
    load=(--connections 4 --every 8 --reconnect)
}

configure_backlog() {
    only_for threaded
    service_options+=(--accept-delay 30)
    load=(--every 50 --reconnect)
}

prepare_churn() {
    # shellcheck disable=SC2016 # for the inner shell
    start nice -n 20 bash -c 'for ((i = 0; ; i++)); do cp /bin/ls "$0/ls$i" && "$0/ls$i" / >/dev/null; rm "$0/ls$i"; sleep 0.05; done' "$folder"
    processes+=("$task")
}

accompany_churn() {
    start_client --reconnect --every 20 --for $((seconds * 1000)) "$request"
}

is_stopped() {
    [[ $(ps -o state= -p "$1") == T ]]
}

prepare_ages() {
    only_for threaded
    start_client --connections 4 --every 4 --for 300 --stop "$request"
    early_client=$task
    await "$task" is_stopped "$task"
}

accompany_ages() {
    local port=$((port + 1))
    kill -CONT "$early_client"
    kill -USR2 "$leader"
    await "$leader" is_listening $port
    start_client --connections 4 --every 4 --for 300 "$request"
}

configure_pipeline() {
    load+=(--pipeline)
}

configure_filler() {
    load=(--connections 4 --every 100 --filler)
}
