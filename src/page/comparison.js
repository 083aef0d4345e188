// Before and after.
/* exported comparisonSection */

/** @type {(changes: Changes, key: string) => string[]} */
function changeCells(changes, key) {
    const [before, after] = ['before', 'after'].map(side => /** @type {Figure} */ (changes[`${key}_${side}`]));
    const isWithinError = changes[`${key}_within_error`];
    if (before === null || after === null || isWithinError === null)
        return [duration(before), duration(after), '?'];
    const change = before ? `${after < before ? '\u2212' : '+'}${percent(Math.abs(after - before), before)}` : after ? 'new' : 'none';
    return [duration(before), duration(after), `${change}${isWithinError ? ' *' : ''}`];
}

/** @type {(comparison: Comparison) => HTMLElement} */
function comparisonSection({machine, rows, pools, warnings, runs_before: runsBefore, runs_after: runsAfter}) {
    const hasSeveral = runsBefore.length + runsAfter.length > 2;
    const runWarnings = !hasSeveral ? [] : Object.entries({before: runsBefore, after: runsAfter}).flatMap(
        ([side, runs]) => runs.flatMap((run, index) => run.warnings.map(text => `${side} ${index + 1}: ${text}`)));
    const errorNote = hasSeveral
        ? `* Within the spread of the runs, as a 95% bound. These are the means of ${runsBefore.length} and ${runsAfter.length} runs; `
            + 'the rest of the page shows a typical run of each side.'
        : '* Within the error of a run, which is a 95% bound. Two runs of one load often differ by more.';
    const machineRows = machine ? [
        ['The targets, each second', ...changeCells(machine, 'targets_ns_per_second')],
        ['The machine, each second', ...changeCells(machine, 'ns_per_second')],
        ['The machine, for each packet', ...changeCells(machine, 'ns_per_packet')],
    ] : [];
    const bars = pools.flatMap(({before, after}) => [
        before && threadBar(before, `Before: ${threadName(before)}`),
        after && threadBar(after, `After: ${threadName(after)}`),
    ]);
    return element('section', {id: 'comparison'},
        element('h2', {}, 'Before and after'),
        machine?.text ? element('p', {class: 'findings'}, machine.text) : null,
        ...[...warnings, ...runWarnings].map(text => element('p', {class: 'warning'}, element('b', {}, 'Warning: '), text)),
        machine && table(['Softirq time', 'Before', 'After', 'Change'], [0], machineRows),
        element('h3', {}, 'By name'),
        table(['Name', 'A second before', 'After', 'Change', 'Each before', 'After', 'Change', 'Verdict'], [0],
            rows.map(row => [rowName(row), ...changeCells(row, 'ns_per_second'), ...changeCells(row, 'avg_ns'), row.verdict])),
        element('p', {class: 'note'}, errorNote),
        element('h3', {}, 'The busiest threads by name'),
        ...bars);
}
