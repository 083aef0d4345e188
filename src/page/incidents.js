// One incident as a bar of its parts, each with its stack and its culprit.
/* exported incidentsSection, incidentView, openIncident */

const FIRST_INCIDENTS = 5;
/** Of an incident, for a part to show its stacks at once */
const OPEN_SHARE = 0.2;

/** @type {(recording: Recording, incident: Incident) => View} */
function incidentView(recording, incident) {
    const range = recording.rangeText(recording.periodOf(incident.start_ns, incident.ns));
    return {...DEFAULT_VIEW, recording: recording.name, incident: `${incident.number}`, range, kind: 'slow'};
}

/** @type {(recording: Recording, view: View) => Incident | undefined} By default, the worst */
function openIncident({side}, view) {
    return side.incidents.find(incident => `${incident.number}` === view.incident) ?? side.incidents.at(0);
}

/** @type {(part: IncidentPart, incident: Incident) => HTMLElement} */
function partDetails(part, incident) {
    const culpritStack = part.by?.stack;
    const title = part.kind === 'running' ? 'What most samples have in common' : 'Its costliest stack';
    const stacks = element('div', {class: 'beside'},
        part.stack?.length ? stackList(`${title}, innermost first:`, part.stack, part.kernel_frames) : note('It has no stack.'),
        culpritStack?.length ? stackList(`Who is to blame: ${part.culprit}`, culpritStack, part.culprit_kernel_frames) : null);
    const isOpen = part === incident.parts[0] || part.ns >= OPEN_SHARE * incident.ns;
    return element('li', {style: `border-color: var(--${part.kind})`}, element('details', isOpen ? {open: ''} : {},
        element('summary', {}, element('b', {}, `${roughDuration(part.ns)} ${part.phrase}`),
            element('span', {class: 'faint'}, ` ${percent(part.ns, incident.ns)}, ${part.method}, in ${part.thread}`)),
        stacks));
}

/** @type {(recording: Recording, incident: Incident) => HTMLElement[]} */
function incidentDetails(recording, incident) {
    const start = recording.moment(recording.periodOf(incident.start_ns, 0).from, 3);
    const rest = incident.ns - total(incident.parts.map(part => part.ns));
    /** @type {(ns: number, style: string, text: string) => HTMLElement} */
    const box = (ns, style, text) =>
        element('span', {style: `${style} width: ${100 * ns / incident.ns}%;`, title: `${roughDuration(ns)} ${text}`, 'data-ns': ns}, text);
    return [
        element('h3', {}, `Incident ${incident.number} at ${start}${recording.startOfDay === null ? '' : ' UTC'}: ` +
            `${roughDuration(incident.ns)}${incident.unfinished ? ' and still open' : ''}`),
        element('p', {}, incident.text),
        element('div', {class: 'bar'}, ...incident.parts.map(part => box(part.ns, kindStyle(part.kind), part.phrase)),
            rest ? box(rest, 'background: var(--mixed);', 'in smaller parts') : null),
        note(`The parts are by size, and not in the order of time.${rest ? ` ${roughDuration(rest)} is in smaller ones. ` : ' '}`,
            link(incidentView(recording, incident), 'flame', 'See all of its stacks')),
        element('ul', {class: 'parts'}, ...incident.parts.map(part => partDetails(part, incident))),
    ];
}

/** @type {(recording: Recording) => Section | null} */
function incidentsSection(recording) {
    const {incidents, incident_count: all} = recording.side;
    if (!incidents.length)
        return null;
    const items = incidents.map(incident => element('li', {value: incident.number}, link(incidentView(recording, incident), 'incident',
        `${recording.moment(recording.periodOf(incident.start_ns, 0).from, 3)}, ${roughDuration(incident.ns)}: ${incident.gist}`)));
    const rest = items.slice(FIRST_INCIDENTS);
    const details = element('div', {id: 'incident', class: 'details', tabindex: -1});
    return {
        element: section('incidents', all > 1 ? `The ${count(all)} incidents, the worst first` : 'The incident',
            all > 1 ? element('ol', {}, ...items.slice(0, FIRST_INCIDENTS)) : null,
            rest.length ? element('details', {}, element('summary', {}, `${count(rest.length)} more`), element('ol', {}, ...rest)) : null,
            all > incidents.length ? note(`Left out: the ${count(all - incidents.length)} shortest. --incident N shows any.`) : null,
            details),
        show: whenChanged(['incident'], view => {
            const incident = openIncident(recording, view) ?? incidents[0];
            items.forEach((item, i) => item.setAttribute('aria-current', `${incidents[i] === incident}`));
            details.replaceChildren(...incidentDetails(recording, incident));
        }),
    };
}
