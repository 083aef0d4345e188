// The details: the report's tables, the histograms, and the slowest single interrupts and waits.
/* exported detailSections */

const MAX_HISTOGRAMS = 12;

/** @type {(row: Row) => string} */
function rowName(row) {
    const key = 'tid' in row ? threadName(row) : 'cpu' in row ? `CPU ${row.cpu ?? '?'}` : row.caller ?? row.handler ?? row.cgroup;
    return [row.kind, row.name, row.address, row.symbol, key].filter(Boolean).join(' ');
}

/** @type {(row: Row) => HTMLElement} */
function histogramOf(row) {
    const buckets = row.histogram ?? [];
    const largest = Math.max(...buckets.map(bucket => bucket.count));
    const style = kindStyle(KINDS.find(kind => kind === row.kind) ?? 'unknown');
    const lines = [];
    for (let from = buckets[0].from_ns; from <= buckets[buckets.length - 1].from_ns; from = 2 * from || 1) {
        const number = buckets.find(bucket => bucket.from_ns === from)?.count ?? 0;
        lines.push(element('div', {class: 'bucket'}, element('span', {}, roughDuration(from)), element('span', {}, count(number)),
            element('span', {style: `${style} width: ${100 * number / largest}%; min-width: ${number ? 2 : 0}px;`})));
    }
    return element('div', {class: 'histogram'}, element('h3', {}, `${rowName(row)}${row.lower_bound ? ' (a part)' : ''}`), ...lines);
}

/** @type {(report: Report) => HTMLElement | null} */
function histograms(report) {
    const rows = report.rows.filter(row => row.histogram?.length).sort((first, second) => (second.total_ns ?? 0) - (first.total_ns ?? 0));
    const drawn = rows.slice(0, MAX_HISTOGRAMS);
    return rows.length ? element('details', {}, element('summary', {}, 'Histograms of their lengths'),
        note(`How many took from this long up to twice that, for ${drawn.length} of ${plural(rows.length, 'row')}.`),
        element('div', {class: 'histograms'}, ...drawn.map(histogramOf))) : null;
}

/** @type {(recording: Recording, index: number) => HTMLElement} */
function slowItem(recording, index) {
    const slow = recording.report.slowest[index];
    const {culprit, kernel_frames: kernelCount} = recording.side.slowest[index];
    const remarks = [
        culprit,
        slow.cpu !== null && `on CPU ${slow.cpu}`,
        slow.unfinished && 'still open at the end',
        slow.throttled && 'throttled by a CPU quota',
        slow.cpu_stall && 'no timer tick came: the virtual CPU probably stood still',
    ];
    return element('details', {},
        element('summary', {}, `${duration(slow.ns)} of ${slow.name} in ${threadName(slow)}, at ` +
            (slow.wall_time?.slice(11, -1) ?? recording.moment(recording.periodOf(slow.start_ns, 0).from, 6))),
        note(remarks.filter(Boolean).join(', ')),
        slow.stack?.length ? stackList('Its stack, innermost first:', slow.stack, kernelCount) : note('It has no stack of its own.'));
}

/** @type {(recording: Recording) => HTMLElement | null} */
function slowestSection(recording) {
    const {slowest} = recording.report;
    /** @type {(slow: Slow) => string} */
    const sortOf = slow => slow.kind === 'wait' ? `${slow.name} wait` : slow.kind;
    const lists = [...new Set(slowest.map(sortOf))].map(sort => {
        const indices = [...slowest.keys()].filter(i => sortOf(slowest[i]) === sort);
        const doubt = indices.some(i => slowest[i].partial) ? '; longer ones can be missing' : '';
        return expander(`${sort}: the ${count(indices.length)} longest, up to ${duration(slowest[indices[0]].ns)}${doubt}`,
            () => indices.map(i => slowItem(recording, i)));
    });
    const messages = messagesAbout(recording.report, 'slowest');
    const title = 'The slowest single interrupts and waits (measured)';
    return lists.length || messages.length ? section('slowest', title, ...messages, ...lists) : null;
}

/** @type {(recording: Recording) => HTMLElement[]} */
function detailSections(recording) {
    const {tables, report} = recording.side;
    /** @type {(id: string, title: string, content: Content[]) => HTMLElement | null} */
    const ifAny = (id, title, content) => content.some(Boolean) ? section(id, title, ...content) : null;
    const sections = [
        ifAny('blame', 'The waits', blocksOf(tables.blame)),
        ifAny('intervals', 'Softirqs, hardirqs and kernel locks',
            [...blocksOf(tables.intervals), ...messagesAbout(report, 'intervals'), histograms(report)]),
        ifAny('locks', 'The costliest kernel locks', blocksOf(tables.locks)),
        ifAny('machine', 'The whole machine', blocksOf(tables.machine)),
        slowestSection(recording),
        ifAny('quality', 'Gaps', blocksOf(tables.quality)),
    ].flatMap(each => each ?? []);
    sections[0]?.prepend(element('p', {class: 'note divider'}, 'The rest does not follow the range or the thread that is chosen.'));
    return sections;
}
