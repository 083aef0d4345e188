// The view lives in the address, as in #search=nft. So a link, a reload and Back all give the same page.
/* exported VIEW_KEYS, currentView, go, link, jumpTo, followAddress */

/** @type {View} */
const DEFAULT_VIEW = {recording: '', incident: '', range: '', port: '', thread: '', kind: '', zoom: '', search: '', frames: ''};
const VIEW_KEYS = /** @type {(keyof View)[]} */ (Object.keys(DEFAULT_VIEW));

/** @type {(view: View) => void} */
let showView = () => {};

/** @type {() => View} */
function currentView() {
    const values = new URLSearchParams(location.hash.slice(1));
    return /** @type {View} */ (Object.fromEntries(VIEW_KEYS.map(key => [key, values.get(key) ?? ''])));
}

/** @type {(view: Partial<View>) => string} */
function addressOf(view) {
    return `#${new URLSearchParams(VIEW_KEYS.flatMap(key => view[key] ? [[key, view[key]]] : []))}`;
}

/** @type {(address: string, replaces: boolean) => void} */
function visit(address, replaces) {
    if (address !== addressOf(currentView()))
        history[replaces ? 'replaceState' : 'pushState'](null, '', address);
    showView(currentView());
}

/** @type {(changes: Partial<View>, replaces?: boolean) => void} With `replaces`, Back skips the present view. */
function go(changes, replaces = false) {
    visit(addressOf({...currentView(), ...changes}), replaces);
}

/** @type {(id: string) => void} */
function jumpTo(id) {
    const target = document.getElementById(id);
    target?.focus({preventScroll: true});
    target?.scrollIntoView();
}

/** @type {(view: Partial<View>, id: string, ...children: Content[]) => HTMLAnchorElement} To a whole view, and a section of it */
function link(view, id, ...children) {
    const made = element('a', {href: addressOf(view)}, ...children);
    made.onclick = event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        visit(addressOf(view), false);
        jumpTo(id);
    };
    return made;
}

/** @type {(view: View) => string} The section that an address is about, if any */
function subjectOf(view) {
    if (view.search || view.zoom)
        return 'flame';
    return view.incident ? 'incidents' : view.kind || view.thread ? 'flame' : view.range || view.port ? 'timeline' : '';
}

/** @type {(show: (view: View) => void) => void} */
function followAddress(show) {
    showView = show;
    show(currentView());
    addEventListener('hashchange', () => show(currentView()));
    // After a reload or Back, the browser knows where the reader was.
    const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
    if (arrival?.type === 'navigate')
        jumpTo(subjectOf(currentView()));
}
