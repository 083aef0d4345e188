// One stack as a list. It opens with the program's own innermost frames, and says what else it has.
/* exported stackList */

const FIRST_FRAMES = 6;

/** @type {(names: string[], role: string) => HTMLElement} */
function frameList(names, role) {
    const items = names.map(name => element('li', name === '[unknown]' ? {class: 'faint'} : {}, name));
    return element('ol', {class: `stack ${role}`}, ...items);
}

/** @type {(title: string, stack: string[], kernelCount: number) => HTMLElement} The stack's innermost frame is first. */
function stackList(title, stack, kernelCount) {
    const kernel = stack.slice(0, kernelCount);
    const program = stack.slice(kernelCount);
    // Frames without a name do not count.
    const firstCount = [...program.keys()].filter(i => program[i] !== '[unknown]').at(FIRST_FRAMES) ?? program.length;
    const outer = program.slice(firstCount);
    return element('div', {class: 'frames'},
        note(title),
        kernel.length ? expander(`${plural(kernel.length, 'frame')} in the kernel`, () => [frameList(kernel, 'kernel')]) : null,
        program.length ? frameList(program.slice(0, firstCount), 'program') : null,
        outer.length ? expander(`${count(outer.length)} more of the program`, () => [frameList(outer, 'program')]) : null);
}
