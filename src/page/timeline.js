// The slowest intervals and waits along the recording. A click shows one's stack.
/* exported timelineSection */

/** @type {(slow: Slow) => Kind} */
function kindOfSlow(slow) {
    if (slow.kind === 'wait')
        return slow.name === 'I/O' ? 'io' : slow.name === 'run queue' ? 'queue' : 'blocked';
    return KINDS.find(kind => kind === slow.kind) ?? 'unknown';
}

/** @type {(slow: Slow, report: Report) => Content[]} */
function detailsOf(slow, report) {
    const remarks = [
        `${duration(Math.max(0, slow.start_ns - report.start_ns))} into the recording`,
        slow.wall_time && `at ${slow.wall_time}`,
        slow.cpu !== null && `on CPU ${slow.cpu}`,
        slow.unfinished && 'still open at the end',
        slow.throttled && 'throttled by a CPU quota',
        slow.cpu_stall && 'without a clock tick: probably a stall of the virtual CPU',
        slow.partial && 'longer ones can be missing',
    ];
    return [
        element('h3', {}, `${duration(slow.ns)} of ${slow.kind === 'wait' ? `${slow.name} wait` : `${slow.kind} ${slow.name}`} ` +
            `in ${threadName(slow)}`),
        element('p', {class: 'note'}, `Measured, ${remarks.filter(Boolean).join(', ')}.`),
        slow.stack
            ? element('ol', {class: 'stack', 'aria-label': 'Its stack, innermost first'},
                ...slow.stack.map(name => element('li', {}, name)))
            : element('p', {}, 'It has no stack of its own.'),
    ];
}

/** @type {(report: Report) => HTMLElement} */
function timelineSection(report) {
    const section = element('section', {id: 'timeline'},
        element('h2', {}, 'The slowest intervals'), ...messagesAbout(report, 'timeline'));
    const length = Math.max(1, report.end_ns - report.start_ns);
    const details = element('div', {class: 'details', role: 'status'});
    // Shorter marks lie in front, so that each can be clicked.
    const slowest = [...report.slowest].sort((first, second) => second.ns - first.ns);
    if (!slowest.length) {
        section.append(element('p', {class: 'note'}, 'None was measured by itself.'));
        return section;
    }

    /** @type {(slow: Slow) => HTMLElement} */
    const markOf = slow => {
        const label = `${duration(slow.ns)} of ${slow.name} in ${threadName(slow)}`;
        const start = Math.max(0, slow.start_ns - report.start_ns) / length;
        const style = `${kindStyle(kindOfSlow(slow))} left: ${100 * start}%; width: ${100 * Math.min(slow.ns / length, 1 - start)}%; ` +
            `height: ${12 + 88 * Math.sqrt(slow.ns / slowest[0].ns)}%;`;
        const mark = element('button', {style, title: label, 'aria-label': label, 'aria-pressed': 'false'});
        mark.onclick = () => {
            section.querySelector('[aria-pressed="true"]')?.setAttribute('aria-pressed', 'false');
            mark.setAttribute('aria-pressed', 'true');
            details.replaceChildren(element('div', {}, ...detailsOf(slow, report)));
        };
        return mark;
    };
    const marks = slowest.map(markOf);
    const lanes = KINDS.map(kind => ({kind, own: marks.filter((_, i) => kindOfSlow(slowest[i]) === kind)})).filter(({own}) => own.length);
    const ticks = [0, 1, 2, 3, 4].map(i => element('span', {}, i ? duration(length * i / 4) : '0'));
    section.append(
        element('p', {class: 'note'}, 'The longest of each kind. A higher mark is a longer one. Click it for its stack.'),
        ...lanes.map(({kind, own}) => element('div', {class: 'lane'}, KIND_TITLES[kind], element('div', {class: 'marks'}, ...own))),
        element('div', {class: 'lane faint'}, element('span', {}), element('div', {class: 'axis'}, ...ticks)), details);
    marks[0].click();
    return section;
}
