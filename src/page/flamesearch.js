// Finds frames: those that a search means, and the one that an address is zoomed to.
/* exported searchForm, matcherFor, outermostMatches, matchingNs, zoomText, zoomedFrame */

/** The findings' own words, which no function is called. @type {[RegExp, RegExp][]} */
const SYNONYMS = [
    [/^(netfilter|firewall|nftables|iptables)$/, /^(nf_|nft_|ipt_|ip6t_|xt_)/],
    [/^fsync$/, /fdatasync|_sync_file/],
    [/^disk$/, /^\[wait\] i\/o$/],
];

/**
 * Keyboards and compilers differ in how they compose an accent. A backslash may be typed as it is.
 * @type {(text: string) => string}
 */
function searchForm(text) {
    return text.trim().normalize().toLowerCase().replaceAll('\\x5c', '\\');
}

/** @type {(search: string) => (frame: Frame) => boolean} A thread is no match, whatever its name. */
function matcherFor(search) {
    const wanted = searchForm(search);
    const synonym = SYNONYMS.find(([word]) => word.test(wanted))?.[1];
    /** @type {Map<string, boolean>} */
    const known = new Map();
    return ({name, role}) => {
        if (!wanted || role === 'all' || role === 'thread')
            return false;
        if (!known.has(name))
            known.set(name, searchForm(name).includes(wanted) || Boolean(synonym?.test(searchForm(name))));
        return known.get(name) ?? false;
    };
}

/** @type {(top: Frame, matches: (frame: Frame) => boolean) => Frame[]} The widest first */
function outermostMatches(top, matches) {
    return framesBelow(top, matches).filter(matches).sort((first, second) => second.ns - first.ns);
}

/** @type {(top: Frame, matches: (frame: Frame) => boolean) => number} Of the stacks through `top` that have a match anywhere */
function matchingNs(top, matches) {
    for (let caller = top.parent; caller; caller = caller.parent) {
        if (matches(caller))
            return top.ns;
    }
    return total(outermostMatches(top, matches).map(frame => frame.ns));
}

/** @type {(frame: Frame) => string} */
function hashOfCallers(frame) {
    let hash = 0;
    for (let caller = frame.parent; caller; caller = caller.parent) {
        for (const character of `${caller.name};`)
            hash = Math.imul(hash, 31) + (character.codePointAt(0) ?? 0) >>> 0;
    }
    return hash.toString(36);
}

/** @type {(frame: Frame) => string} For the address: its name, and what tells it from others of that name */
function zoomText(frame) {
    return frame.parent ? `${frame.name};${hashOfCallers(frame)}` : '';
}

/** @type {(root: Frame, zoom: string) => Frame | undefined} If this view lacks it, the widest of its name */
function zoomedFrame(root, zoom) {
    const [name, hash] = zoom.split(/;(?=[^;]*$)/);
    const named = zoom ? framesBelow(root).filter(frame => frame.name === name).sort((first, second) => second.ns - first.ns) : [root];
    return named.find(frame => hashOfCallers(frame) === hash) ?? named.at(0);
}
