// Builds the page's elements. A name from the recording only ever becomes a text node.
/* exported element, table, choice */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes))
        made.setAttribute(name, value);
    made.append(...children.filter(child => child !== null));
    return made;
}

/**
 * @param {string[]} titles
 * @param {number[]} textColumns the others hold figures
 * @param {Content[][]} rows
 * @returns {HTMLElement}
 */
function table(titles, textColumns, rows) {
    /** @type {(tag: 'th' | 'td', cells: Content[]) => HTMLElement} */
    const row = (tag, cells) =>
        element('tr', {}, ...cells.map((cell, i) => element(tag, textColumns.includes(i) ? {class: 'text'} : {}, cell)));
    return element('div', {class: 'scrolls'}, element('table', {}, row('th', titles), ...rows.map(cells => row('td', cells))));
}

/**
 * @param {string} label
 * @param {[string, string][]} options each one's value and text
 * @returns {HTMLSelectElement}
 */
function choice(label, options) {
    return element('select', {'aria-label': label}, ...options.map(([value, text]) => element('option', {value}, text)));
}
