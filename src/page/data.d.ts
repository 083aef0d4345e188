// What the page holds. docs/commands.md describes a report's keys, of which these are the ones that are drawn.

type Figure = number | null;
type Kind = 'running' | 'softirq' | 'hardirq' | 'lock' | 'queue' | 'io' | 'blocked' | 'memory' | 'upstream' | 'sleep' | 'unknown';
type Content = Node | string | null;

/** A part of a thread's wall time. A thread has it under the key with "_ns". */
interface Part {
    key: string;
    kind: Kind;
    title: string;
    meaning: string | null;
    is_idle: boolean;
}

interface WallTime {
    [part: `${string}_ns`]: Figure;
    comm: string | null;
    tid?: number;
    threads?: number;
    wall_ns: number;
    softirq_method: string | null;
    lower_bound: boolean;
}

/** A thread, or a pool of four or more */
interface Lane extends WallTime {
    label: string;
}

interface Row {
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
    total_ns: Figure;
    lower_bound: boolean;
    histogram: {from_ns: number; count: number}[] | null;
}

interface Slow {
    kind: string;
    name: string;
    comm: string | null;
    tid: Figure;
    cpu: Figure;
    start_ns: number;
    wall_time: string | null;
    ns: number;
    unfinished: boolean;
    partial: boolean;
    throttled: boolean;
    cpu_stall: boolean | null;
    stack: string[] | null;
}

interface IncidentPart {
    kind: Kind;
    ns: number;
    method: string;
    phrase: string;
    thread: string;
    culprit: string;
    stack: string[] | null;
    by: {stack: string[] | null} | null;
    /** The innermost of each stack that are the kernel's */
    kernel_frames: number;
    culprit_kernel_frames: number;
}

interface Incident {
    number: number;
    start_ns: number;
    ns: number;
    port: Figure;
    requests: Figure;
    unfinished: boolean;
    text: string;
    gist: string;
    /** The largest. They need not add up. */
    parts: IncidentPart[];
}

/** Where the stacks of a finding are. Its times count from the recording's start. */
interface Evidence {
    lane: Figure;
    kind: string;
    search: string;
    is_of_machine: boolean;
    from: Figure;
    to: Figure;
}

interface Report {
    source: string;
    recording: {host: string | null; kernel: string | null; start: string | null; filters: string[]; command: string | null};
    start_ns: number;
    end_ns: number;
    findings: {text: string; incident: Figure}[];
    rows: Row[];
    threads: WallTime[];
    slowest: Slow[];
    disturbed: {lock: string; delay_ns: number} | null;
    warnings: string[];
    notes: string[];
}

/** The start counts from the recording's, and can lie before it. */
interface Slices {
    start: number;
    step: number;
    count: number;
}

/** A number for each slice. -N repeats the one before it N times, and zeros at the end are left out. */
type Packed = number[];

interface Series {
    slices: Slices;
    /** For each lane: each part that is not idle, and then its wall time. Only their proportions count. */
    lanes: Packed[][];
    /** For each class of lengths, the requests that were answered */
    ports: {port: number; counts: Packed[]; longest: Packed}[];
    port_count: number;
    classes_per_doubling: number;
}

interface Flame {
    slices: Slices;
    names: string[];
    /**
     * For each frame: how far back its parent is, or 0 for a lane, whose name is its number; and twice the number of its
     * name, plus 1 in the kernel.
     */
    frames: number[];
    /**
     * For each amount of time: how far on its innermost frame is from the previous one's; its part, or the number of parts plus
     * its cause; 1 if merged, plus 2 without a stack; and its nanoseconds. A cause then has its incident. A part has a number of
     * runs, each with how far on its first slice is, its further slices, and its weight.
     */
    ends: number[];
}

interface TableRow {
    label: string;
    indent: number;
    heading: boolean;
    cells: string[];
    remark: string;
    below: string;
}

/** A piece of the text report */
interface Block {
    title?: string;
    rows?: TableRow[];
    text?: string;
}

interface Side {
    report: Report;
    file: string | null;
    subject: string;
    /** The start and the length of the whole recording, whatever the filters */
    origin_ns: number;
    recorded_ns: number;
    lanes: Lane[];
    thread_lanes: number[];
    lanes_method: string;
    series: Series;
    flame: Flame;
    incidents: Incident[];
    incident_count: number;
    evidence: Evidence[];
    slowest: {culprit: string; kernel_frames: number}[];
    tables: Record<'requests' | 'blame' | 'intervals' | 'locks' | 'machine' | 'quality', Block[]>;
}

interface Comparison {
    machine: {text: string | null; verdict: string | null} | null;
    tables: Block[];
    pools: {before: WallTime | null; after: WallTime | null}[];
    runs_before: {warnings: string[]}[];
    runs_after: {warnings: string[]}[];
    warnings: string[];
}

interface PageData {
    parts: Part[];
    cause_kinds: Kind[];
    sides: Side[];
    comparison: Comparison | null;
}

// The scripts' own

/** What the address holds. An empty text is the default. */
type View = Record<'recording' | 'range' | 'thread' | 'kind' | 'zoom' | 'search' | 'incident' | 'port' | 'frames', string>;

/** In nanoseconds since the recording's start */
interface Period {
    from: number;
    to: number;
}

/** A part of the page that follows the view */
interface Section {
    element: HTMLElement;
    show(view: View): void;
}

interface FlameEnd {
    frame: number;
    lane: number;
    part: number;
    kind: Kind;
    flags: number;
    ns: number;
    incident: number;
    /** Where its runs are among the numbers */
    runsAt: number;
    runCount: number;
}

/** A frame of the flame graph, with the time that passes the view. */
interface Frame {
    name: string;
    role: 'all' | 'thread' | 'program' | 'kernel' | 'cause';
    parent: Frame | null;
    children: Frame[];
    ns: number;
    byKind: Partial<Record<Kind, number>>;
    /** Of a thread: what stays the same in another recording */
    comm?: string;
    /** In a comparison: the nanoseconds a second, before and after */
    rates?: [number, number];
}

interface FlameTree {
    root: Frame;
    mergedNs: number;
    stacklessNs: number;
}

/** Its place and its width are shares of the graph's. It can stand for several frames, of which `frame` is the first. */
interface Box {
    frame: Frame;
    folded: Frame[];
    row: number;
    x: number;
    width: number;
    parent: Box | null;
    children: Box[];
}
