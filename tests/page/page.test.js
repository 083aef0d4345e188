// The page says what the other formats say, whatever the names and the number of stacks.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const test = require('node:test');
const {open, html, text, write, json, guest, planted, released, bpf, perf, sum} = require('./support');

const figures = (page, selector) => page.$$eval(selector, all => all.map(each => Number(each.dataset.ns)));
const graphNs = async page => sum(await figures(page, '#flame .legend > [data-ns]'));
const words = line => line.trim().split(/\s+/).join(' ');

// Each thread runs for 100 us, of which 10 are a softirq and 10 a hardirq, and then sleeps.
function traceOf(names, handlerOf = () => 'eth0') {
    const lines = names.flatMap((name, i) => {
        const line = (us, event) => `${name}-${i + 1} [000] d.... ${(1 + (100 * i + us) / 1e6).toFixed(6)}: ${event}`;
        return [
            line(10, 'softirq_entry: vec=3 [action=NET_RX]'),
            line(20, 'softirq_exit: vec=3 [action=NET_RX]'),
            line(30, `irq_handler_entry: irq=9 name=${handlerOf(i)}`),
            line(40, 'irq_handler_exit: irq=9 ret=handled'),
            line(100, `sched_switch: prev_comm=${name} prev_pid=${i + 1} prev_prio=120 prev_state=S ==> ` +
                `next_comm=${names[i + 1] ?? 'last'} next_pid=${i + 2} next_prio=120`),
        ];
    });
    return write('trace.txt', `${lines.join('\n')}\n`);
}

const inputs = {
    bpf, perf, locks: [guest('x61-lock')], thinned: [guest('x61-c100-group')], machine: [guest('x61-all')],
    'counted locks': planted('locks'), incidents: planted('mutex'),
};
for (const [name, input] of Object.entries(inputs)) {
    test(`the figures of ${name} are those of the text and of the JSON`, async () => {
        const expected = json(...input);
        const {page, faults} = await open(html(...input), {hash: '#kind=all'});
        const shown = await page.textContent('main');
        // The page lists what this note only sums up.
        const notes = expected.notes.map(note => note.startsWith('Some stacks can be short') ? 'Warning: ' : note);
        for (const message of [...expected.warnings, ...notes, ...expected.findings.map(finding => finding.text)])
            assert.ok(shown.includes(message), message);
        // Each stack's share is rounded to a nanosecond.
        assert.ok(Math.abs(await graphNs(page) - sum(expected.threads.map(thread => thread.wall_ns))) < 1000);

        const lines = text('--full', '-E', '500', ...input).split('\n').map(words);
        const bars = await page.$$eval('[data-lane] > .thread', all => all.map(bar => [...bar.children].map(each => each.textContent)));
        for (const [label, , time, shares] of bars) {
            const line = lines.slice(lines.findIndex(each => each.startsWith(label))).slice(0, 2).join(' ');
            for (const figure of [time.split(',')[0], ...shares.match(/(>=)?[\d.]+%( \+-[\d.]+)?/g)])
                assert.ok(line.includes(` ${figure}`), `${figure} in ${line}`);
        }
        const rows = await page.$$eval(':is(#timeline, #intervals, #machine) tbody tr:first-child',
            all => all.map(row => [...row.children].map(cell => cell.textContent).join(' ')));
        assert.ok(rows.length);
        for (const row of rows)
            assert.ok(lines.join(' ').includes(words(row)), row);
        assert.deepEqual(faults, []);
    });
}

test('the top names the machine, the file, the command and any filter', async () => {
    const input = planted('hog');
    const whole = json(...input);
    const range = [0.5e9, 1e9].map(ns => ((whole.start_ns + ns) / 1e9).toFixed(6)).join(',');
    const {page} = await open(html('--time', range, ...input));
    assert.match(await page.title(), /^redis-server on web1, 20\d\d-/);
    const head = await page.textContent('.head');
    for (const fact of [input.at(-1), whole.recording.kernel, whole.recording.command, `--time ${range}`, '(500 ms)'])
        assert.ok(head.includes(fact), fact);
    // The axis has the time of day, wherever the filter starts.
    const ticks = await page.locator('.plot .time').allTextContents();
    const {start} = whole.recording;
    const seconds = ticks.map(tick => (Date.parse(`${start.slice(0, 11)}${tick}Z`) - Date.parse(start)) / 1000);
    assert.ok(seconds.length > 3 && seconds.every(second => second >= 0.499 && second <= 1.001), `${seconds}`);

    const {page: narrowed, faults} = await open(html('-C', '0', ...input));
    assert.match(await narrowed.textContent('.filters'), /--cpu 0/);
    assert.match(await narrowed.textContent('#flame'), /filters leave out/);
    assert.deepEqual(faults, []);
});

test('a lock has one sum, its callers their shares, and its owners a heading of their own', async () => {
    const {locks} = json(...planted('locks'));
    const {page} = await open(html(...planted('locks')));
    const titles = await page.locator('#locks h3').allTextContents();
    assert.match(titles.join('\n'), /by lock, \d+ of \d+[^]*by lock and caller, \d+ of \d+/);
    const rows = await page.$$eval('#locks .table:nth-of-type(1) tbody tr',
        all => all.map(row => [...row.children].map(cell => cell.textContent)));
    for (const [name, type, number] of rows) {
        const sites = locks.filter(site => (site.symbol ?? '(all without a name)') === name && site.name === type);
        assert.equal(Number(number), sum(sites.map(site => site.count)));
    }
    assert.match(await page.textContent('#locks'), /\(~\d+%\)/);

    const {page: owned} = await open(html(released('locks')));
    assert.match(await owned.locator('#locks h3').last().textContent(), /^Who held .* 1 of 1/);
    assert.match(await owned.textContent('#locks'), /A spinlock or an rwlock never has a known owner/);
});

test('the slowest open with their stacks, whose kernel frames are apart', async () => {
    const {page} = await open(html('--slowest', '2', ...bpf));
    const spike = json('--slowest', '2', ...bpf).slowest.filter(slow => slow.kind === 'softirq')[1];
    await page.click('#slowest >> text=softirq: the 2 longest');
    const item = page.locator('#slowest > details[open] > details').nth(1);
    await item.locator('summary').first().click();
    assert.ok((await item.textContent()).includes(spike.wall_time.slice(11, -1)));
    for (const summary of await item.locator('.frames summary').all())
        await summary.click();
    await item.locator('.stack li').nth(spike.stack.length - 1).waitFor();
    assert.deepEqual(await item.locator('.stack li').allTextContents(), spike.stack);
    assert.match(await item.locator('.stack.kernel li').last().textContent(), /^(entry_SYSCALL|asm_)/);
});

test('names stay text', async () => {
    const names = ['</script><img src=x>', '<!--<script>', '"><b>&lt', '@DATA@', 'a&kind=io#;%'];
    const {page, faults} = await open(html('--by', 'thread', traceOf([...names, 'z'], i => names[i])));
    for (const section of ['#threads', '#flame [aria-label=Thread]', '#intervals', '.flame']) {
        for (const name of names.slice(0, section === '.flame' ? -1 : undefined))
            assert.ok((await page.textContent(section)).includes(name), `${name} in ${section}`);
    }
    await page.click('#threads a >> text=a&kind');
    await page.reload();
    assert.equal(await page.inputValue('[aria-label=Thread]'), `${names[4]} (5)`);
    assert.equal(await page.locator('img, .thread b').count(), 0);
    assert.deepEqual(faults, []);
});

test('names in UTF-8 are shown, and found as they are typed', async () => {
    const names = ['工作线程', 'cafe\u0301', 'a\\b', '\u{1f680}\u{1f680}\u{1f680}'];
    const {page, faults} = await open(html(traceOf([...names, 'z'], i => names[i])));
    for (const name of [names[0], names[1], 'a\\x5cb', names[3]])
        assert.ok((await page.textContent('#threads')).includes(name), name);
    for (const typed of ['线程', 'CAF\u00c9', 'a\\b', 'a\\x5cb']) {
        await page.fill('[type=search]', typed);
        assert.match(await page.textContent('.matches'), /^10\.00 us match/, typed);
    }
    assert.deepEqual(faults, []);
});

test('60,000 threads with stacks of their own fit, and the page says what it has merged', async () => {
    const letters = number => number.toString(26).replace(/\d/g, digit => 'qrstuvwxyz'[digit]);
    const names = Array.from({length: 60000}, (_, i) => `w${letters(i)}`);
    const file = html('--by', 'thread', '-E', '20', traceOf(names, i => names[i]));
    assert.ok(fs.statSync(file).size < 3e6);
    const {page, faults} = await open(file);
    assert.match(await page.textContent('.merged'), /[\d.]+% of this graph ends in \[merged\]/);
    assert.deepEqual(await figures(page, '#flame .legend [data-ns]'), [60000 * 10000, 60000 * 10000]);
    assert.match(await page.textContent('[data-lane]'), /^all others \(59981 threads\)/);
    assert.deepEqual(faults, []);
});

test('an address that means nothing gives the whole page', async () => {
    const file = html(...planted('mutex'));
    const expected = await graphNs((await open(file)).page);
    for (const hash of ['#range=9-1&thread=nobody&kind=constructor&zoom=;&incident=x&port=1&recording=x', '#range=1.2.3-4&%zz', '#flame']) {
        const {page, faults} = await open(file, {hash});
        assert.equal(await graphNs(page), expected, hash);
        assert.deepEqual(faults, []);
    }
});
