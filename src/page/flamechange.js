// In a comparison: how the time of each frame has changed, for each second of the recordings.
/* exported addRates, changeClass, changeText, CHANGE_TITLES */

/** Of the whole graph. Smaller changes are mostly chance. */
const LEAST_CHANGE = 0.01;
const SOME_CHANGE = 1.25;
const MUCH_CHANGE = 2;

/** @type {Record<string, string>} */
const CHANGE_TITLES = {
    'much-less': 'Half or less afterwards',
    'less': 'At least a fifth less',
    'same': 'About the same, or too small to tell',
    'more': 'At least a quarter more',
    'much-more': 'Double or more',
};

/** @typedef {{rates: [number, number], callees: Map<string, Path>}} Path */

/**
 * Threads have other ids in each recording, so all of one name count together.
 * @type {(trees: {root: Frame, seconds: number}[]) => void} Before and after
 */
function addRates(trees) {
    /** @type {() => Path} */
    const newPath = () => ({rates: [0, 0], callees: new Map()});
    const top = newPath();
    trees.forEach(({root, seconds}, side) => {
        /** @type {Map<Frame | null, Path>} */
        const paths = new Map();
        for (const frame of framesBelow(root)) {
            const callees = (paths.get(frame.parent) ?? top).callees;
            const name = frame.comm ?? frame.name;
            const path = callees.get(name) ?? newPath();
            callees.set(name, path);
            paths.set(frame, path);
            path.rates[side] += frame.ns / seconds;
            frame.rates = path.rates;
        }
    });
}

/** @type {(frame: Frame, root: Frame) => string} One of CHANGE_TITLES */
function changeClass({rates: [before, after] = [0, 0]}, root) {
    const [low, high] = [Math.min(before, after), Math.max(before, after)];
    if (high - low < LEAST_CHANGE * Math.max(...root.rates ?? [0]) || high < SOME_CHANGE * low || !high)
        return 'same';
    return `${high >= MUCH_CHANGE * low ? 'much-' : ''}${after > before ? 'more' : 'less'}`;
}

/** @type {(frame: Frame) => string} */
function changeText({rates}) {
    return rates ? `Each second, ${roughDuration(rates[0])} before and ${roughDuration(rates[1])} after.` : '';
}
