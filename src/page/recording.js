// One recording: its times, and its threads' parts within a range.
/* exported Recording, partTimes, overlap, unpack */

/** Of a thread's time. A smaller idle part is no reason to doubt what the rest is. */
const NEGLIGIBLE_SHARE = 0.001;

/** @type {(first: Period, second: Period) => number} */
function overlap(first, second) {
    return Math.max(0, Math.min(first.to, second.to) - Math.max(first.from, second.from));
}

/** @type {(packed: Packed, length: number) => Float64Array} */
function unpack(packed, length) {
    const numbers = new Float64Array(length);
    let at = 0;
    for (const number of packed) {
        numbers.fill(number < 0 ? numbers[at - 1] : number, at, at + (number < 0 ? -number : 1));
        at += number < 0 ? -number : 1;
    }
    return numbers;
}

/** @type {(time: WallTime) => number[]} Two of the report's keys include others. */
function partTimes(time) {
    return data.parts.map(({key}) => {
        if (key === 'other_off_cpu' && time.sleep_ns !== null)
            return 0;
        return (key === 'sleep' ? time.idle_ns : null) ?? time[`${key}_ns`] ?? 0;
    });
}

class Recording {
    /**
     * @param {Side} side
     * @param {string} name in the address
     */
    constructor(side, name) {
        this.side = side;
        this.name = name;
        this.report = side.report;
        this.slices = side.series.slices;
        /** @type {Period} What the report covers */
        this.whole = this.periodOf(side.report.start_ns, side.report.end_ns - side.report.start_ns);
        const start = side.report.recording.start;
        this.startOfDay = start ? Number(start.slice(11, 13)) * 3600e9 + Number(start.slice(14, 16)) * 60e9 +
            Math.round(Number(start.slice(17, -1)) * 1e9) : null;
        /** @type {Map<number, (Float64Array | null)[]>} */
        this.rowsByLane = new Map();
    }

    /** @type {(start: number, ns: number) => Period} From the recording's own clock */
    periodOf(start, ns) {
        return {from: start - this.side.origin_ns, to: start - this.side.origin_ns + ns};
    }

    /** @type {(ns: number, digits: number) => string} The time of day, or else the seconds since the recording's start */
    moment(ns, digits) {
        if (this.startOfDay === null)
            return `${(ns / 1e9).toFixed(digits)} s`;
        const us = Math.floor((this.startOfDay + ns) / 1000 + 0.001);
        const text = new Date(Math.floor(us / 1e6) * 1000).toISOString().slice(11, 19) + `.${`${us % 1e6}`.padStart(6, '0')}`;
        return text.slice(0, digits ? 9 + digits : 8);
    }

    /** @type {(period: Period) => string} */
    describe(period) {
        const digits = this.slices.step < 1e6 ? 6 : 3;
        return `${this.moment(period.from, digits)} to ${this.moment(period.to, digits)}${this.startOfDay === null ? '' : ' UTC'}` +
            ` (${roughDuration(period.to - period.from)})`;
    }

    /** @type {(slice: number, slices?: Slices) => number} Where it starts, within the report */
    startOf(slice, slices = this.slices) {
        return Math.min(Math.max(slices.start + slice * slices.step, this.whole.from), this.whole.to);
    }

    /** @type {(period: Period) => [number, number]} The first that it touches, and the one after the last */
    slicesOf({from, to}) {
        const {start, step, count: all} = this.slices;
        // An address has rounded times.
        const slack = 0.02;
        const first = from <= this.whole.from ? 0 : Math.min(Math.max(Math.floor((from - start) / step + slack), 0), all - 1);
        return [first, to >= this.whole.to ? all : Math.min(Math.max(Math.ceil((to - start) / step - slack), first + 1), all)];
    }

    /** @type {(period: Period) => string} For the address: seconds since the recording's start, or nothing for all of it */
    rangeText(period) {
        const [first, end] = this.slicesOf(period);
        const digits = Math.min(9, Math.max(0, Math.ceil(Math.log10(50e9 / this.slices.step))));
        return end - first === this.slices.count ? '' : [first, end].map(slice => (this.startOf(slice) / 1e9).toFixed(digits)).join('-');
    }

    /** @type {(view: View) => Period | null} In whole slices. Null for all of the report, and for what is no range in it. */
    rangeOf(view) {
        const [from, to] = (/^([\d.]+)-([\d.]+)$/.exec(view.range) ?? []).slice(1).map(seconds => Number(seconds) * 1e9);
        if (!overlap({from, to}, this.whole))
            return null;
        const [first, end] = this.slicesOf({from, to});
        return end - first === this.slices.count ? null : {from: this.startOf(first), to: this.startOf(end)};
    }

    /** @type {(view: View) => number[]} All, unless it names a lane or a thread's name */
    lanesOf(view) {
        const all = [...this.side.lanes.keys()];
        const named = all.filter(lane => [this.side.lanes[lane].label, this.side.lanes[lane].comm].includes(view.thread));
        return named.length ? named : all;
    }

    /** @type {(view: View) => string} Empty for all threads */
    threadOf(view) {
        return this.side.lanes.some(lane => lane.label === view.thread || lane.comm === view.thread) ? view.thread : '';
    }

    /**
     * The nanoseconds in each slice, of each part and then of the wall time. They add up to the report's figures.
     * @type {(lane: number) => (Float64Array | null)[]}
     */
    rowsOf(lane) {
        const known = this.rowsByLane.get(lane);
        if (known)
            return known;
        const time = this.side.lanes[lane];
        const packed = this.side.series.lanes[lane];
        const life = packed[data.parts.length].length ? packed[data.parts.length] : [1, 1 - this.slices.count];
        const rows = [...partTimes(time), time.wall_ns].map((ns, part) => {
            if (!ns || data.parts[part]?.is_idle)
                return null;
            const row = unpack(packed[part].length ? packed[part] : life, this.slices.count);
            const scale = ns / total(row);
            return row.map(number => number * scale);
        });
        this.rowsByLane.set(lane, rows);
        return rows;
    }

    /** @type {(lane: number) => boolean} Then a range cannot tell its idle time from its unknown time. */
    hasMixedRest(lane) {
        const time = this.side.lanes[lane];
        return partTimes(time).filter((ns, part) => data.parts[part].is_idle && ns > NEGLIGIBLE_SHARE * time.wall_ns).length > 1;
    }

    /** @type {(lane: number, range: Period | null) => number[]} */
    partsIn(lane, range) {
        const whole = partTimes(this.side.lanes[lane]);
        if (!range)
            return whole;
        const [first, end] = this.slicesOf(range);
        const parts = this.rowsOf(lane).map(row => row ? total(row.subarray(first, end)) : 0);
        const rest = Math.max(0, (parts.pop() ?? 0) - total(parts));
        const idleNs = total(whole.filter((_, part) => data.parts[part].is_idle));
        return parts.map((ns, part) => data.parts[part].is_idle && idleNs ? rest * whole[part] / idleNs : ns);
    }
}
