// Puts the sections together, in the order of the reader's questions: what is wrong, when, and under which stack.

/** @type {(flame: FlameData, sides: FlameData[]) => Section} */
function storyOf(flame, sides) {
    const {recording} = flame;
    const live = [new Timeline(recording), incidentsSection(recording), new FlameGraph(flame, sides), threadsSection(recording)]
        .flatMap(each => each ?? []);
    return {
        element: element('div', {}, findingsSection(recording), ...live.map(each => each.element), ...detailSections(recording)),
        show: view => live.forEach(each => each.show(view)),
    };
}

function start() {
    const recordings = data.sides.map((side, i) => new Recording(side, data.comparison && !i ? 'before' : ''));
    const flames = recordings.map(recording => new FlameData(recording));
    /** @type {(view: View) => number} */
    const sideOf = view => view.recording === 'before' ? 0 : recordings.length - 1;
    const bar = viewBar(recordings, view => recordings[sideOf(view)]);
    const comparison = data.comparison && comparisonSection(data.comparison);
    const place = element('div', {});
    document.title = `${titleOf(recordings)}: where the time went`;
    document.body.append(element('main', {},
        element('h1', {}, titleOf(recordings)),
        ...recordings.map((recording, i) => headOf(recording, comparison ? ['Before', 'After'][i] : '')),
        comparison, bar.element, place,
        note('Made by hotspot-softirq. This page holds names and figures, and none of the program\u2019s memory.')));
    const terms = comparison ? explainTerms([comparison], TERMS) : TERMS;

    /** @type {Section[]} */
    const stories = [];
    followAddress(view => {
        const side = sideOf(view);
        const isNew = !stories[side];
        const story = stories[side] ??= storyOf(flames[side], comparison ? flames : []);
        if (!place.contains(story.element))
            place.replaceChildren(story.element);
        bar.show(view);
        story.show(view);
        if (isNew)
            explainTerms([...story.element.querySelectorAll('section')], terms);
    });
}

start();
