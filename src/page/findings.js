// The findings, and the report's messages, each of which stands with the figures that it is about.
/* exported findingsSection, messagesAbout */

/** The first that matches a message decides. @type {[string, RegExp][]} */
const TOPICS = [
    ['findings', /disturbed|recording has (no softirq|format)|not finished/i],
    ['timeline', /slowest|threshold/],
    ['threads', /lower bounds|run queue|context switches/],
    ['flame', /stack|symbol|ELF file|debug file|binar|build ID/i],
    ['intervals', /lock|softirq|hardirq|tracepoint/i],
    ['threads', /^/],
];

/** @type {(report: Report, topic: string) => HTMLElement[]} */
function messagesAbout(report, topic) {
    /** @type {(text: string) => boolean} */
    const isAbout = text => TOPICS.find(([, pattern]) => pattern.test(text))?.[0] === topic;
    return [
        ...report.warnings.filter(isAbout).map(text => element('p', {class: 'warning'}, element('b', {}, 'Warning: '), text)),
        ...report.notes.filter(isAbout).map(text => element('p', {class: 'note'}, text)),
    ];
}

/** @type {(report: Report) => HTMLElement} */
function findingsSection(report) {
    const delay = report.disturbed;
    return element('section', {id: 'findings'},
        element('h2', {}, 'Findings'),
        delay && element('p', {class: 'warning'}, `Disturbed: ${delay.lock} was held ${duration(delay.delay_ns)} longer.`),
        report.findings.length
            ? element('ol', {class: 'findings'}, ...report.findings.map(finding => element('li', {}, finding.text)))
            : element('p', {}, 'None. No cost that this report knows a cure for stands out.'),
        ...messagesAbout(report, 'findings'));
}
