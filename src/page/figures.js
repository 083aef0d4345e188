// How figures and kinds are written. The times are as in the text report.
/* exported data, KINDS, KIND_TITLES, duration, roughDuration, percent, count, plural, total, kindStyle, legendEntry, threadName */

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

/** @type {Record<Kind, string>} */
const KIND_TITLES = {
    softirq: 'Softirq',
    hardirq: 'Hardirq',
    lock: 'Kernel lock',
    queue: 'Run queue',
    io: 'I/O',
    blocked: 'Blocked',
    memory: 'Memory',
    upstream: 'Upstream',
    running: 'Running',
    sleep: 'Idle',
    unknown: 'Unknown',
};
const KINDS = /** @type {Kind[]} */ (Object.keys(KIND_TITLES));

/** @type {Partial<Record<Kind, string>>} */
const KIND_MEANINGS = {
    softirq: 'kernel work that takes the CPU',
    hardirq: 'device or timer interrupt',
    lock: 'waiting for one',
    queue: 'waiting for a CPU',
    io: 'waiting for a disk',
    blocked: 'waiting with work to do, as for a mutex',
    memory: 'page faults and reclaim',
    upstream: 'waiting for another server',
    sleep: 'asleep, and not known to have work',
    unknown: 'the recording does not tell',
};

/** @type {(ns: number, limit: number, digitsOf: (value: number) => number) => string} */
function withUnit(ns, limit, digitsOf) {
    let unit = 0;
    for (; ns >= limit && unit < 3; unit++)
        ns /= 1000;
    return `${ns.toFixed(unit && digitsOf(ns))} ${['ns', 'us', 'ms', 's'][unit]}`;
}

/** @type {(ns: number) => string} */
function duration(ns) {
    return withUnit(ns, 999.995, () => 2);
}

/** @type {(ns: number) => string} Three digits */
function roughDuration(ns) {
    return withUnit(ns, 999.5, value => Number(value < 9.995) + Number(value < 99.95));
}

/** @type {(part: number, whole: number) => string} */
function percent(part, whole) {
    return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/** @type {(number: number) => string} */
function count(number) {
    return number.toLocaleString('en');
}

/** @type {(number: number, noun: string) => string} */
function plural(number, noun) {
    return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** @type {(numbers: Iterable<number>) => number} */
function total(numbers) {
    let sum = 0;
    for (const number of numbers)
        sum += number;
    return sum;
}

/** @type {(kind: Kind) => string} */
function kindStyle(kind) {
    return `background: var(--${kind}); color: var(--on-${kind}, #111);`;
}

/** @type {(kind: Kind, figures?: string) => HTMLElement} */
function legendEntry(kind, figures) {
    const meaning = KIND_MEANINGS[kind];
    return element('span', {'data-kind': kind}, element('span', {class: 'swatch', style: kindStyle(kind)}), KIND_TITLES[kind],
        meaning ? element('span', {class: 'faint'}, ` (${meaning})`) : null, figures ? ` ${figures}` : null);
}

/** @type {(thread: {comm?: string | null, tid?: Figure, threads?: number}) => string} */
function threadName(thread) {
    return `${thread.comm ?? '?'} (${thread.threads ? plural(thread.threads, 'thread') : thread.tid ?? 'not recorded'})`;
}
