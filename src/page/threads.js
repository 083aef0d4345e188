// Each thread's wall time as a bar.
/* exported threadBar, threadsSection */

const FIRST_THREADS = 8;

/** @type {(time: WallTime) => [Kind, string, number][]} */
function partsOf(time) {
    const rest = time.idle_ns !== null ? 'idle' : time.sleep_ns !== null ? 'sleep' : 'off-CPU';
    /** @type {[Kind, string, Figure][]} */
    const parts = [
        ['running', 'running', time.running_ns],
        ['softirq', 'softirq', time.softirq_ns],
        ['hardirq', 'hardirq', time.hardirq_ns],
        ['lock', 'kernel spin', time.lock_spin_ns],
        ['lock', 'kernel lock', time.lock_sleep_ns],
        ['queue', 'run queue', time.run_queue_ns],
        ['io', 'I/O', time.io_wait_ns],
        ['blocked', 'mutex', time.mutex_ns],
        ['blocked', 'blocked', time.other_blocked_ns],
        ['sleep', rest, time.idle_ns ?? time.sleep_ns ?? time.other_off_cpu_ns],
        ['unknown', 'unknown', time.unknown_ns],
    ];
    return parts.flatMap(([kind, title, ns]) => ns ? [[kind, title, ns]] : []);
}

/** @type {(time: WallTime, kind: Kind) => string} */
function doubtAbout(time, kind) {
    const unwoken = time.unwoken_ns ?? 0;
    const {softirq_method: method, softirq_bias: bias} = time;
    if (kind === 'softirq' && (method !== 'measured' || bias))
        return ` (${qualifier({total_ns: time.softirq_ns, method, error_ns: time.softirq_error_ns, bias})})`;
    if (kind === 'queue' && unwoken > time.wall_ns / 1000)
        return ` (at least; up to ${duration(unwoken)} more)`;
    return kind === 'queue' && time.throttled_ns ? ` (${percent(time.throttled_ns, time.wall_ns)} under a quota)` : '';
}

/** @type {(time: WallTime, label: string) => HTMLElement} */
function threadBar(time, label) {
    const parts = partsOf(time);
    const boxes = parts.map(([kind, title, ns]) => element('span',
        {style: `${kindStyle(kind)} width: ${100 * ns / time.wall_ns}%;`, title: `${title}: ${duration(ns)}`, 'data-ns': `${ns}`},
        ns > time.wall_ns / 12 ? title : ''));
    const shares = parts.filter(([kind, , ns]) => ns >= time.wall_ns / 2000 || doubtAbout(time, kind))
        .map(([kind, title, ns]) => `${title} ${percent(ns, time.wall_ns)}${doubtAbout(time, kind)}`);
    return element('div', {class: 'thread', 'data-tid': `${time.tid ?? ''}`},
        element('span', {}, label),
        element('div', {class: 'bar'}, ...boxes),
        element('div', {class: 'faint'}, `${duration(time.wall_ns)}${time.lower_bound ? ', parts are lower bounds' : ''}`),
        element('div', {class: 'faint'}, shares.join(' \u00b7 ')));
}

/** @type {(time: WallTime) => number} */
function activeNs(time) {
    return partsOf(time).reduce((sum, [kind, , ns]) => kind === 'sleep' || kind === 'unknown' ? sum : sum + ns, 0);
}

/** @type {(side: Side) => HTMLElement} */
function threadsSection(side) {
    const threads = [...side.report.threads].sort((first, second) => activeNs(second) - activeNs(first));
    const bars = threads.map(thread => threadBar(thread, threadName(thread)));
    const rest = bars.slice(FIRST_THREADS);
    const hidden = side.thread_count - threads.length;
    const inside = Object.entries({softirqs: threads[0]?.softirq_ns, hardirqs: threads[0]?.hardirq_ns, locks: threads[0]?.lock_spin_ns})
        .filter(([, ns]) => ns === null).map(([name]) => name).join(', ');
    return element('section', {id: 'threads'},
        element('h2', {}, 'Each thread\u2019s wall time'),
        element('p', {class: 'note'}, threads.length
            ? `Measured, unless a share says otherwise.${inside && ` Not recorded, and so inside the others: ${inside}.`}`
            : 'This recording, or this filter, does not tell.'),
        ...messagesAbout(side.report, 'threads'),
        ...bars.slice(0, FIRST_THREADS),
        rest.length ? element('details', {}, element('summary', {}, `${count(rest.length)} more`), ...rest) : null,
        hidden ? element('p', {class: 'note'}, `${count(hidden)} less busy threads are only in the flame graph. -E 0 lists all.`) : null);
}
