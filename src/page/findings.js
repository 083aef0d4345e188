// What is wrong. Each finding leads to its evidence.
/* exported findingsSection */

/** @type {(recording: Recording, index: number) => HTMLElement} */
function evidenceLink(recording, index) {
    const {side, report, name} = recording;
    const incident = side.incidents.find(each => each.number === report.findings[index].incident);
    const {lane, kind, search, is_of_machine: isOfMachine, from, to} = side.evidence[index];
    if (incident)
        return link(incidentView(recording, incident), 'incidents', `See incident ${incident.number}`);
    if (isOfMachine)
        return link({recording: name}, 'machine', 'See the machine\u2019s softirq time');
    const range = from === null || to === null ? '' : recording.rangeText({from, to});
    return link({recording: name, thread: lane === null ? '' : side.lanes[lane].label, kind, search, range}, 'flame', 'See the stacks');
}

/** @type {(recording: Recording) => HTMLElement} */
function findingsSection(recording) {
    const {report, side} = recording;
    const delay = report.disturbed;
    const none = side.lanes.length && side.flame.ends.length ? 'No findings: no avoidable cost stands out in what was recorded.'
        : 'No findings: they need all of the threads\u2019 time, which this recording or the page\u2019s options leave out.';
    return section('findings', 'What is wrong',
        delay && element('p', {class: 'warning'}, `Disturbed: ${delay.lock} was held ${roughDuration(delay.delay_ns)} longer.`),
        report.findings.length
            ? element('ol', {class: 'findings'},
                ...report.findings.map((finding, i) => element('li', {}, `${finding.text} `, evidenceLink(recording, i))))
            : element('p', {}, none),
        ...messagesAbout(report, 'findings'));
}
