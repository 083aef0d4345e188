// The text report's own tables. In a narrow window each row becomes a card, so that no column is out of sight.
/* exported blocksOf */

/** @type {(row: TableRow, titles: string[]) => HTMLElement} */
function rowGroup(row, titles) {
    const cells = titles.map((title, i) => element('td', {'data-title': title}, row.cells[i]?.trim() ?? ''));
    return element('tbody', {},
        element('tr', {}, element('th', {scope: 'row', style: `padding-left: ${row.indent / 2}em`}, row.label), ...cells,
            element('td', {class: 'remark'}, row.remark)),
        row.below && element('tr', {}, element('td', {class: 'below', colspan: titles.length + 2}, row.below.replace(/^ +/gm, ''))));
}

/** @type {(rows: TableRow[]) => HTMLElement[]} Each heading starts a table. */
function tablesOf(rows) {
    /** @type {HTMLElement[]} */
    const tables = [];
    /** @type {string[]} */
    let titles = [];
    for (const row of rows.filter(each => each.label || each.cells.length)) {
        if (!row.heading) {
            tables.at(-1)?.append(rowGroup(row, titles));
            continue;
        }
        // A comparison's columns come in threes.
        titles = row.cells.map(cell => cell.trim()).map((title, i, all) => all[i + 1] === 'after' ? `${title}, before` : title);
        tables.push(element('table', {}, element('thead', {}, element('tr', {}, element('th', {}, row.label),
            ...titles.map(title => element('td', {}, title)), element('td', {})))));
    }
    return tables.map(table => element('div', {class: 'table'}, table));
}

/** @type {(blocks: Block[]) => HTMLElement[]} */
function blocksOf(blocks) {
    return blocks.flatMap(({title, rows, text}) => rows ? tablesOf(rows)
        : [title ? element('h3', {}, title) : element('p', {class: 'note lines'}, text?.replace(/^ +/gm, '').trim() ?? '')]);
}
