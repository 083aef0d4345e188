// Each thread's wall time as a bar.
/* exported activeNs, threadBar, threadsSection */

const FIRST_THREADS = 8;

/** @type {(times: number[]) => number[]} In thousandths. As in the text, the largest remainders make them add up. */
function sharesOf(times) {
    const exact = times.map(ns => ns / total(times) * 1000);
    const shares = exact.map(Math.floor);
    const byRemainder = [...times.keys()].sort((first, second) => exact[second] % 1 - exact[first] % 1);
    byRemainder.slice(0, 1000 - total(shares)).forEach(part => shares[part]++);
    return shares;
}

/** @type {(time: WallTime, part: Part, share: number) => string} */
function shareText(time, {key}, share) {
    const text = `${(share / 10).toFixed(1)}%`;
    const unwoken = time.unwoken_ns ?? 0;
    const error = key === 'softirq' && time.softirq_method !== 'measured' ? time.softirq_error_ns
        : key === 'mutex' && (time.blocked_error_ns ?? 0) > time.wall_ns / 2000 ? time.blocked_error_ns : null;
    if (key === 'run_queue' && unwoken > (time.run_queue_ns ?? 0) / 20 && unwoken > time.wall_ns / 1000)
        return `>=${text}`;
    return error === null ? text : `${text} +-${(100 * error / time.wall_ns).toFixed(1)}`;
}

/** @type {(time: WallTime, label: Content, times?: number[]) => HTMLElement} The times are those of a range, if one is chosen. */
function threadBar(time, label, times = partTimes(time)) {
    const wall = total(times);
    const shares = sharesOf(times);
    const parts = data.parts.map((part, i) => ({...part, ns: times[i], share: shares[i],
        title: part.key === 'sleep' && time.idle_ns === null ? 'Sleep' : part.title})).filter(({ns}) => ns);
    const boxes = parts.map(({kind, title, ns, key}) => element('span',
        {style: `${kindStyle(kind)} width: ${100 * ns / wall}%;`, title: `${title}: ${duration(ns)}`, 'data-ns': ns, 'data-key': key},
        ns > wall / 8 ? title : ''));
    const quota = wall === time.wall_ns && time.throttled_ns && `in the run queue, ${percent(time.throttled_ns, wall)} under a quota`;
    const texts = [...parts.filter(({share}) => share).map(part => `${part.title} ${shareText(time, part, part.share)}`), quota];
    return element('div', {class: 'thread'},
        element('span', {}, label),
        element('div', {class: 'bar'}, ...boxes),
        element('div', {class: 'faint'}, `${duration(wall)}${time.lower_bound ? ', parts are lower bounds' : ''}`),
        element('div', {class: 'faint shares'}, texts.filter(Boolean).join(' \u00b7 ')));
}

/** @type {(times: number[]) => number} */
function activeNs(times) {
    return total(times.filter((_, part) => !data.parts[part].is_idle));
}

/** @type {(recording: Recording, view: View, lane: number, times: number[]) => HTMLElement} */
function laneBar(recording, view, lane, times) {
    const {lanes, report, thread_lanes: lanesOfThreads} = recording.side;
    const time = lanes[lane];
    const range = recording.rangeOf(view);
    const stacks = {recording: recording.name, range: view.range, thread: time.label, kind: activeNs(times) ? 'active' : 'all'};
    const members = time.threads && !range ? report.threads.filter((_, i) => lanesOfThreads[i] === lane) : [];
    const which = members.length === time.threads ? 'Each of them' : `The busiest ${count(members.length)} of them`;
    return element('div', {'data-lane': time.label},
        threadBar(time, recording.side.flame.ends.length ? link(stacks, 'flame', time.label) : time.label, times),
        range && recording.hasMixedRest(lane) ? note('Its idle and unknown time are split as in the whole recording.') : null,
        members.length ? expander(which, () => members.map(member => threadBar(member, threadName(member)))) : null);
}

/** @type {(recording: Recording) => Section} */
function threadsSection(recording) {
    const {lanes, report, lanes_method: method} = recording.side;
    const inside = Object.entries({'softirqs': 'softirq', 'hardirqs': 'hardirq', 'kernel locks': 'lock_spin'})
        .filter(([, key]) => lanes[0]?.[`${key}_ns`] === null).map(([name]) => name).join(', ');
    const bars = element('div', {});
    const meanings = data.parts.filter((part, i) => part.meaning && part.key !== 'sleep' && lanes.some(lane => partTimes(lane)[i]))
        .map(part => `${part.title}: ${part.meaning}.`);
    return {
        element: section('threads', 'Each thread\u2019s time',
            note(lanes.length ? `The shares are ${method}. A group of threads has the sum of their times.` +
                `${inside && ` Not measured apart, so part of the others: ${inside}.`}` : 'This recording, or this filter, does not tell.'),
            ...messagesAbout(report, 'threads'), bars, note(meanings.join(' '))),
        show: whenChanged(['range', 'thread'], view => {
            const range = recording.rangeOf(view);
            const listed = recording.lanesOf(view).map(lane => ({lane, times: recording.partsIn(lane, range)}))
                .filter(({times}) => total(times)).sort((first, second) => activeNs(second.times) - activeNs(first.times));
            const firstCount = Math.max(1, listed.slice(0, FIRST_THREADS).filter(({times}) => activeNs(times)).length);
            const rest = listed.slice(firstCount);
            /** @type {(some: typeof listed) => HTMLElement[]} */
            const barsOf = some => some.map(({lane, times}) => laneBar(recording, view, lane, times));
            const restName = rest.some(({times}) => activeNs(times)) ? 'less busy' : 'that had no work';
            bars.replaceChildren(...range ? [note(`From ${recording.describe(range)}. A +- is that of the whole recording.`)] : [],
                ...barsOf(listed.slice(0, firstCount)),
                ...rest.length ? [expander(`${count(rest.length)} ${restName}`, () => barsOf(rest))] : []);
        }),
    };
}
