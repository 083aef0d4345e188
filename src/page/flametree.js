// The tree behind the flame graph.
/* exported buildTree, matchingNs */

/** @type {(name: string, parent: Frame | null) => Frame} */
function newFrame(name, parent) {
    /** @type {Frame} */
    const frame = {name, parent, children: [], ns: 0, byKind: {}};
    parent?.children.push(frame);
    return frame;
}

/** @type {(frame: Frame, kind: Kind, ns: number) => void} */
function addTime(frame, kind, ns) {
    frame.ns += ns;
    frame.byKind[kind] = (frame.byKind[kind] ?? 0) + ns;
}

/**
 * @param {Flame} flame
 * @param {string} wantedKind a kind, 'active' for all but sleep, or '' for all
 * @returns {Frame} the root, whose children are the threads' names
 */
function buildTree(flame, wantedKind) {
    const root = newFrame('all', null);
    /** @type {Frame[]} */
    const frames = [];
    for (let i = 0; i < flame.frames.length; i += 2)
        frames.push(newFrame(flame.names[flame.frames[i + 1]], frames[flame.frames[i]] ?? root));
    for (let i = 0; i < flame.ends.length; i += 3) {
        const [number, part, ns] = flame.ends.slice(i, i + 3);
        const kind = flame.kinds[part % flame.kinds.length];
        if (wantedKind === 'active' ? kind === 'sleep' || kind === 'unknown' : wantedKind && kind !== wantedKind)
            continue;
        const frame = frames[number] ?? root;
        addTime(frame, kind, ns);
        if (part >= flame.kinds.length)
            addTime(newFrame(`[merged] ${KIND_TITLES[kind]}`, frame), kind, ns);
    }
    for (const frame of frames.reverse()) {
        for (const kind of KINDS.filter(each => each in frame.byKind))
            addTime(frame.parent ?? root, kind, frame.byKind[kind] ?? 0);
    }
    for (const frame of [...frames, root])
        frame.children = frame.children.filter(child => child.ns).sort((first, second) => second.ns - first.ns);
    return root;
}

/**
 * The time of the stacks that have a matching frame. Each counts once.
 * @type {(frame: Frame, matches: (frame: Frame) => boolean) => number}
 */
function matchingNs(frame, matches) {
    let ns = 0;
    for (const pending = [frame]; pending.length;) {
        const next = /** @type {Frame} */ (pending.pop());
        if (matches(next))
            ns += next.ns;
        else
            next.children.forEach(child => pending.push(child));
    }
    return ns;
}
