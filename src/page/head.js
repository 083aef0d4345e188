// What was recorded, where and when; and the bar that stays in view and says what is chosen.
/* exported headOf, titleOf, viewBar */

/** @type {(recording: Recording) => string} */
function startText({report}) {
    return report.recording.start ? `${report.recording.start.slice(0, 19).replace('T', ' ')} UTC` : '';
}

/** @type {(recordings: Recording[]) => string} */
function titleOf(recordings) {
    const shown = recordings[recordings.length - 1];
    const {host} = shown.report.recording;
    const when = recordings.length > 1 ? 'before and after' : startText(shown) || shown.side.file;
    return `${shown.side.subject}${host ? ` on ${host}` : ''}${when ? `, ${when}` : ''}`;
}

/** @type {(recording: Recording, label: string) => HTMLElement} */
function headOf(recording, label) {
    const {side, report} = recording;
    const {host, kernel, command, filters} = report.recording;
    const threadCount = total(side.lanes.map(lane => lane.threads ?? 1));
    const facts = [
        `Recorded ${side.subject} with ${report.source === 'bpf' ? 'BPF' : report.source} for ${duration(side.recorded_ns)}`,
        startText(recording) && `from ${startText(recording)}`,
        host && `on host ${host}`,
        kernel && `Linux ${kernel}`,
        threadCount && plural(threadCount, 'thread'),
    ];
    const isPart = recording.whole.to - recording.whole.from < side.recorded_ns;
    return element('div', {class: 'head'},
        element('p', {}, label && element('b', {}, `${label}: `), `${facts.filter(Boolean).join(', ')}.`),
        note(side.file && 'File: ', side.file && element('code', {}, side.file), side.file && command && '. ',
            command && 'Command: ', command && element('code', {}, command)),
        filters.length ? element('p', {class: 'warning filters'}, element('b', {}, 'Only a part: '), 'this page was made with ',
            element('code', {}, filters.join(' ')), isPart ? `, and covers ${recording.describe(recording.whole)}.` : '.') : null);
}

/** @type {(recordings: Recording[], shown: (view: View) => Recording) => Section} */
function viewBar(recordings, shown) {
    const sides = recordings.length < 2 ? [] : recordings.map((recording, i) => button(i ? 'After' : 'Before', () => {
        // The times, the ids and the incidents of one recording mean nothing in the other.
        const view = currentView();
        const thread = shown(view).side.lanes.find(lane => lane.label === view.thread)?.comm ?? view.thread;
        if (recording !== shown(view))
            go({recording: recording.name, range: '', incident: '', thread});
    }));
    const chosen = element('span', {class: 'chosen', role: 'status'});
    const reset = button('Show all', () => go({range: '', thread: '', incident: '', zoom: '', search: ''}));
    return {
        element: element('nav', {id: 'view', 'aria-label': 'What is shown'}, ...sides, chosen, reset),
        show(view) {
            const recording = shown(view);
            const range = recording.rangeOf(view);
            const thread = recording.threadOf(view);
            sides.forEach((each, i) => each.setAttribute('aria-pressed', `${recordings[i] === recording}`));
            chosen.textContent = `${thread || 'All threads'}, ${range ? recording.describe(range) : 'all of the time'}`;
            reset.disabled = !range && !thread && !view.zoom && !view.search && !view.incident;
        },
    };
}
