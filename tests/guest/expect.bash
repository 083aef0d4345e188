# shellcheck shell=bash
# What the checks of the guests share. Set `build` first, and exit with `status` in the end.

# shellcheck disable=SC2034 # the caller exits with it
status=0

# Works in the folder that KEEP names, or in one that goes with the script.
enter_folder() {
    folder=${KEEP:-$(mktemp -d)}
    [[ -v KEEP ]] || trap 'rm -rf "$folder"' EXIT
    cd "$folder" || exit
    rm -rf ./*.data*
}

# Usage: expect TITLE ARITHMETIC
expect() {
    if (($2)); then echo "ok      $1: $2"; else echo "FAILED  $1: $2" && status=1; fi
}

report() {
    "${build:?}/bin/hotspot-softirq" report "$@" 2>/dev/null
}

# Usage: query JQ-FILTER REPORT-ARGUMENT...
query() {
    report --format json -E 0 "${@:2}" | jq --raw-output "$1"
}

# Usage: count ROW REPORT-ARGUMENT...
count() {
    query "[.rows[] | select(.name == \"$1\").count] | add // 0" "${@:2}"
}

# Usage: increase PREFIX PATTERN [COLUMNS]. From PREFIX-before to PREFIX-after, in the lines of /proc/softirqs or
# /proc/interrupts that match. By default it adds up the first two CPUs.
increase() {
    awk -v line="$2" "\$0 ~ line { sum += (FILENAME ~ /after/ ? 1 : -1) * (${3:-\$2 + \$3}) } END { print sum + 0 }" "$1"-{before,after}
}

# Usage: warnings_of FILE WORKLOAD. Under emulation, the recorder can be too far behind to unwind the short programs
# that start the workload, so the warnings about those programs' stacks do not count.
warnings_of() {
    query "[.warnings[] | select(startswith(\"$2 (\") or (test(\"its callers are not known\") | not))] | length" "$1"
}
