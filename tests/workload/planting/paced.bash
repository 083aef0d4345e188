# shellcheck shell=bash disable=SC2034,SC2154
# Runs the steps of rare.bash's causes under a moderate load. Prints lines of JSON: one from each client that ran
# during the recording, as client/main.c describes it, and one for each `culprit` whose name only the script knows.

# 2,000 requests a second. A cause can change it.
load=(--connections 8 --every 4)
stalls=${STALLS:-3}
clients=()

# Usage: start_client OPTION... REQUEST...
start_client() {
    start "${in_client[@]}" "${urgently[@]}" "$programs/client" "$protocol" "$address" "$port" "$@" >>"$folder/truth"
    clients+=("$task")
}

# The same, but waits for it.
ask() {
    start_client "$@"
    unset 'clients[-1]' 'started[-1]'
    wait "$task"
}

name_culprit() {
    echo "{\"culprit\": \"$1\"}" >>"$folder/culprits"
}

has_step() {
    declare -F "${1}_$2" >/dev/null
}

each_cause() {
    local cause
    for cause in "${causes[@]}"; do
        if has_step "$1" "$cause"; then "${1}_$cause"; fi
    done
}

microseconds() {
    echo "${EPOCHREALTIME//[.,]/}"
}

# The causes take turns, at even distances.
plant_stalls() {
    local cause stalling=() turn turns start wait
    for cause in "${causes[@]}"; do
        if has_step stall "$cause"; then stalling+=("$cause"); fi
    done
    turns=$((stalls * ${#stalling[@]})) start=$(microseconds)
    for ((turn = 0; turn < turns; turn++)); do
        wait=$((start + seconds * 1000000 * (2 * turn + 1) / (2 * turns) - $(microseconds)))
        ((wait <= 0)) || sleep "${wait}e-6"
        "stall_${stalling[turn % ${#stalling[@]}]}"
    done
}

# Only what is planted may stall the service, so all else stays off its CPU, or at least yields to it.
take_precedence() {
    taskset --pid --cpu-list 1 $$ >/dev/null
    renice --priority -20 --pid $$ >/dev/null 2>&1 || true
    urgently=(chrt --fifo 1)
    "${urgently[@]}" true 2>/dev/null || urgently=()
}

# The recording lasts until its command gets a line.
start_recording() {
    local targets
    targets=$(IFS=, && echo "${processes[*]}")
    coproc recording { exec env -i PATH="$PATH" nice -n 20 "$@" -p "$targets" -- sh -c 'echo; read -r _'; }
    recorder=$!
    started+=("$recorder")
    read -r -u "${recording[0]}" _
}

record_paced() {
    local cause client
    for cause in "${causes[@]}"; do
        compgen -A function -X "!*_$cause" | grep --quiet -E '^(configure|prepare|accompany|stall)_' ||
            [[ $cause == none ]] || misused "there is no rare cause $cause"
    done
    take_precedence
    each_cause configure
    start_service
    each_cause prepare
    # What was asked so far is outside the recording.
    : >"$folder/truth"
    touch "$folder/culprits"

    start_recording "$@"
    start_client "${load[@]}" --for $((seconds * 1000)) "$request"
    each_cause accompany
    plant_stalls
    for client in "${clients[@]}"; do
        wait "$client"
    done
    echo >&"${recording[1]}"
    wait "$recorder"
    cat "$folder"/{truth,culprits}
}
