# shellcheck shell=bash
# Checks what record-blame has recorded against the loads' own figures. Set `here`, and source expect.bash first.

copy_blame_scripts() {
    cp "${here:?}"/{record-blame,blame-loads,../workload/holdup/stage.bash} .
}

# Usage: total_of LIST JQ-CONDITION [KEY]
total_of() {
    jq "[.$1[] | select($2).${3:-total_ns}] | add // 0" blame.json
}

# Usage: expect_near TITLE OURS TRUTH PERCENT
expect_near() {
    expect "$1" "$2 * 100 > $3 * (100 - $4) && $2 * 100 < $3 * (100 + $4)"
}

expect_hogs() {
    local hog
    for hog in heavy light; do
        expect_near "the $hog hog against schedstat" \
            "$(total_of blame ".comm == \"victim\" and .by.comm == \"$hog\" and .by.pid == $(jq .${hog}_pid victim.json) and .by.cgroup == \"/hogs\"")" \
            "$(jq .${hog}_ns victim.json)" 10
    done
    expect 'no more is blamed than was waited' \
        "$(total_of blame '.comm == "victim" and .reason == "run_queue"') * 100 < $(jq .queued_ns victim.json) * 105"
    expect 'a hog has no stack, and ends no sleep' \
        "$(total_of blame '.by.cgroup == "/hogs" and (.by.stack or .reason != "run_queue")') == 0"
    expect_near 'a wait that expires blames the timer' "$(total_of blame '.comm == "impatient" and .by.name == "timer"')" \
        "$(jq .mutex_ns expire.json)" 20
}

expect_holders() {
    local long short
    long=$(total_of blame '.reason == "mutex" and (.by.stack | index("hold_long"))')
    short=$(total_of blame '.reason == "mutex" and (.by.stack | index("hold_short"))')
    # The emulator runs one CPU at a time, so a woken waiter can be far later than on a machine.
    expect_near 'two holders share the waiting for a mutex' "$((100 * long / (short + 1)))" \
        "$(jq '100 * .long_ns / .short_ns | floor' holders.json)" 40
}

expect_limits() {
    expect 'a quota blames its cgroup' \
        "$(total_of blame '.comm == "throttled" and .by.name == "CPU quota" and .by.cgroup == "/targets/quota"') * 2 > $(jq .wall_ns quota.json)"
    expect 'faults are waits for memory' "$(total_of threads '.comm == "reader"' memory_ns) * 2 > $(jq .sleep_ns faults.json)"
    # Under emulation a fault is mostly running time, so that there may be no finding. Those before the limit have none.
    expect 'faults name their limit' "$(report --format folded --wall blame.data |
        awk '/^reader;.*;\[memory] memory.max of 4 MiB in \/targets\/memory / { ns += $NF } END { printf "%d", ns }') * 5 > $(jq .sleep_ns faults.json)"
}

expect_deadlock() {
    local stacks='[.waits[] | select(.mutex and (.stack | index("lock_forwards") or index("lock_backwards"))
        or (.blocked | not) and (.stack | index("stay_idle"))).comm] | unique | length'
    expect 'a deadlock and an idle thread have their stacks' "$(jq "$stacks" blame.json) == 3"
    expect 'and so in each interval of top' "$(jq --slurp "map($stacks) | add" blame-top.json) == 2 * 3"
}

# The client is a target too, so its requests are also upstream calls.
expect_requests() {
    local sent
    sent=$(jq .requests client.json)
    expect 'requests against the client' "$(total_of requests '.port == 80 and (.merged | not)' count) == $sent"
    expect 'upstream calls likewise' "$(total_of upstreams '.address == "127.0.0.1" and .port == 80' count) == $sent"
    expect_near 'the longest request' "$(total_of requests '.port == 80' max_ns)" "$(jq '[.slow[].ns] | max' client.json)" 5
    expect 'a stop is an incident' "$(jq '[.incidents[] | select(.port == 80).parts[] | select(.cause == "stopped").ns] | add // 0' blame.json) > 400000000"
}

expect_blame() {
    query . blame.data >blame.json
    expect_hogs
    expect_holders
    expect_limits
    expect_deadlock
    expect_requests
}
