// The report's messages, each of which stands with the figures that it is about.
/* exported messagesAbout, warning */

/** The first that matches a message decides. @type {[string, RegExp][]} */
const TOPICS = [
    ['findings', /disturbed|recording has (no softirq|format)|not finished|lower bounds/i],
    ['timeline', /requests/],
    ['slowest', /slowest|threshold/],
    ['intervals', /too few interrupts/],
    ['threads', /run queue|context switches/],
    ['flame', /stack|symbol|ELF file|debug file|binar|build ID/i],
    ['intervals', /lock|softirq|hardirq|tracepoint/i],
    ['findings', /^/],
];

/** @type {(text: string) => HTMLElement} */
function warning(text) {
    return element('p', {class: 'warning'}, element('b', {}, 'Warning: '), text);
}

/** @type {(report: Report, topic: string) => HTMLElement[]} */
function messagesAbout(report, topic) {
    /** @type {(text: string) => boolean} */
    const isAbout = text => TOPICS.find(([, pattern]) => pattern.test(text))?.[0] === topic;
    return [...report.warnings.filter(isAbout).map(warning), ...report.notes.filter(isAbout).map(text => note(text))];
}
