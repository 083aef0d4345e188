// The flame graph. It hangs from its root, and is as wide as the wall time.
/* exported flameSection */

const ROW_HEIGHT = 19;
const STRIP_HEIGHT = 3;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 28;
/* Browsers refuse a canvas that is much higher. */
const MAX_ROWS = 400;
const PURE_SHARE = 0.95;

/** @typedef {{frame: Frame, row: number, x: number, width: number}} Box */

const CHARACTERS = new Intl.Segmenter();

/** @type {(context: CanvasRenderingContext2D, name: string, width: number) => string} */
function cutToWidth(context, name, width) {
    if (context.measureText(name).width <= width)
        return name;
    let shown = '';
    let room = width - context.measureText('\u2026').width;
    for (const {segment} of CHARACTERS.segment(name)) {
        room -= context.measureText(segment).width;
        if (room < 0)
            break;
        shown += segment;
    }
    return `${shown}\u2026`;
}

/**
 * Keyboards and compilers differ in how they compose an accent. A backslash may be typed as it is.
 * @type {(text: string) => string}
 */
function searchForm(text) {
    return text.normalize().toLowerCase().replaceAll('\\x5c', '\\');
}

class FlameGraph {
    /** @param {Flame} flame */
    constructor(flame) {
        this.flame = flame;
        this.root = this.zoomed = buildTree(flame, '');
        /** @type {Box[]} */
        this.boxes = [];
        /** @type {[string, string][]} */
        const threads = this.root.children.map(({name}) => [name, name]);
        /** @type {[string, string][]} */
        const kinds = KINDS.filter(kind => kind in this.root.byKind).map(kind => [kind, KIND_TITLES[kind]]);
        this.threads = choice('Thread', [['', 'All threads'], ...threads]);
        this.kinds = choice('Kind', [['', 'All kinds'], ['active', 'All but sleep'], ...kinds]);
        this.search = element('input', {type: 'search', placeholder: 'Search functions', 'aria-label': 'Search functions'});
        this.reset = element('button', {}, 'Zoom out');
        this.matches = element('span', {class: 'matches', role: 'status'});
        this.legend = element('div', {class: 'legend'});
        this.canvas = element('canvas', {tabindex: '0', role: 'img', 'aria-label': 'Flame graph. The arrow keys zoom.'});
        this.status = element('p', {class: 'status faint', role: 'status'});

        this.threads.onchange = this.kinds.onchange = () => this.choose();
        this.search.oninput = () => this.draw();
        this.reset.onclick = () => this.zoom(this.root);
        this.canvas.onclick = event => this.zoom(this.frameAt(event) ?? this.zoomed);
        this.canvas.onmousemove = event => this.describe(this.frameAt(event) ?? this.zoomed);
        this.canvas.onmouseleave = () => this.describe(this.zoomed);
        this.canvas.onkeydown = event => this.step(event);
        matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
        // This draws it first, too. It watches an element whose size does not follow the canvas.
        new ResizeObserver(() => this.draw()).observe(this.status);
    }

    choose() {
        const all = buildTree(this.flame, this.kinds.value);
        const name = this.threads.value;
        this.root = name ? all.children.find(child => child.name === name) ?? newFrame(name, null) : all;
        this.root.parent = null;
        this.zoom(this.root);
    }

    /** @param {Frame} frame */
    zoom(frame) {
        this.zoomed = frame;
        this.draw();
    }

    /** @param {KeyboardEvent} event */
    step(event) {
        const siblings = this.zoomed.parent?.children ?? [];
        const place = siblings.indexOf(this.zoomed);
        const next = {
            ArrowUp: this.zoomed.parent,
            ArrowDown: this.zoomed.children[0],
            ArrowLeft: siblings[place - 1],
            ArrowRight: siblings[place + 1],
        }[event.key];
        if (next) {
            event.preventDefault();
            this.zoom(next);
        }
    }

    /** @type {(event: MouseEvent) => Frame | undefined} */
    frameAt(event) {
        const row = Math.floor(event.offsetY / ROW_HEIGHT);
        return this.boxes.find(box => box.row === row && event.offsetX >= box.x && event.offsetX < box.x + box.width)?.frame;
    }

    /** @param {Frame} frame */
    describe(frame) {
        const kinds = KINDS.filter(kind => frame.byKind[kind]).map(kind => `${KIND_TITLES[kind]} ${duration(frame.byKind[kind] ?? 0)}`);
        this.status.textContent = `${frame.name}: ${duration(frame.ns)}, ${percent(frame.ns, this.root.ns)}. ${kinds.join(', ')}`;
    }

    /** @type {(width: number) => Box[]} */
    layOut(width) {
        const ancestors = [];
        for (let frame = this.zoomed.parent; frame; frame = frame.parent)
            ancestors.unshift(frame);
        const boxes = [...ancestors.slice(-MAX_ROWS / 2), this.zoomed].map((frame, row) => ({frame, row, x: 0, width}));
        for (let i = boxes.length - 1; i < boxes.length; i++) {
            let x = boxes[i].x;
            for (const frame of boxes[i].row < MAX_ROWS ? boxes[i].frame.children : []) {
                const box = {frame, row: boxes[i].row + 1, x, width: width * frame.ns / this.zoomed.ns};
                if (box.width >= NARROWEST_BOX)
                    boxes.push(box);
                x += box.width;
            }
        }
        return boxes;
    }

    /** @type {(context: CanvasRenderingContext2D, box: Box, colour: (name: string) => string) => void} */
    drawBox(context, {frame, row, x, width}, colour) {
        const y = row * ROW_HEIGHT;
        const inner = width > 2 ? width - 1 : width;
        const pure = KINDS.find(kind => (frame.byKind[kind] ?? 0) > PURE_SHARE * frame.ns) ?? 'mixed';
        context.fillStyle = colour(pure);
        context.fillRect(x, y, inner, ROW_HEIGHT - 1);
        let left = x;
        for (const kind of pure === 'mixed' ? KINDS : []) {
            const part = inner * (frame.byKind[kind] ?? 0) / frame.ns;
            context.fillStyle = colour(kind);
            context.fillRect(left, y + ROW_HEIGHT - 1 - STRIP_HEIGHT, part, STRIP_HEIGHT);
            left += part;
        }
        if (width < NARROWEST_LABEL)
            return;
        context.fillStyle = colour(`on-${pure}`) || '#111';
        context.fillText(cutToWidth(context, frame.name, width - 6), x + 3, y + 11);
    }

    draw() {
        const width = this.canvas.clientWidth;
        const context = this.canvas.getContext('2d');
        if (!width || !context)
            return;
        this.boxes = this.layOut(width);
        const height = (this.boxes[this.boxes.length - 1].row + 1) * ROW_HEIGHT;
        this.canvas.style.height = `${height}px`;
        this.canvas.width = width * devicePixelRatio;
        this.canvas.height = height * devicePixelRatio;
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = '12px ui-monospace, monospace';

        const style = getComputedStyle(this.canvas);
        const names = [...KINDS, 'mixed'].flatMap(name => [name, `on-${name}`]);
        const colours = new Map(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
        const wanted = searchForm(this.search.value);
        /** @type {(frame: Frame) => boolean} */
        const matches = frame => !wanted || searchForm(frame.name).includes(wanted);
        for (const box of this.boxes) {
            context.globalAlpha = matches(box.frame) ? 1 : 0.25;
            this.drawBox(context, box, name => colours.get(name) ?? '');
        }
        const matched = wanted ? matchingNs(this.zoomed, matches) : 0;
        this.matches.textContent = wanted ? `${duration(matched)} match, ${percent(matched, this.zoomed.ns)}` : '';
        this.showTotals();
    }

    showTotals() {
        const {byKind, ns} = this.zoomed;
        const texts = Object.entries(byKind).map(([kind, part]) => [kind, `${duration(part)}, ${percent(part, ns)}`]);
        const entries = legend(Object.fromEntries(texts));
        for (const entry of entries)
            entry.dataset.ns = `${byKind[/** @type {Kind} */ (entry.dataset.kind)]}`;
        this.legend.replaceChildren(...entries);
        this.reset.disabled = this.zoomed === this.root;
        this.describe(this.zoomed);
    }
}

/** @type {(side: Side) => HTMLElement} */
function flameSection({flame, report}) {
    const section = element('section', {id: 'flame'}, element('h2', {}, 'Wall time by stack'), ...messagesAbout(report, 'flame'));
    if (!flame.ends.length) {
        section.append(element('p', {class: 'note'}, 'It needs the threads\u2019 wall time, and all kinds.'));
        return section;
    }
    const graph = new FlameGraph(flame);
    const merging = `To keep the page small, ${count(flame.merged_count)} of ${count(flame.stack_count)} stacks, with ` +
        `${duration(flame.merged_ns)}, end in [merged]: frames of up to ${duration(flame.widest_merged_ns)} were merged ` +
        'into their callers. The totals are whole. --format folded --wall has every stack.';
    section.append(
        element('p', {class: 'note'}, 'A thread\u2019s time of each kind is as above. Its split among stacks is scaled from samples, ',
            'so a narrow box is rough. Four or more threads of one name share a box. Click to zoom.'),
        ...flame.merged_count ? [element('p', {class: 'warning merged'}, merging)] : [],
        element('div', {class: 'controls'}, graph.threads, graph.kinds, graph.search, graph.reset, graph.matches),
        graph.legend, graph.status, element('div', {class: 'flame'}, graph.canvas));
    return section;
}
