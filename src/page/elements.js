// Builds the page's elements. A name from the recording only ever becomes a text node.
/* exported element, shape, note, button, section, expander, setOptions, whenChanged */

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Record<string, string | number>} attributes
 * @param {Content[]} children
 * @returns {Made}
 */
function filled(made, attributes, children) {
    for (const [name, value] of Object.entries(attributes))
        made.setAttribute(name, `${value}`);
    for (const child of children) {
        if (child)
            made.append(child);
    }
    return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes, ...children) {
    return filled(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Content[]) => SVGElement} */
function shape(tag, attributes, ...children) {
    return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @type {(...children: Content[]) => HTMLElement} */
function note(...children) {
    return element('p', {class: 'note'}, ...children);
}

/** @type {(text: string, press: () => void) => HTMLButtonElement} */
function button(text, press) {
    const made = element('button', {type: 'button'}, text);
    made.onclick = press;
    return made;
}

/** @type {(id: string, title: string, ...children: Content[]) => HTMLElement} */
function section(id, title, ...children) {
    return element('section', {id, tabindex: -1, 'aria-label': title}, element('h2', {}, title), ...children);
}

/** @type {(summary: string, make: () => HTMLElement[]) => HTMLElement} Its content is made when it is first opened. */
function expander(summary, make) {
    const details = element('details', {}, element('summary', {}, summary));
    details.addEventListener('toggle', () => details.append(...make()), {once: true});
    return details;
}

/** @type {(select: HTMLSelectElement, options: string[][]) => void} Each option is a value and a text. */
function setOptions(select, options) {
    select.replaceChildren(...options.map(([value, text]) => element('option', {value}, text)));
}

/**
 * Drawing anew loses the focus and what was opened, so it is done only for a change that shows.
 * @type {(keys: (keyof View)[], draw: (view: View) => void) => (view: View) => void}
 */
function whenChanged(keys, draw) {
    let drawn = '';
    return view => {
        const wanted = JSON.stringify(keys.map(key => view[key]));
        if (wanted !== drawn)
            draw(view);
        drawn = wanted;
    };
}
