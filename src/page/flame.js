// Under which stack: the flame graph. It hangs from its root.
/* exported FlameGraph */

const ROW_HEIGHT = 21;
const NARROWEST_LABEL = 24;
const NAMED_CALLERS = 4;

/** The choices beside the single kinds, each with its title and what it shows. @type {Record<string, [string, string]>} */
const KIND_CHOICES = {
    held: ['What held work up', 'Interrupts, and waits while there was work to do. Running and idle time are left out.'],
    slow: ['Slow requests only', 'The time of the incidents, each moment once. An incident that reaches out of the range counts in part.'],
    active: ['All but idle time', 'Running, and what held it up.'],
    all: ['All wall time', 'Every moment of every thread, so the threads\u2019 times add up to more than the recording.'],
};

/** @type {(frame: Frame) => string} Its kinds, as a strip along its lower edge */
function stripStyle({byKind, ns}) {
    let left = 0;
    const stops = KINDS.filter(kind => byKind[kind]).map(kind => `var(--${kind}) ${left}% ${left += 100 * (byKind[kind] ?? 0) / ns}%`);
    return `--strip: linear-gradient(to right, ${stops.join(', ')});`;
}

/** @type {(box: Box) => string} */
function boxLabel({frame, folded}) {
    const isOneRole = folded.every(each => each.role === frame.role);
    const whose = !isOneRole ? '' : frame.role === 'kernel' ? ' of the kernel' : ' of the program';
    return folded.length ? `\u22ef ${folded.length} frames${whose}` : frame.name;
}

/** @type {(frame: Frame) => string} The cause that it lies in, and the program's functions that led to it */
function contextOf(frame) {
    let cause = '';
    /** @type {string[]} */
    let callers = [];
    for (let outer = frame.parent; outer; outer = outer.parent) {
        if (outer.role === 'cause')
            [cause, callers] = [outer.name, []];
        else if (outer.role === 'program' && outer.name !== '[unknown]')
            callers.push(outer.name);
    }
    return [frame.role === 'kernel' && 'in the kernel', cause && `in ${cause}`,
        callers.length && `under ${callers.slice(0, NAMED_CALLERS).join(' < ')}`].filter(Boolean).map(text => `, ${text}`).join('');
}

class FlameGraph {
    /**
     * @param {FlameData} flame
     * @param {FlameData[]} sides before and after, in a comparison
     */
    constructor(flame, sides) {
        this.flame = flame;
        this.sides = sides;
        const {side} = this.recording = flame.recording;
        this.view = currentView();
        this.tree = flame.treeFor(this.view, '');
        this.zoomed = this.tree.root;
        /** @type {Map<Box, HTMLElement>} */
        this.boxes = new Map();
        /** @type {Box | undefined} */
        this.cursor = undefined;
        this.width = 0;
        this.isTyping = false;

        const kinds = KINDS.map(kind => [kind, `Only ${KIND_TITLES[kind].replace(/^[A-Z](?=[a-z])/, letter => letter.toLowerCase())}`]);
        this.choices = [...Object.entries(KIND_CHOICES).map(([value, [title]]) => [value, title]), ...kinds]
            .filter(([value]) => [flame, ...sides].some(each => each.has(value)));
        this.kinds = element('select', {'aria-label': 'Kind', autocomplete: 'off'});
        setOptions(this.kinds, this.choices);
        this.threads = element('select', {'aria-label': 'Thread', autocomplete: 'off'});
        this.search = element('input', {type: 'search', placeholder: 'Search functions', 'aria-label': 'Search functions',
            autocomplete: 'off'});
        this.reset = button('Zoom out', () => go({zoom: ''}));
        this.unfolds = element('input', {type: 'checkbox', autocomplete: 'off'});
        this.status = element('p', {class: 'status', role: 'status'});
        this.graph = element('div', {class: 'flame', tabindex: 0, role: 'application',
            'aria-label': 'Flame graph. The arrows move, Enter zooms in, and Escape zooms out.'});
        this.matches = element('p', {class: 'matches', role: 'status'});
        this.legend = element('div', {class: 'legend'});
        this.remarks = element('div', {});
        this.listen();
        this.element = section('flame', 'Under which stack',
            ...flame.ends.length ? [
                element('div', {class: 'controls'}, this.kinds, this.threads, this.search, this.reset,
                    element('label', {}, this.unfolds, ' Every frame')),
                this.matches, this.status, this.graph, this.legend, this.remarks,
            ] : [note('Stacks need the threads\u2019 time of all kinds, which this recording or the page\u2019s filters leave out.')],
            ...messagesAbout(side.report, 'flame'));
        this.chooseTree = whenChanged(['range', 'thread', 'kind', 'incident'], view => this.buildTree(view));
        this.show = whenChanged(VIEW_KEYS, view => {
            this.view = view;
            this.chooseTree(view);
            this.draw();
        });
        new ResizeObserver(() => this.graph.clientWidth !== this.width && this.draw()).observe(this.graph);
    }

    listen() {
        this.kinds.onchange = () => go({kind: this.kinds.value});
        this.threads.onchange = () => go({thread: this.threads.value});
        this.unfolds.onchange = () => go({frames: this.unfolds.checked ? 'all' : ''});
        // A word is one step of Back, and not each letter.
        this.search.oninput = () => {
            go({search: this.search.value}, this.isTyping);
            this.isTyping = true;
        };
        this.search.onblur = () => this.isTyping = false;
        this.search.addEventListener('keydown', event => event.key === 'Enter' && this.goToMatch(event.shiftKey ? -1 : 1));
        /** @type {(event: Event) => Box | undefined} */
        const boxAt = event => [...this.boxes].find(([, drawn]) => drawn === event.target)?.[0];
        this.graph.onclick = event => this.open(boxAt(event));
        this.graph.onmouseover = event => this.describe(boxAt(event) ?? this.cursor);
        this.graph.onmouseleave = () => this.describe(this.cursor);
        this.graph.onkeydown = event => this.takeKey(event);
    }

    choice() {
        return this.choices.find(([value]) => value === this.view.kind)?.[0] ?? (this.flame.has('held') ? 'held' : 'all');
    }

    /** @param {View} view */
    buildTree(view) {
        const {recording} = this;
        const choice = this.kinds.value = this.choice();
        this.tree = this.flame.treeFor(view, choice);
        addRates(this.sides.map(side => {
            const {from, to} = side === this.flame && recording.rangeOf(view) || side.recording.whole;
            const {root} = side === this.flame ? this.tree : side.treeFor({...view, range: '', thread: '', incident: ''}, choice);
            return {root, seconds: Math.max(1, to - from) / 1e9};
        }));
        const thread = recording.threadOf(view);
        const labels = new Set([...recording.side.lanes.map(lane => lane.label), thread].filter(Boolean));
        setOptions(this.threads, [['', 'All threads'], ...[...labels].map(label => [label, label])]);
        this.threads.value = thread;
    }

    /** @param {Box | undefined} box */
    open(box) {
        if (box)
            go(box.folded.length ? {frames: 'all'} : {zoom: zoomText(box.frame)});
    }

    /** @param {number} direction */
    goToMatch(direction) {
        const found = outermostMatches(this.tree.root, matcherFor(this.view.search));
        const place = found.indexOf(this.zoomed);
        const next = found.at((place < 0 ? Math.min(direction, 0) : place + direction) % found.length);
        this.isTyping = false;
        if (next)
            go({zoom: zoomText(next)});
    }

    /** @param {KeyboardEvent} event */
    takeKey(event) {
        const {cursor} = this;
        if (!cursor || event.ctrlKey || event.altKey || event.metaKey)
            return;
        const row = [...this.boxes.keys()].filter(box => box.row === cursor.row).sort((first, second) => first.x - second.x);
        /** @type {Record<string, () => void>} */
        const actions = {
            ArrowUp: () => this.point(cursor.parent ?? cursor),
            ArrowDown: () => this.point(cursor.children[0] ?? cursor),
            ArrowLeft: () => this.point(row[row.indexOf(cursor) - 1] ?? cursor),
            ArrowRight: () => this.point(row[row.indexOf(cursor) + 1] ?? cursor),
            Enter: () => this.open(cursor),
            Escape: () => go({zoom: ''}),
        };
        if (Object.hasOwn(actions, event.key)) {
            event.preventDefault();
            actions[event.key]();
        }
    }

    /** @param {Box} box Marks it, and scrolls it into the graph's view. */
    point(box) {
        const {graph} = this;
        graph.querySelector('.current')?.classList.remove('current');
        this.boxes.get(box)?.classList.add('current');
        this.describe(this.cursor = box);
        graph.scrollTop = Math.min(Math.max(graph.scrollTop, (box.row + 3) * ROW_HEIGHT - graph.clientHeight), (box.row - 1) * ROW_HEIGHT);
    }

    /** @param {Box | undefined} box */
    describe(box) {
        if (!box?.frame.ns) {
            this.status.textContent = 'There is no such time in this view.';
            return;
        }
        const {frame, folded} = box;
        const what = folded.length ? `${boxLabel(box)}, from ${frame.name} to ${folded[folded.length - 1].name}. Click to show them.`
            : `${frame.name}${contextOf(frame)}.`;
        this.status.replaceChildren(element('b', {}, `${duration(frame.ns)}, ${percent(frame.ns, this.tree.root.ns)}: `),
            [what, changeText(frame)].filter(Boolean).join(' '));
    }

    /** @type {(box: Box, matches: (frame: Frame) => boolean) => HTMLElement} */
    boxElement(box, matches) {
        const {frame, folded} = box;
        const kind = KINDS.reduce((best, each) => (frame.byKind[each] ?? 0) > (frame.byKind[best] ?? 0) ? each : best);
        const classes = [frame.role, folded.length && 'folded', (folded.length ? folded.some(matches) : matches(frame)) && 'match',
            frame.rates && changeClass(frame, this.tree.root)];
        const colours = frame.role === 'cause' && !frame.rates ? kindStyle(kind) : stripStyle(frame);
        return element('div', {class: classes.filter(Boolean).join(' '),
            style: `top: ${box.row * ROW_HEIGHT}px; left: ${100 * box.x}%; width: ${100 * box.width}%; ${colours}`},
        box.width * this.width >= NARROWEST_LABEL ? boxLabel(box) : null);
    }

    draw() {
        const {view, graph} = this;
        this.width = graph.clientWidth;
        if (!this.width)
            return;
        const wanted = zoomedFrame(this.tree.root, view.zoom);
        this.zoomed = wanted ?? this.tree.root;
        const matches = matcherFor(view.search);
        const boxes = this.zoomed.ns ? layOut(this.zoomed, this.width, view.frames !== 'all', matches) : [];
        this.boxes = new Map(boxes.map(box => [box, this.boxElement(box, matches)]));
        const rows = boxes.reduce((most, box) => Math.max(most, box.row + 1), 0);
        const content = element('div', {style: `height: ${rows * ROW_HEIGHT}px`});
        this.boxes.forEach(drawn => content.append(drawn));
        graph.replaceChildren(content);

        if (this.search.value !== view.search) {
            this.search.value = view.search;
            this.isTyping = false;
        }
        this.unfolds.checked = view.frames === 'all';
        this.reset.disabled = !view.zoom;
        const top = boxes.find(box => box.frame === this.zoomed);
        const widestMatch = boxes.filter(box => top && box.row >= top.row && matches(box.frame))
            .reduce((best, box) => best && best.width >= box.width ? best : box, /** @type {Box | undefined} */ (undefined));
        graph.scrollTop = 0;
        this.describe(this.cursor = undefined);
        if (top)
            this.point(widestMatch ?? (view.zoom && wanted ? top : hotBox(top)));
        this.matches.replaceChildren(...!wanted ? [`This view has no ${view.zoom.split(';')[0]} to zoom to.`]
            : searchForm(view.search) ? this.searchResult(matches) : []);
        this.explain();
    }

    /** @type {(matches: (frame: Frame) => boolean) => (Node | string)[]} If this view has no match, where there is one */
    searchResult(matches) {
        const {view, recording, zoomed} = this;
        const ns = matchingNs(zoomed, matches);
        if (ns)
            return [`${duration(ns)} match, ${percent(ns, zoomed.ns)}.`, element('span', {class: 'faint'}, ' Enter goes to each.')];
        const everything = {...view, range: '', thread: '', incident: '', zoom: '', kind: 'all'};
        const elsewhereNs = matchingNs(this.flame.treeFor(everything, 'all').root, matches);
        if (elsewhereNs)
            return ['None here. ', link(everything, 'flame', `${duration(elsewhereNs)} in all wall time`)];
        const lane = recording.side.lanes.find(({label}) => searchForm(label).includes(searchForm(view.search)));
        return lane ? ['No function. ', link({...everything, search: '', thread: lane.label}, 'flame', `The thread ${lane.label}`)]
            : [`No function matches${this.tree.mergedNs ? ', unless it was merged' : ''}.`];
    }

    explain() {
        const {root, mergedNs, stacklessNs} = this.tree;
        const {byKind, ns} = this.zoomed;
        const {recording, view} = this;
        /** @type {(name: string, text: string) => HTMLElement} */
        const entry = (name, text) => element('span', {}, element('span', {class: `swatch ${name}`}), text);
        const kinds = KINDS.filter(kind => byKind[kind]).map(kind => {
            const made = legendEntry(kind, `${duration(byKind[kind] ?? 0)}, ${percent(byKind[kind] ?? 0, ns)}`);
            made.dataset.ns = `${byKind[kind]}`;
            return made;
        });
        const colours = this.sides.length ? [...Object.entries(CHANGE_TITLES).map(([name, text]) => entry(name, text)),
            element('i', {}, 'The kernel\u2019s functions are slanted.')]
            : [entry('program', 'The program\u2019s functions'), entry('kernel', 'The kernel\u2019s')];
        this.legend.replaceChildren(...kinds, ...colours);

        const choice = this.choice();
        const stackStep = this.flame.flame.slices.step;
        const isOfIncident = choice === 'slow' && recording.side.incidents.some(({number}) => `${number}` === view.incident);
        const remarks = [
            isOfIncident ? `Only incident ${view.incident}, each moment of it once.` : KIND_CHOICES[choice]?.[1],
            'Each box is a function, below the one that called it, and as wide as its time. A click zooms in.',
            'The split among stacks is scaled from samples, so a narrow box is rough, and one under 2 pixels is not drawn.',
            view.frames !== 'all' && 'A box with \u22ef holds several frames, and hides what branches off them: at most a tenth.',
            stacklessNs >= root.ns / 2000 && root.ns &&
                `${percent(stacklessNs, root.ns)} of this graph has no stack, and stands right below its thread.`,
            recording.rangeOf(view) && choice !== 'slow' && stackStep > recording.slices.step &&
                `The page knows when a stack had its time only to within ${roughDuration(stackStep)}.`,
            this.sides.length && 'The colours compare the time of each second, whatever the load was. A stack that only the other ' +
                'recording has is in its graph.',
        ];
        this.remarks.replaceChildren(note(remarks.filter(Boolean).join(' ')), ...mergedNs >= root.ns / 2000 && root.ns ? [
            element('p', {class: 'warning merged'}, `To keep the page small, ${percent(mergedNs, root.ns)} of this graph ends in ` +
                '[merged]: its narrowest frames are left out. The totals are whole, and --format folded --wall has every stack.')] : []);
    }
}
