// What the page holds. docs/commands.md describes a report's keys, of which these are the ones that are drawn.

type Figure = number | null;
type Kind = 'running' | 'softirq' | 'hardirq' | 'lock' | 'queue' | 'io' | 'blocked' | 'sleep' | 'unknown';
type Content = Node | string | null;

interface WallTime {
    comm: string | null;
    tid?: number;
    threads?: number;
    wall_ns: number;
    running_ns: Figure;
    softirq_ns: Figure;
    hardirq_ns: Figure;
    lock_spin_ns: Figure;
    lock_sleep_ns: Figure;
    other_off_cpu_ns: Figure;
    run_queue_ns: Figure;
    io_wait_ns: Figure;
    sleep_ns: Figure;
    mutex_ns: Figure;
    other_blocked_ns: Figure;
    idle_ns: Figure;
    unknown_ns: Figure;
    unwoken_ns: Figure;
    throttled_ns: Figure;
    softirq_method: string | null;
    softirq_error_ns: Figure;
    softirq_bias: string | null;
    lower_bound: boolean;
}

interface Qualified {
    total_ns: Figure;
    method: string | null;
    error_ns: Figure;
    lower_bound?: boolean;
    bias?: string | null;
}

interface Named {
    kind: string;
    name: string;
    comm?: string | null;
    tid?: Figure;
    cpu?: Figure;
    caller?: string | null;
    handler?: string | null;
    address?: string | null;
    symbol?: string | null;
    cgroup?: string | null;
}

interface Row extends Qualified, Named {
    count: Figure;
    avg_ns: Figure;
    p50_ns: Figure;
    p99_ns: Figure;
    max_ns: Figure;
    histogram: {from_ns: number; count: number}[] | null;
}

interface Slow {
    kind: string;
    name: string;
    comm: string | null;
    tid: Figure;
    cpu: Figure;
    start_ns: number;
    ns: number;
    wall_time: string | null;
    unfinished: boolean;
    partial: boolean;
    throttled: boolean;
    cpu_stall: boolean | null;
    stack: string[] | null;
}

interface LockSite {
    symbol: string | null;
    name: string;
    caller: string | null;
    program_callers: {caller: string}[];
    count: number;
    total_ns: number;
    spin_ns: number;
    lower_bound: boolean;
}

interface Cpu {
    cpu: Figure;
    softirq_ns: number;
    targets_ns: number;
    steal_ns: Figure;
}

interface Report {
    source: string;
    start_ns: number;
    end_ns: number;
    findings: {text: string}[];
    rows: Row[];
    threads: WallTime[];
    slowest: Slow[];
    locks: LockSite[];
    owners: {comm: string | null; tid: Figure; name: string; count: number; total_ns: number; stack: string | null}[];
    machine: {method: string; lower_bound: boolean; cpus: Cpu[]} | null;
    disturbed: {lock: string; delay_ns: number} | null;
    warnings: string[];
    notes: string[];
}

interface Flame {
    /** For each part of a thread's wall time */
    kinds: Kind[];
    names: string[];
    /** For each frame: the number of its parent, which comes before it, or -1; and that of its name. */
    frames: number[];
    /** For each amount of time: its innermost frame or -1; its part, plus the number of parts if merged; its nanoseconds. */
    ends: number[];
    stack_count: number;
    merged_count: number;
    merged_ns: number;
    widest_merged_ns: number;
}

interface Side {
    report: Report;
    flame: Flame;
    thread_count: number;
    began: string | null;
}

/** The keys with the four endings */
type Changes = Record<string, unknown>;

interface Comparison {
    machine: (Changes & {text: string | null}) | null;
    rows: (Changes & Named & {verdict: string | null})[];
    pools: {before: WallTime | null; after: WallTime | null}[];
    runs_before: {warnings: string[]}[];
    runs_after: {warnings: string[]}[];
    warnings: string[];
}

interface PageData {
    sides: Side[];
    comparison: Comparison | null;
}

/** A frame of the flame graph, with the time that passes the choice of kind. */
interface Frame {
    name: string;
    parent: Frame | null;
    children: Frame[];
    ns: number;
    byKind: Partial<Record<Kind, number>>;
}
