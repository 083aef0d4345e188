# Sums softirq time from perf's own reading of a lossless recording:
#   perf script -i FILE -G --ns --show-switch-events --show-task-events -F comm,tid,cpu,time,event,trace |
#       awk -f net-times.awk
# -v with_waits=1 adds the sum of the scheduler's waits, and -v only_tid=N leaves out other threads.
# If the clock samples have no CPU, name the fields as -F trace:comm,...
match($0, / -?[0-9]+ \[[0-9]+\] +[0-9]+\.[0-9]+: /) {
    split(substr($0, RSTART, RLENGTH), head, " ")
    cpu = head[2]
    tid = head[1] == -1 ? running[cpu] : head[1]
    if (head[1] != -1 && !/PERF_RECORD_(COMM|FORK)/)
        running[cpu] = tid
    thread = tid == 0 ? cpu : tid
    gsub(/[.:]/, "", head[3])
    now = head[3] + 0
}

function resume(who) {
    if (who in out_since) {
        away[who] += now - out_since[who]
        delete out_since[who]
    }
}

/PERF_RECORD_FORK/ { next }
/PERF_RECORD_EXIT/ { exited[thread] = 1; next }
/sched_switch:/ { out_since[thread] = now; match($0, /next_pid=[0-9]+/); resume(substr($0, RSTART + 9, RLENGTH - 9) + 0); next }
/PERF_RECORD_SWITCH.* OUT/ { wait_since[thread] = now; if (!(thread in out_since)) out_since[thread] = now; next }
/PERF_RECORD_SWITCH.* IN/ { if (wait_since[thread] && (!only_tid || tid == only_tid)) waits += now - wait_since[thread]; resume(thread); next }
/softirq_entry:/ { start[thread] = now; away[thread] = nested[thread] = depth[thread] = 0; delete out_since[thread]; next }
/irq_work_entry:/ { next }
/_entry:/ { if (depth[thread]++ == 0) hardirq_start[thread] = now; next }

/softirq_exit:/ {
    if (!(thread in start) || (only_tid && tid != only_tid))
        next
    match($0, /action=[A-Z_]+/)
    name = substr($0, RSTART + 7, RLENGTH - 7)
    net = now - start[thread] - away[thread] - nested[thread]
    delete start[thread]
    count[name]++
    total[name] += net
    if (net > longest[name])
        longest[name] = net
    if (tid != 0 && !(thread in exited) && $1 !~ /^(ksoftirqd|ktimers|irq)\//)
        delay[name] += net
    next
}

/_exit:/ { if (depth[thread] > 0 && --depth[thread] == 0) nested[thread] += now - hardirq_start[thread] }

END {
    if (with_waits)
        printf "waits %.0f\n", waits
    for (name in count)
        printf "net %s count %d total %.0f max %.0f off-cpu %.0f\n", name, count[name], total[name], longest[name], delay[name] | "sort"
}
