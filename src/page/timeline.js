// When it happened: the requests' lengths and the threads' time, with the incidents marked. A drag chooses the range.
/* exported Timeline */

const NARROWEST_STEP = 5;
/** Around a range, so that it is seen in its surroundings */
const MARGIN_SHARE = 0.25;
const FEWEST_SLICES_SHOWN = 30;
const SHORTEST_DRAG = 5;
const BADGE_RADIUS = 9;

class Timeline {
    /** @param {Recording} recording */
    constructor(recording) {
        this.recording = recording;
        const {side, slices} = recording;
        this.ports = side.series.ports.map(({port, counts, longest}) => ({
            port: `${port}`,
            counts: counts.map(packed => packed.length ? unpack(packed, slices.count) : null),
            longest: unpack(longest, slices.count),
        }));
        this.view = currentView();
        this.chart = new Chart(recording.whole, 0);
        /** @type {Step[]} */
        this.steps = [];
        /** @type {number[]} */
        this.lanes = [];
        /** @type {number | null} */
        this.dragStart = null;

        this.portChoice = element('select', {'aria-label': 'Port', autocomplete: 'off'});
        setOptions(this.portChoice, this.ports.map(({port}) => [port, `Port ${port}`]));
        this.portChoice.onchange = () => go({port: this.portChoice.value});
        this.plot = element('div', {class: 'plot', tabindex: 0, role: 'img',
            'aria-label': 'Timeline. Plus and minus zoom, the arrows move the range, and Escape shows all.'});
        this.selection = shape('rect', {});
        this.readout = element('p', {class: 'status', role: 'status'});
        this.legend = element('div', {class: 'legend'});
        this.remarks = note();
        /** @type {Record<string, [string, () => void]>} */
        const actions = {
            '+': ['Zoom in', () => this.move(0, 0.5)],
            '-': ['Zoom out', () => this.move(0, 2)],
            'ArrowLeft': ['Earlier', () => this.move(-0.5, 1)],
            'ArrowRight': ['Later', () => this.move(0.5, 1)],
            'Escape': ['All of the time', () => this.choose(recording.whole)],
        };
        this.plot.onkeydown = event => {
            const action = event.ctrlKey || event.altKey || event.metaKey ? null : actions[event.key === '=' ? '+' : event.key];
            if (action) {
                event.preventDefault();
                action[1]();
            }
        };
        this.followPointer();
        const hasFigures = side.lanes.length || this.ports.length;
        const controls = element('div', {class: 'controls'}, this.ports.length > 1 ? this.portChoice : null,
            ...Object.values(actions).map(([text, act]) => button(text, act)));
        this.element = section('timeline', 'When', ...messagesAbout(side.report, 'timeline'),
            ...hasFigures ? [controls, this.plot, this.readout, this.legend, this.remarks]
                : [note('A timeline needs the threads\u2019 time, which this recording or the page\u2019s filters leave out.')],
            ...blocksOf(side.tables.requests));
        this.show = whenChanged(['range', 'thread', 'port', 'incident'], view => {
            this.view = view;
            this.draw();
        });
        new ResizeObserver(() => this.plot.clientWidth !== this.chart.width && this.draw()).observe(this.plot);
    }

    /** @param {Period} period */
    choose(period) {
        go({range: this.recording.rangeText(period), incident: ''});
    }

    /** @type {(lengths: number, factor: number) => void} */
    move(lengths, factor) {
        const {recording} = this;
        const [first, end] = recording.slicesOf(recording.rangeOf(this.view) ?? recording.whole);
        const size = Math.min(Math.max(1, Math.round((end - first) * factor)), recording.slices.count);
        const shift = Math.sign(lengths) * Math.ceil(Math.abs(lengths) * size);
        const start = Math.min(Math.max(0, Math.round((first + end - size) / 2) + shift), recording.slices.count - size);
        this.choose({from: recording.startOf(start), to: recording.startOf(start + size)});
    }

    followPointer() {
        const {plot} = this;
        /** @type {(event: PointerEvent) => number} */
        const xOf = event => event.clientX - plot.getBoundingClientRect().left;
        /** @type {(first: number, second: number) => Period} */
        const between = (first, second) =>
            ({from: this.chart.timeAt(Math.min(first, second)), to: this.chart.timeAt(Math.max(first, second))});
        plot.onpointerdown = event => {
            this.dragStart = event.button ? null : xOf(event);
            plot.setPointerCapture(event.pointerId);
        };
        plot.onpointermove = event => {
            this.describe(xOf(event));
            if (this.dragStart !== null)
                this.selection.replaceWith(this.selection = this.chart.band(between(this.dragStart, xOf(event)), {class: 'selection'}));
        };
        plot.onpointercancel = () => {
            this.dragStart = null;
            this.draw();
        };
        plot.onpointerup = event => {
            const [start, x] = [this.dragStart, xOf(event)];
            const incident = this.incidentAt(x);
            this.dragStart = null;
            this.selection.setAttribute('width', '0');
            this.describe(x);
            if (start !== null && Math.abs(x - start) >= SHORTEST_DRAG)
                this.choose(between(start, x));
            else if (start !== null && incident)
                go(incidentView(this.recording, incident));
        };
    }

    /** @type {(x: number) => Incident | undefined} The one under the pointer, or else the nearest within reach */
    incidentAt(x) {
        /** @type {(incident: Incident) => number} */
        const distance = incident => {
            const period = this.recording.periodOf(incident.start_ns, incident.ns);
            return overlap(period, this.chart.shown) ? Math.max(0, this.chart.x(period.from) - x, x - this.chart.x(period.to)) : Infinity;
        };
        return this.recording.side.incidents.filter(incident => distance(incident) <= SHORTEST_DRAG)
            .sort((first, second) => distance(first) - distance(second))[0];
    }

    /** @param {number} x */
    describe(x) {
        const time = this.chart.timeAt(x);
        const step = this.steps.find(({period}) => time <= period.to);
        if (!step)
            return;
        const incident = this.incidentAt(x);
        const facts = [
            incident && `incident ${incident.number}`,
            step.count && `${plural(step.count, 'answer')}, the longest after ${roughDuration(step.longest)}`,
            !step.count && this.ports.length && 'no answer',
            ...KINDS.map(kind => (step.shares[kind] ?? 0) >= 0.0005 && `${KIND_TITLES[kind]} ${percent(step.shares[kind] ?? 0, 1)}`),
        ];
        this.readout.textContent = `${this.recording.moment(step.period.from, 3)}: ${facts.filter(Boolean).join(' \u00b7 ') || 'idle'}`;
    }

    /** By default, that of the incident that is open */
    port() {
        const wanted = this.view.port || `${openIncident(this.recording, this.view)?.port}`;
        return this.ports.find(({port}) => port === wanted) ?? this.ports.at(0);
    }

    /** @type {(first: number, end: number) => Step} */
    stepOf(first, end) {
        const {recording} = this;
        const period = {from: recording.startOf(first), to: recording.startOf(end)};
        /** @type {Step['shares']} */
        const shares = {};
        for (const lane of this.lanes) {
            recording.rowsOf(lane).forEach((row, part) => {
                const kind = data.parts[part]?.kind;
                if (row && kind)
                    shares[kind] = (shares[kind] ?? 0) + total(row.subarray(first, end)) / Math.max(1, period.to - period.from);
            });
        }
        const port = this.port();
        const counts = port?.counts.map(row => row ? total(row.subarray(first, end)) : 0) ?? [];
        const all = total(counts);
        const longest = Math.max(0, ...port?.longest.subarray(first, end) ?? []);
        let below = 0;
        const middle = counts.findIndex(number => (below += number) >= all / 2);
        const median = Math.min(longest, 2 ** ((middle + 0.5) / recording.side.series.classes_per_doubling));
        return {period, shares, count: all, longest, median};
    }

    /** @type {(range: Period | null) => [number, number]} */
    slicesAround(range) {
        const [first, end] = this.recording.slicesOf(range ?? this.recording.whole);
        const margin = Math.ceil(Math.max(MARGIN_SHARE * (end - first), (FEWEST_SLICES_SHOWN - (end - first)) / 2));
        return [Math.max(0, first - margin), Math.min(this.recording.slices.count, end + margin)];
    }

    /** @type {() => SVGElement[]} They lie behind the figures, whose colours stay true. Of two close ones, the worse has its number. */
    incidentMarks() {
        const {chart, recording} = this;
        /** @type {number[]} */
        const labelled = [];
        /** @type {SVGElement[]} */
        const labels = [];
        const bands = recording.side.incidents.flatMap(incident => {
            const period = recording.periodOf(incident.start_ns, incident.ns);
            if (!overlap(period, chart.shown))
                return [];
            const x = (chart.x(period.from) + chart.x(period.to)) / 2;
            if (labelled.every(other => Math.abs(other - x) > 2 * BADGE_RADIUS)) {
                labelled.push(x);
                labels.push(shape('circle', {cx: x, cy: BADGE_RADIUS, r: BADGE_RADIUS, class: 'badge'}),
                    shape('text', {x, y: BADGE_RADIUS + 4, class: 'number', 'text-anchor': 'middle'}, `${incident.number}`));
            }
            return [chart.band(period, {class: 'incident', y: BADGE_RADIUS, height: chart.bottom - BADGE_RADIUS}, 2),
                chart.band(period, {class: 'badge', y: BADGE_RADIUS - 3, height: 6}, 2)];
        });
        return [...bands, ...labels];
    }

    draw() {
        const {recording, view} = this;
        const width = this.plot.clientWidth;
        if (!width)
            return;
        const range = recording.rangeOf(view);
        const [first, end] = this.slicesAround(range);
        const size = Math.max(1, Math.ceil((end - first) * NARROWEST_STEP / width));
        this.lanes = recording.lanesOf(view);
        this.steps = [];
        for (let slice = first; slice < end; slice += size)
            this.steps.push(this.stepOf(slice, Math.min(slice + size, end)));

        const chart = this.chart = new Chart({from: recording.startOf(first), to: recording.startOf(end)}, width);
        chart.bottom = recording.side.incidents.length ? 2 * BADGE_RADIUS : 0;
        const port = this.port();
        if (port) {
            this.portChoice.value = port.port;
            chart.addLengths(`How long requests to port ${port.port} took`, this.steps);
        }
        if (this.lanes.length)
            chart.addShares(`Where the time of ${recording.threadOf(view) || 'the threads'} went`, this.steps);
        const outside = range ? [{from: chart.shown.from, to: range.from}, {from: range.to, to: chart.shown.to}] : [];
        const height = chart.addAxis(recording);
        this.plot.replaceChildren(shape('svg', {width, height}, ...this.incidentMarks(),
            ...chart.shapes.filter(each => each.tagName !== 'text'), ...outside.map(period => chart.band(period, {class: 'outside'})),
            ...chart.shapes.filter(each => each.tagName === 'text'), this.selection = shape('rect', {})));
        this.readout.textContent = `Drag to choose a range.${recording.side.incidents.length ? ' Click an incident to open it.' : ''}`;
        this.explain(size * recording.slices.step);
    }

    /** @param {number} stepNs */
    explain(stepNs) {
        const {side, startOfDay} = this.recording;
        /** @type {(name: string, text: string) => HTMLElement} */
        const entry = (name, text) => element('span', {}, element('span', {class: `swatch ${name}`}), text);
        this.legend.replaceChildren(
            ...this.ports.length ? [entry('longest', 'The longest request'), entry('median', 'Median, roughly')] : [],
            ...side.incidents.length ? [entry('incident', 'Incident')] : [],
            ...KINDS.filter(kind => this.steps.some(step => step.shares[kind])).map(kind => legendEntry(kind)));
        const hiddenPorts = side.series.port_count - this.ports.length;
        const hiddenIncidents = side.incident_count - side.incidents.length;
        this.remarks.textContent = [
            `Each step is ${roughDuration(stepNs)}.`,
            startOfDay === null ? 'Times count from the recording\u2019s start.' : 'Times are UTC.',
            this.ports.length && 'A request stands at its answer, and the scale of lengths is logarithmic.',
            side.lanes.length && '100% is one thread all of the time, so several add up to more. Idle time is left out.',
            side.lanes.length && `The shares are ${side.lanes_method}.`,
            hiddenPorts && `Not drawn: ${plural(hiddenPorts, 'port')} with less time.`,
            hiddenIncidents && `Not marked: ${plural(hiddenIncidents, 'shorter incident')}.`,
        ].filter(Boolean).join(' ');
    }
}
