// The tree behind the flame graph, for one view.
/* exported FlameData, framesBelow */

const IS_MERGED = 1;
const HAS_NO_STACK = 2;

/** @type {(name: string, role: Frame['role'], parent: Frame | null) => Frame} */
function newFrame(name, role, parent) {
    /** @type {Frame} */
    const frame = {name, role, parent, children: [], ns: 0, byKind: {}};
    parent?.children.push(frame);
    return frame;
}

/** @type {(top: Frame, skips?: (frame: Frame) => boolean) => Frame[]} With `top`, and parents first. It does not go into some. */
function framesBelow(top, skips = () => false) {
    const frames = [top];
    for (const frame of frames) {
        for (const child of skips(frame) ? [] : frame.children)
            frames.push(child);
    }
    return frames;
}

/** @type {(root: Frame) => void} */
function addUpFrames(root) {
    for (const frame of framesBelow(root).reverse()) {
        frame.ns = total(Object.values(frame.byKind));
        frame.children.sort((first, second) => second.ns - first.ns);
        for (const kind of /** @type {Kind[]} */ (Object.keys(frame.byKind))) {
            if (frame.parent)
                frame.parent.byKind[kind] = (frame.parent.byKind[kind] ?? 0) + (frame.byKind[kind] ?? 0);
        }
    }
}

/** @type {(choice: string, part: number) => boolean} */
function passesKind(choice, part) {
    const info = data.parts[part];
    if (!info || choice === 'slow')
        return !info && choice === 'slow';
    if (choice === 'held' || choice === 'active')
        return !info.is_idle && (choice === 'active' || info.kind !== 'running');
    return choice === 'all' || choice === info.kind;
}

class FlameData {
    /** @param {Recording} recording */
    constructor(recording) {
        this.recording = recording;
        const {names, frames, ends} = this.flame = recording.side.flame;
        /** @type {number[]} */
        this.lanes = [];
        for (let i = 0; i < frames.length; i += 2)
            this.lanes.push(frames[i] ? this.lanes[i / 2 - frames[i]] : Number(names[frames[i + 1] >> 1]));
        /** @type {FlameEnd[]} */
        this.ends = [];
        for (let at = 0, frame = 0; at < ends.length;) {
            const [step, part, flags, ns, last] = ends.slice(at, at += 5);
            const kind = data.parts[part]?.kind ?? data.cause_kinds[part - data.parts.length];
            const [incident, runCount] = part < data.parts.length ? [0, last] : [last, 0];
            this.ends.push({frame: frame += step, lane: this.lanes[frame], part, kind, flags, ns, incident, runsAt: at, runCount});
            at += 3 * runCount;
        }
    }

    /** @type {(choice: string) => boolean} */
    has(choice) {
        return this.ends.some(end => passesKind(choice, end.part));
    }

    /** @type {(end: FlameEnd, range: Period) => number} */
    shareIn({runsAt, runCount}, range) {
        const {ends, slices} = this.flame;
        let [all, inside] = [0, 0];
        for (let at = runsAt, first = 0; at < runsAt + 3 * runCount; at += 3) {
            first += ends[at];
            const period = {from: this.recording.startOf(first, slices), to: this.recording.startOf(first + ends[at + 1] + 1, slices)};
            all += ends[at + 2];
            inside += ends[at + 2] * overlap(period, range) / Math.max(1, period.to - period.from);
        }
        return inside / all;
    }

    /** @type {(ends: FlameEnd[], view: View) => number[]} */
    timesOfIncidents(ends, view) {
        const {recording} = this;
        const range = recording.rangeOf(view) ?? recording.whole;
        const shares = new Map(recording.side.incidents.map(({number, start_ns: start, ns}) =>
            [`${number}`, overlap(recording.periodOf(start, ns), range) / ns]));
        const wanted = shares.has(view.incident) ? new Map([[view.incident, 1]]) : shares;
        return ends.map(end => end.ns * (wanted.get(`${end.incident}`) ?? 0));
    }

    /**
     * The threads' bars say how much each part has in the range, and the samples only where it goes. Adds an end for what has none.
     * @type {(ends: FlameEnd[], range: Period) => number[]}
     */
    timesInRange(ends, range) {
        /** @type {Map<number, {ns: number, sampledNs: number, wholeNs: number, end: FlameEnd}>} */
        const totals = new Map();
        /** @type {number[][]} */
        const parts = [];
        const entries = ends.map(end => {
            const key = end.lane * data.parts.length + end.part;
            parts[end.lane] ??= this.recording.partsIn(end.lane, range);
            const entry = totals.get(key) ?? {ns: parts[end.lane][end.part], sampledNs: 0, wholeNs: 0, end};
            totals.set(key, entry);
            entry.wholeNs += end.ns;
            return entry;
        });
        const times = ends.map((end, i) => end.ns * (end.runCount ? this.shareIn(end, range) : entries[i].ns / entries[i].wholeNs));
        times.forEach((ns, i) => entries[i].sampledNs += ns);
        const scaled = times.map((ns, i) => ns && ns * entries[i].ns / entries[i].sampledNs);
        for (const {ns, sampledNs, end} of totals.values()) {
            if (ns && !sampledNs) {
                ends.push({...end, frame: -1, flags: HAS_NO_STACK});
                scaled.push(ns);
            }
        }
        return scaled;
    }

    /** @type {(view: View, choice: string) => FlameTree} */
    treeFor(view, choice) {
        const lanes = new Set(this.recording.lanesOf(view));
        const range = this.recording.rangeOf(view);
        const ends = this.ends.filter(end => lanes.has(end.lane) && passesKind(choice, end.part));
        const times = choice === 'slow' ? this.timesOfIncidents(ends, view)
            : range ? this.timesInRange(ends, range) : ends.map(end => end.ns);

        const tree = {root: newFrame('all', 'all', null), mergedNs: 0, stacklessNs: 0};
        const frameAt = this.frameMaker(tree.root);
        ends.forEach((end, i) => {
            if (times[i] < 0.5)
                return;
            const name = end.frame < 0 ? 'no sample in this range' : end.flags & IS_MERGED ? 'merged' : '';
            const below = frameAt(end.frame < 0 ? this.lanes.indexOf(end.lane) : end.frame);
            const frame = name ? newFrame(`[${name}] ${KIND_TITLES[end.kind]}`, 'cause', below) : below;
            frame.byKind[end.kind] = (frame.byKind[end.kind] ?? 0) + times[i];
            tree.mergedNs += end.flags & IS_MERGED ? times[i] : 0;
            tree.stacklessNs += end.flags & HAS_NO_STACK ? times[i] : 0;
        });
        addUpFrames(tree.root);
        return tree;
    }

    /** @type {(root: Frame) => (number: number) => Frame} Makes each frame, and its callers, when it is first asked for. */
    frameMaker(root) {
        const {names, frames} = this.flame;
        /** @type {Frame[]} */
        const made = new Array(frames.length / 2);
        return wanted => {
            const missing = [];
            for (let number = wanted; !made[number]; number -= frames[2 * number]) {
                missing.push(number);
                if (!frames[2 * number])
                    break;
            }
            for (const number of missing.reverse()) {
                const [back, code] = [frames[2 * number], frames[2 * number + 1]];
                const name = names[code >> 1];
                const lane = this.recording.side.lanes[this.lanes[number]];
                const isCause = name.startsWith('[') && !/^\[(unknown|stack cut|profiler)\]$/.test(name);
                made[number] = back ? newFrame(name, code & 1 ? 'kernel' : isCause ? 'cause' : 'program', made[number - back])
                    : Object.assign(newFrame(lane.label, 'thread', root), {comm: lane.comm ?? ''});
            }
            return made[wanted];
        };
    }
}
