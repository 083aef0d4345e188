// Puts the sections together.

/** @type {(side: Side) => HTMLElement} */
function sideView(side) {
    const {report} = side;
    const about = `${duration(report.end_ns - report.start_ns)}, recorded with ${report.source === 'bpf' ? 'BPF' : report.source}` +
        `${side.began ? ` from ${side.began}` : ''}. Threads: ${count(side.thread_count)}.`;
    return element('div', {}, element('p', {class: 'faint'}, about), findingsSection(report), threadsSection(side), flameSection(side),
        timelineSection(report), intervalsSection(report), locksSection(report), machineSection(report));
}

/** @type {(sides: Side[]) => HTMLElement} */
function switchableView(sides) {
    const shown = element('div', {});
    const buttons = ['Before', 'After'].map(title => element('button', {}, title));
    buttons.forEach((button, i) => {
        button.onclick = () => {
            buttons.forEach(each => each.setAttribute('aria-pressed', `${each === button}`));
            shown.replaceChildren(sideView(sides[i]));
        };
    });
    buttons[1].click();
    return element('div', {}, element('h2', {}, 'Each recording by itself'),
        element('div', {class: 'controls', id: 'sides'}, ...buttons), shown);
}

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
document.body.append(element('main', {},
    element('h1', {}, 'Where the time went'),
    data.comparison && comparisonSection(data.comparison),
    data.comparison ? switchableView(data.sides) : sideView(data.sides[0]),
    element('p', {class: 'note'}, 'Made by hotspot-softirq. This page holds names and figures, and none of the program\u2019s memory.')));
