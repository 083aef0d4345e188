# shellcheck shell=bash disable=SC2034,SC2154
# Causes that last, in nginx or Redis at full load. Prints the packets that the service sent a second, and how far its
# worker's run-queue time in schedstat rose during the recording.
#
#   none          a healthy service
#   chain         3,000 nftables rules for what the service receives. The client's calls run them.
#   reply-chain   the same for what it sends, so that its own calls run them
#   reply-set     those addresses in one set, which is the cure
#   hog           another process spins on its CPU
#   quota         its cgroup may use a fifth of a CPU
#   neighbour     RPS steers a flood for someone else to its CPU
#   fsync         Redis syncs each write, and nginx its log, in the current folder
#   rps, napi     RPS or threaded NAPI takes the softirqs of its replies away

blocked_addresses() {
    for ((i = 0; i < 3000; i++)); do
        echo "11.$((i / 250)).$((i % 250)).1"
    done
}

# Takes the rules on its input.
firewall() {
    printf 'table ip planted { chain input { type filter hook input priority 0\n%s\n}; }\n' "$(cat)"
}

long_chain() {
    blocked_addresses | sed 's/.*/ip saddr & counter drop/' | firewall
}

address_set() {
    echo "ip saddr { $(blocked_addresses | paste --serial --delimiters=,) } counter drop" | firewall
}

sync_each_write() {
    need_disk
    service_options=(--appendonly yes --appendfsync always)
    [[ $service == nginx ]] || return 0
    access_log=$folder/access.log
    touch "$access_log"
    chattr +S "$access_log" || cannot "this file system has no synchronous files"
}

load_nginx() {
    start "${in_client[@]}" taskset -c 1 wrk -t1 -c16 -d"$((seconds + 60))" http://10.1.0.1/ >/dev/null
}

load_redis() {
    start "${in_client[@]}" taskset -c 1 redis-benchmark -h 10.1.0.1 -p "$port" -c 16 -n 1000000000 -q -t set >/dev/null
}

plant() {
    case $1 in
    none | fsync) ;;
    chain) long_chain | nft -f - || cannot "there is no nftables" ;;
    reply-chain) long_chain | "${in_client[@]}" nft -f - || cannot "there is no nftables" ;;
    reply-set) address_set | "${in_client[@]}" nft -f - || cannot "there is no nftables" ;;
    hog) start taskset -c 0 sh -c 'while :; do :; done' ;;
    quota) limit_cpu 20 "$worker" ;;
    neighbour)
        connect_neighbour
        start "$programs/timed" sink "$(((seconds + 60) * 1000))"
        start "${in_client[@]}" taskset -c 1 "$programs/timed" flood 10.2.0.1 "$(((seconds + 60) * 1000))"
        ;;
    rps) set_device client1/queues/rx-0/rps_cpus 2 "${in_client[@]}" ;;
    napi)
        # veth polls only if the receiver has GRO and the sender has no TSO.
        ethtool -K service1 tso off >/dev/null
        "${in_client[@]}" ethtool -K client1 gro on
        set_device client1/threaded 1 "${in_client[@]}"
        ;;
    *) misused "there is no cause $1" ;;
    esac
}

sent_packets() {
    awk '$1 == "service1:" { print $11 }' /proc/self/net/dev
}

record_steady() {
    local cause packets
    [[ $service == nginx || $service == redis ]] || misused "$service needs --rare"
    [[ " ${causes[*]} " != *' fsync '* ]] || sync_each_write
    start_service
    sleep 0.2
    for cause in "${causes[@]}"; do
        plant "$cause"
    done
    "load_$service"
    sleep 0.3

    packets=$(sent_packets)
    env -i PATH="$PATH" "$@" -p "$worker" -- sh -c \
        "cut -d' ' -f2 /proc/$worker/schedstat; sleep $seconds; cut -d' ' -f2 /proc/$worker/schedstat" >"$folder/queue"
    echo "$((($(sent_packets) - packets) / seconds)) $(($(tail -1 "$folder/queue") - $(head -1 "$folder/queue")))"
}
