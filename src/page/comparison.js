// Before and after.
/* exported comparisonSection */

/** @type {(comparison: Comparison) => HTMLElement} */
function comparisonSection({machine, tables, pools, warnings, runs_before: runsBefore, runs_after: runsAfter}) {
    const hasSeveral = runsBefore.length + runsAfter.length > 2;
    const runWarnings = Object.entries({before: runsBefore, after: runsAfter}).flatMap(
        ([side, runs]) => runs.flatMap((run, index) => run.warnings.map(text => `${side}${hasSeveral ? ` ${index + 1}` : ''}: ${text}`)));
    const busy = pools.filter(({before, after}, i) => !i || [before, after].some(time => time && activeNs(partTimes(time))));
    const bars = busy.flatMap(({before, after}) => [
        before && threadBar(before, `Before: ${threadName(before)}`),
        after && threadBar(after, `After: ${threadName(after)}`),
    ]);
    // What was cured is only in the graph of before.
    const costlier = {recording: machine?.verdict === 'gain' ? 'before' : ''};
    return section('comparison', 'What has changed',
        machine?.text ? element('p', {class: 'findings'}, `${machine.text} `, link(costlier, 'flame', 'See the stacks')) : null,
        ...[...warnings, ...runWarnings].map(warning),
        ...blocksOf(tables),
        bars.length ? element('h3', {}, `The ${busy.length > 1 ? `${busy.length} ` : ''}busiest threads by name`) : null,
        ...bars,
        note(`The rest shows ${hasSeveral ? 'a typical run of one side' : 'one of the two recordings'}. The bar below chooses which.`));
}
