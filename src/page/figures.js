// How figures and kinds are written.
/* exported KINDS, KIND_TITLES, duration, percent, count, qualifier, kindStyle, legend, threadName, rowName */

/** @type {Record<Kind, string>} */
const KIND_TITLES = {
    running: 'running',
    softirq: 'softirq',
    hardirq: 'hardirq',
    lock: 'kernel lock',
    queue: 'run queue',
    io: 'I/O',
    blocked: 'blocked',
    sleep: 'sleep',
    unknown: 'unknown',
};
const KINDS = /** @type {Kind[]} */ (Object.keys(KIND_TITLES));

/** @type {(ns: Figure) => string} */
function duration(ns) {
    if (ns === null)
        return '?';
    const unit = Math.min(3, Math.max(0, Math.floor(Math.log10(ns / 0.999995) / 3)));
    return `${(ns / 1000 ** unit).toFixed(unit ? 2 : 0)} ${['ns', '\u00b5s', 'ms', 's'][unit]}`;
}

/** @type {(part: number, whole: number) => string} */
function percent(part, whole) {
    return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/** @type {(number: Figure) => string} */
function count(number) {
    return number === null ? '?' : number.toLocaleString('en');
}

/**
 * The method and the bound of a figure, and what else is wrong with it.
 * @type {(figure: Qualified) => string}
 */
function qualifier(figure) {
    const bound = figure.error_ns ? ` \u00b1${duration(figure.error_ns)}` : '';
    return [(figure.method ?? 'time unknown') + bound, figure.lower_bound && 'at least', figure.bias].filter(Boolean).join(', ');
}

/** @type {(kind: Kind) => string} */
function kindStyle(kind) {
    return `background: var(--${kind}); color: var(--on-${kind}, #111);`;
}

/** @type {(texts: Partial<Record<Kind, string>>) => HTMLElement[]} */
function legend(texts) {
    return KINDS.filter(kind => kind in texts).map(kind =>
        element('span', {'data-kind': kind},
            element('span', {class: 'swatch', style: kindStyle(kind)}), `${KIND_TITLES[kind]} ${texts[kind]}`));
}

/** @type {(thread: {comm?: string | null, tid?: Figure, threads?: number}) => string} */
function threadName(thread) {
    const which = thread.threads ? `${thread.threads} ${thread.threads > 1 ? 'threads' : 'thread'}` : thread.tid;
    return `${thread.comm ?? '?'} (${which ?? 'not recorded'})`;
}

/** @type {(row: Named) => string} */
function rowName(row) {
    const key = 'tid' in row ? threadName(row) : 'cpu' in row ? `CPU ${row.cpu ?? '?'}` : row.caller ?? row.handler ?? row.cgroup;
    return [row.kind, row.name, row.address, row.symbol, key].filter(Boolean).join(' ');
}
