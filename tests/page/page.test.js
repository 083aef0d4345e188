// `report --format html` in a real browser.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const test = require('node:test');
const {open, report, write, json, guest, bpf, perf, sum} = require('./support');

const html = (...options) => report('page.html', '--format', 'html', ...options);
const figures = (page, selector) => page.$$eval(selector, all => all.map(each => Number(each.dataset.ns)));
const legendNs = async page => sum(await figures(page, '#flame .legend > span'));

// Each thread runs for 100 us, of which 10 are a softirq, and then sleeps.
function traceOf(names) {
    const lines = names.flatMap((name, i) => {
        const line = (us, event) => `${name}-${i + 1} [000] d.... ${(1 + (100 * i + us) / 1e6).toFixed(6)}: ${event}`;
        return [
            line(10, 'softirq_entry: vec=3 [action=NET_RX]'),
            line(20, 'softirq_exit: vec=3 [action=NET_RX]'),
            line(100, `sched_switch: prev_comm=${name} prev_pid=${i + 1} prev_prio=120 prev_state=S ==> ` +
                `next_comm=${names[i + 1] ?? 'last'} next_pid=${i + 2} next_prio=120`),
        ];
    });
    return write('trace.txt', `${lines.join('\n')}\n`);
}

for (const [name, input] of Object.entries({bpf, perf, locks: [guest('x61-lock')], thinned: [guest('x61-c100-group')]})) {
    test(`the totals of ${name} are the JSON's`, async () => {
        const expected = json(...input);
        const {page, faults} = await open(html(...input));
        await page.waitForSelector('#flame .legend > span');
        assert.equal(await page.textContent('h2'), 'Findings');
        assert.deepEqual(await figures(page, '#intervals [data-ns]'), expected.rows.map(row => row.total_ns ?? NaN));
        for (const thread of expected.threads)
            assert.equal(sum(await figures(page, `.thread[data-tid="${thread.tid}"] [data-ns]`)), thread.wall_ns);
        // Each stack's share is rounded to a nanosecond.
        assert.ok(Math.abs(await legendNs(page) - sum(expected.threads.map(thread => thread.wall_ns))) < 1000);
        const text = await page.textContent('main');
        for (const message of [...expected.warnings, ...expected.findings.map(finding => finding.text)])
            assert.ok(text.includes(message), message);
        assert.deepEqual(faults, []);
    });
}

test('zoom, search and the choices narrow the flame graph', async () => {
    const {page, faults} = await open(html(...bpf));
    const stacks = fs.readFileSync(report('folded', '--format', 'folded', '--wall', ...bpf), 'utf8').trim().split('\n');
    const softirqNs = pattern => sum(stacks.filter(line => pattern.test(line)).map(line => Number(line.split(' ').pop())));
    await page.selectOption('[aria-label=Kind]', 'softirq');
    const allNs = await legendNs(page);
    assert.ok(Math.abs(allNs - softirqNs(/\[softirq\]/)) < 100);

    await page.fill('[type=search]', 'HEARTBEAT');
    const share = 100 * softirqNs(/;heartbeat;.*\[softirq\]/) / allNs;
    assert.ok((await page.textContent('.matches')).endsWith(` ${share.toFixed(1)}%`));

    // The widest child stands at the left, and is at last upload(), which sends three quarters.
    for (let row = 1; !(await page.textContent('.status')).startsWith('upload:'); row++)
        await page.click('canvas', {position: {x: 3, y: 19 * row + 5}, timeout: 2000});
    assert.ok(Math.abs(await legendNs(page) - softirqNs(/;upload;.*\[softirq\]/)) < 100);
    await page.keyboard.press('ArrowRight');
    assert.match(await page.textContent('.status'), /^heartbeat:/);
    await page.click('text=Zoom out');
    assert.equal(await legendNs(page), allNs);

    const [thread] = json(...bpf).threads;
    await page.selectOption('[aria-label=Kind]', '');
    await page.selectOption('[aria-label=Thread]', `${thread.comm} (${thread.tid})`);
    assert.ok(Math.abs(await legendNs(page) - thread.wall_ns) < 1000);
    assert.deepEqual(faults, []);
});

test('a click on a spike shows its stack', async () => {
    const {page} = await open(html('--slowest', '2', ...bpf));
    const spike = json('--slowest', '2', ...bpf).slowest.filter(slow => slow.kind === 'softirq')[1];
    await page.locator('.lane', {hasText: 'softirq'}).locator('button').nth(1).click();
    assert.ok((await page.textContent('.details')).includes(spike.wall_time));
    assert.deepEqual(await page.locator('.stack li').allTextContents(), spike.stack);
});

test('names stay text', async () => {
    const names = ['</script><img src=x>', '<!--<script>', '"><b>&lt', '@DATA@'];
    const {page, faults} = await open(html('--by', 'thread', traceOf(names)));
    await page.waitForSelector('#flame .legend > span');
    for (const section of ['#threads', '#flame select', '#intervals']) {
        for (const name of names)
            assert.ok((await page.textContent(section)).includes(name), `${name} in ${section}`);
    }
    assert.equal(await page.locator('img, .thread b').count(), 0);
    assert.deepEqual(faults, []);
});

test('names in UTF-8 are shown, cut between characters, and found as they are typed', async () => {
    const names = ['工作线程', 'cafe\u0301', 'a\\b', '\u{1f680}\u{1f680}\u{1f680}'];
    const {page, faults} = await open(html(traceOf([...names, 'z'])));
    await page.waitForSelector('#flame .legend > span');
    for (const name of [names[0], names[1], 'a\\x5cb', names[3]])
        assert.ok((await page.textContent('#threads')).includes(name), name);
    for (const typed of ['线程', 'CAF\u00c9', 'a\\b', 'a\\x5cb']) {
        await page.fill('[type=search]', typed);
        assert.match(await page.textContent('.matches'), / [1-9][\d.]*%$/, typed);
    }
    const cuts = await page.evaluate(`Array.from({length: 60}, (_, width) =>
        cutToWidth(document.querySelector('canvas').getContext('2d'), '${names[3]}', width))`);
    for (const cut of cuts)
        assert.match(cut, /^\u{1f680}*\u2026?$/u);
    assert.ok(new Set(cuts).size > 2);
    assert.deepEqual(faults, []);
});

test('200,000 stacks fit into 10 MB, and the page says what it has merged', async () => {
    const trace = traceOf(Array.from({length: 67000}, (_, i) => `w${i}`));
    const file = html(trace);
    assert.ok(fs.statSync(file).size < 10e6);
    const {page, faults} = await open(file);
    assert.match(await page.textContent('.merged'), /[\d,]+ of 20\d,\d{3} stacks/);
    assert.deepEqual(await figures(page, '#flame .legend [data-kind=softirq]'), [67000 * 10000]);
    assert.deepEqual(faults, []);
});

test('a comparison has both recordings', async () => {
    const inputs = [guest('x61-all'), guest('x612-all')];
    const {page, faults} = await open(html('--diff', ...inputs));
    assert.ok((await page.textContent('#comparison')).includes(json('--diff', ...inputs).machine.text));
    for (const [i, side] of ['Before', 'After'].entries()) {
        await page.click(`#sides >> text=${side}`);
        assert.deepEqual(await figures(page, '#intervals [data-ns]'), json(inputs[i]).rows.map(row => row.total_ns));
    }
    assert.deepEqual(faults, []);
});

test('it fits a narrow window, and follows the colour scheme', async () => {
    const backgrounds = [];
    for (const colorScheme of ['light', 'dark']) {
        const {page} = await open(html(...bpf), {colorScheme, viewport: {width: 360, height: 700}});
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth) <= 360);
        backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    assert.notEqual(backgrounds[0], backgrounds[1]);
});
