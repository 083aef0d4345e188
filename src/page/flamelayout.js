// Places the flame graph's boxes. Frames that only pass their time on share one, so that the answer is on the screen.
/* exported layOut, hotBox */

/** In pixels */
const NARROWEST_BOX = 2;
const MAX_ROWS = 400;
/** Of a chain's first frame, for a callee to be part of the chain */
const CHAIN_SHARE = 0.9;
/** At the inner end of a stack, and before its way into the kernel */
const UNFOLDED_FRAMES = 3;
/** Of the graph, for a box to be its answer */
const HOT_SHARE = 0.05;

/** @type {(first: Frame, matches: (frame: Frame) => boolean) => Frame[]} Empty if there is nothing to gain */
function framesToFold(first, matches) {
    const chain = [];
    for (let frame = first; frame?.role === first.role && frame.ns >= CHAIN_SHARE * first.ns && !matches(frame); frame = frame.children[0])
        chain.push(frame);
    const next = chain.at(-1)?.children[0];
    // On its way to a wait or a softirq, the kernel does always the same.
    const isOnlyWay = first.role === 'kernel' && next?.role === 'cause' && next.ns >= CHAIN_SHARE * first.ns;
    const keptCount = isOnlyWay ? 0 : next?.role === first.role ? 1 : UNFOLDED_FRAMES;
    const folded = chain.slice(0, Math.max(0, chain.length - keptCount));
    return folded.length > 1 && (first.role === 'program' || first.role === 'kernel') ? folded : [];
}

/** @type {(frame: Frame, folded: Frame[], parent: Box | null, x: number, width: number) => Box} */
function newBox(frame, folded, parent, x, width) {
    const box = {frame, folded, row: parent ? parent.row + 1 : 0, x, width, parent, children: []};
    parent?.children.push(box);
    return box;
}

/** @type {(zoomed: Frame, folds: boolean) => Box[]} From the top down to the zoomed one, each as wide as the graph */
function boxesOfCallers(zoomed, folds) {
    const path = [];
    for (let frame = /** @type {Frame | null} */ (zoomed); frame; frame = frame.parent)
        path.unshift(frame);
    const folded = folds || path.length > MAX_ROWS / 2 ? path.slice(2, -UNFOLDED_FRAMES) : [];
    /** @type {Box[]} */
    const boxes = [];
    path.forEach((frame, i) => {
        if (folded.length < 2 || i <= 2 || i >= 2 + folded.length)
            boxes.push(newBox(frame, i === 2 && folded.length > 1 ? folded : [], boxes.at(-1) ?? null, 0, 1));
    });
    return boxes;
}

/** @type {(zoomed: Frame, pixels: number, folds: boolean, matches: (frame: Frame) => boolean) => Box[]} Parents come first. */
function layOut(zoomed, pixels, folds, matches) {
    const boxes = boxesOfCallers(zoomed, folds);
    for (let i = boxes.length - 1; i < boxes.length; i++) {
        const box = boxes[i];
        const last = box.folded.at(-1);
        let x = box.x;
        // The callees that branch off a folded chain are left out with it.
        for (const frame of box.row >= MAX_ROWS ? [] : last ? last.children.slice(0, 1) : box.frame.children) {
            const width = frame.ns / zoomed.ns;
            if (width * pixels < NARROWEST_BOX)
                break;
            boxes.push(newBox(frame, folds && !last ? framesToFold(frame, matches) : [], box, x, width));
            x += width;
        }
    }
    return boxes;
}

/** @type {(box: Box) => boolean} Whether its widest callee says more about where the time goes */
function leadsOn({frame, width, children: [next]}) {
    if (!next || next.width < HOT_SHARE)
        return false;
    // Past a wait come its culprit, and then that one's stack.
    if (frame.role === 'cause')
        return next.width >= width / 2 && (next.frame.role === 'cause' || frame.name.startsWith('[softirq]'));
    return next.width >= width / 2 || frame.role !== 'kernel' || next.frame.role === 'cause';
}

/** @type {(top: Box) => Box} The innermost that has most of the widest stack's time */
function hotBox(top) {
    let box = top;
    while (leadsOn(box) || (box.folded.length && box.children.length))
        box = box.children[0];
    return box;
}
