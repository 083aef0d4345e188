// `report --format trace` and `folded`, as JSON and in speedscope.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const test = require('node:test');
const {open, report, json, guest, bpf, perf, sum} = require('./support');

const traceOf = input => JSON.parse(fs.readFileSync(report('trace.json', '--format', 'trace', ...input)));

// The counter's area where there is one, since that includes the slices.
function totalNs({traceEvents, otherData}, tid, name) {
    const own = traceEvents.filter(event => event.tid === tid && event.name.includes(name));
    const counters = own.filter(event => event.ph === 'C');
    return counters.length ? sum(counters.map(event => event.args['% of the time'])) * otherData.counter_step_ns / 100
        : sum(own.map(event => event.args.ns));
}

for (const [name, input] of Object.entries({bpf, perf, machine: [guest('x61-all')], realtime: [guest('x61rt-all')]})) {
    test(`the trace of ${name} has each thread's totals, in slices that nest`, () => {
        const trace = traceOf(input);
        for (const row of json('--by', 'thread', '--kind', 'softirq', ...input).rows.filter(each => each.tid))
            assert.ok(Math.abs(totalNs(trace, row.tid, `[softirq] ${row.name}`) - row.total_ns) <= 1e-3 * row.total_ns + 100, row.name);
        for (const thread of json(...input).threads) {
            const queueNs = totalNs(trace, thread.tid, '[wait] run queue');
            assert.ok(Math.abs(queueNs - thread.run_queue_ns) <= 1e-3 * thread.run_queue_ns + 100, thread.comm);
            assert.ok(trace.traceEvents.some(event => event.name === 'thread_name' && event.tid === thread.tid));
        }

        const ends = new Map();
        const slices = trace.traceEvents.filter(event => event.ph === 'X')
            .sort((first, second) => first.ts - second.ts || second.dur - first.dur);
        for (const {tid, ts, dur} of slices) {
            const [start, end] = [ts, ts + dur].map(us => Math.round(us * 1000));
            const enclosing = (ends.get(tid) ?? []).filter(other => other > start);
            assert.ok(enclosing.every(other => other >= end), `${tid} at ${ts}`);
            ends.set(tid, [...enclosing, end]);
        }
    });
}

test('a filter narrows the trace, and the slowest have their stacks', () => {
    const slices = traceOf(['--kind', 'softirq', ...bpf]).traceEvents.filter(event => event.ph === 'X');
    assert.ok(slices.every(event => event.cat === 'softirq'));
    const [slowest] = json('--kind', 'softirq', ...bpf).slowest;
    assert.deepEqual(slices.find(event => event.args.ns === slowest.ns).args.stack, slowest.stack);
});

for (const format of [['trace'], ['folded'], ['folded', '--wall']]) {
    test(`speedscope loads ${format.join(' ')}`, async () => {
        const file = report(format[0] === 'trace' ? 'trace.json' : 'stacks.txt', '--format', ...format, ...bpf);
        const {page} = await open(require.resolve('speedscope/dist/release/index.html'));
        const complaints = [];
        page.on('dialog', dialog => complaints.push(dialog.message()) && dialog.dismiss());
        await page.setInputFiles('input[type=file]', file);
        await page.click('text=Sandwich');
        await page.getByText(/^\[(softirq|wait)\] /).first().waitFor({timeout: 10000});
        assert.deepEqual(complaints, []);
    });
}
