// The tables and histograms of softirqs, hardirqs and lock waits.
/* exported intervalsSection, locksSection, machineSection */

const MAX_HISTOGRAMS = 12;
const OWNER_FRAMES = 5;

/** @type {(row: Row) => HTMLElement} */
function histogramOf(row) {
    const buckets = row.histogram ?? [];
    const largest = Math.max(...buckets.map(bucket => bucket.count));
    const style = kindStyle(KINDS.find(kind => kind === row.kind) ?? 'unknown');
    const lines = [];
    for (let from = buckets[0].from_ns; from <= buckets[buckets.length - 1].from_ns; from = 2 * from || 1) {
        const number = buckets.find(bucket => bucket.from_ns === from)?.count ?? 0;
        lines.push(element('div', {class: 'bucket'}, element('span', {}, duration(from)), element('span', {}, count(number)),
            element('span', {style: `${style} width: ${100 * number / largest}%; min-width: ${number ? 2 : 0}px;`})));
    }
    return element('div', {class: 'histogram'}, element('h3', {}, `${rowName(row)}${row.lower_bound ? ' (a part)' : ''}`), ...lines);
}

/** @type {(report: Report) => HTMLElement} */
function intervalsSection(report) {
    const rows = report.rows.map(row => [
        rowName(row), count(row.count), element('span', {'data-ns': `${row.total_ns}`}, duration(row.total_ns)), qualifier(row),
        ...[row.avg_ns, row.p50_ns, row.p99_ns, row.max_ns].map(duration),
    ]);
    const drawn = report.rows.filter(row => row.histogram?.length).sort((first, second) => (second.total_ns ?? 0) - (first.total_ns ?? 0));
    return element('section', {id: 'intervals'},
        element('h2', {}, 'Softirqs, hardirqs and kernel lock waits'),
        ...messagesAbout(report, 'intervals'),
        table(['Name', 'Count', 'Total', 'Method, 95% bound', 'Average', 'p50', 'p99', 'Maximum'], [0, 3], rows),
        element('h2', {}, 'Their lengths'),
        element('p', {class: 'note'}, drawn.length
            ? `How many took from this long up to twice that, for the ${Math.min(drawn.length, MAX_HISTOGRAMS)} largest rows.`
            : 'A histogram needs the length of each interval of a row, which none of these has.'),
        element('div', {class: 'histograms'}, ...drawn.slice(0, MAX_HISTOGRAMS).map(histogramOf)));
}

/** @type {(report: Report) => HTMLElement | null} */
function locksSection({locks, owners}) {
    const sites = locks.map(site => [
        site.symbol ?? '(no name)', site.name, [site.caller ?? '?', site.program_callers[0]?.caller].filter(Boolean).join(' < '),
        count(site.count), `${site.lower_bound ? 'at least ' : ''}${duration(site.total_ns)}`, duration(site.spin_ns),
    ]);
    const holders = owners.map(owner => [
        threadName(owner), owner.name, (owner.stack ?? '').split(';').reverse().slice(0, OWNER_FRAMES).join(' < '),
        count(owner.count), duration(owner.total_ns),
    ]);
    if (!sites.length && !holders.length)
        return null;
    return element('section', {id: 'locks'},
        element('h2', {}, 'The costliest kernel locks (measured)'),
        sites.length ? table(['Lock', 'Type', 'Callers', 'Waits', 'Total', 'Spinning'], [0, 1, 2], sites) : null,
        holders.length ? table(['Owner', 'Type', 'In', 'Waits', 'Total'], [0, 1, 2], holders) : null);
}

/** @type {(report: Report) => HTMLElement | null} */
function machineSection({machine}) {
    return machine && element('section', {id: 'machine'},
        element('h2', {}, `The machine\u2019s softirq time (${machine.method}${machine.lower_bound ? ', at least' : ''})`),
        table(['CPU', 'Total', 'The targets paid', 'Share', 'Steal'], [], machine.cpus.map(cpu => [
            count(cpu.cpu), duration(cpu.softirq_ns), duration(cpu.targets_ns),
            percent(cpu.targets_ns, cpu.softirq_ns), duration(cpu.steal_ns),
        ])));
}
