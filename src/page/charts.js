// Draws the timeline's two charts over one axis of time.
/* exported Chart */

const CHART_LEFT = 52;
const CHART_RIGHT = 6;
const CHART_HEIGHT = 120;
const TITLE_HEIGHT = 24;
const AXIS_HEIGHT = 22;

/** @typedef {{period: Period, shares: Partial<Record<Kind, number>>, count: number, median: number, longest: number}} Step */

/** @type {(least: number) => number} 1, 2 or 5 times a power of ten */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
}

class Chart {
    /**
     * @param {Period} shown
     * @param {number} width
     */
    constructor(shown, width) {
        this.shown = shown;
        this.width = width;
        this.right = width - CHART_RIGHT;
        /** The lower edge of what is drawn so far */
        this.bottom = 0;
        /** @type {SVGElement[]} */
        this.shapes = [];
    }

    /** @type {(ns: number) => number} */
    x(ns) {
        const share = (ns - this.shown.from) / Math.max(1, this.shown.to - this.shown.from);
        return CHART_LEFT + Math.min(Math.max(share, 0), 1) * (this.right - CHART_LEFT);
    }

    /** @type {(x: number) => number} */
    timeAt(x) {
        return this.shown.from + Math.min(Math.max((x - CHART_LEFT) / (this.right - CHART_LEFT), 0), 1) * (this.shown.to - this.shown.from);
    }

    /** @type {(period: Period, attributes: Record<string, string | number>, least?: number) => SVGElement} Across both charts */
    band(period, attributes, least = 0) {
        const x = this.x(period.from);
        return shape('rect', {x, y: 0, width: Math.max(least, this.x(period.to) - x), height: this.bottom, ...attributes});
    }

    /** @type {(title: string, ticks: [number, string][]) => (share: number) => number} Returns where a share of its height is. */
    addFrame(title, ticks) {
        const top = this.bottom + TITLE_HEIGHT + (this.shapes.length ? 16 : 0);
        this.bottom = top + CHART_HEIGHT;
        /** @type {(share: number) => number} */
        const y = share => top + CHART_HEIGHT * (1 - share);
        this.shapes.push(shape('text', {x: 0, y: top - 10, class: 'title'}, title), ...ticks.flatMap(([share, text]) => [
            shape('line', {x1: CHART_LEFT, x2: this.right, y1: y(share), y2: y(share), class: 'grid'}),
            shape('text', {x: CHART_LEFT - 4, y: y(share) + 4, 'text-anchor': 'end'}, text),
        ]));
        return y;
    }

    /** @type {(steps: Step[], edgesOf: (step: Step, index: number) => number[], attributes: Record<string, string>) => void} */
    addColumns(steps, edgesOf, attributes) {
        const columns = steps.map((step, i) => {
            const [low, high] = edgesOf(step, i).map(y => y.toFixed(2));
            const [left, right] = [step.period.from, step.period.to].map(ns => this.x(ns).toFixed(2));
            return low === high ? '' : `M${left} ${low}V${high}H${right}V${low}Z`;
        });
        this.shapes.push(shape('path', {d: columns.join(''), ...attributes}));
    }

    /** @type {(title: string, steps: Step[]) => void} */
    addLengths(title, steps) {
        const busy = steps.filter(step => step.count);
        const lowest = Math.floor(Math.log10(Math.min(1e6, ...busy.map(step => Math.max(1, step.median / 1.5)))));
        const highest = Math.max(lowest + 1, Math.ceil(Math.log10(Math.max(1, ...busy.map(step => step.longest)))));
        /** @type {(ns: number) => number} */
        const shareOf = ns => (Math.log10(Math.max(1, ns)) - lowest) / (highest - lowest);
        const powers = Array.from({length: highest - lowest + 1}, (_, i) => 10 ** (lowest + i));
        const y = this.addFrame(title, powers.map(ns => [shareOf(ns), roughDuration(ns).replace(/\.0+/, '')]));
        this.addColumns(busy, step => [y(0), y(shareOf(step.longest))], {class: 'longest'});
        this.addColumns(busy, step => [y(shareOf(step.median)) + 1, y(shareOf(step.median)) - 1], {class: 'median'});
    }

    /** @type {(title: string, steps: Step[]) => void} */
    addShares(title, steps) {
        // A sum is spread evenly over its time, which can put a busy thread a little over 100%. That must not add a tick.
        const highest = Math.max(0.001, ...steps.map(step => total(Object.values(step.shares)))) / 1.05;
        const tick = roundStep(highest / 5);
        const top = Math.ceil(highest / tick) * tick;
        const values = Array.from({length: Math.round(top / tick) + 1}, (_, i) => i * tick);
        const y = this.addFrame(title, values.map(value => [value / top, `${Number((100 * value).toPrecision(3))}%`]));
        const below = steps.map(() => 0);
        for (const kind of KINDS.filter(each => steps.some(step => step.shares[each]))) {
            this.addColumns(steps, (step, i) => [y(below[i] / top), y((below[i] += step.shares[kind] ?? 0) / top)],
                {style: `fill: var(--${kind})`, 'data-kind': kind});
        }
    }

    /** @type {(recording: Recording) => number} Returns the height of all. */
    addAxis(recording) {
        const offset = recording.startOfDay ?? 0;
        const least = Math.max(1000, (this.shown.to - this.shown.from) * 105 / (this.right - CHART_LEFT));
        const step = least > 10e9 ? 30e9 * Math.ceil(least / 30e9) : roundStep(least);
        const digits = Math.max(0, Math.ceil(-Math.log10(step / 1e9) - 1e-9));
        for (let ns = Math.ceil((this.shown.from + offset) / step) * step - offset; ns <= this.shown.to; ns += step) {
            const x = this.x(ns);
            this.shapes.push(shape('line', {x1: x, x2: x, y1: this.bottom, y2: this.bottom + 5, class: 'tick'}),
                shape('text', {x, y: this.bottom + 18, class: 'time', 'text-anchor': x > this.width - 45 ? 'end' : 'middle'},
                    recording.moment(ns, digits)));
        }
        return this.bottom + AXIS_HEIGHT;
    }
}
