// The page as a reader uses it, on planted causes: with links, Back, the keys, and a phone.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const test = require('node:test');
const {open, report, html, json, planted, truthOf, sum} = require('./support');

const pages = Object.fromEntries(['mutex', 'chain', 'hog', 'fsync'].map(name => [name, html(...planted(name))]));
const figures = (page, selector) => page.$$eval(selector, all => all.map(each => Number(each.dataset.ns)));
const graphNs = async page => sum(await figures(page, '#flame .legend > [data-ns]'));
const viewOf = page => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
const assertNear = (got, wanted, slack) => assert.ok(Math.abs(got - wanted) <= slack, `${got} is not ${wanted} +- ${slack}`);

function foldedNs(name, pattern, ...options) {
    const file = report('folded', '--format', 'folded', '--wall', ...options, ...planted(name));
    const lines = fs.readFileSync(file, 'utf8').trim().split('\n');
    return sum(lines.filter(line => pattern.test(line)).map(line => Number(line.split(' ').pop())));
}

// The view's range, as --time takes it
function timeOption(page, name) {
    const start = json(...planted(name)).start_ns / 1e9;
    return ['--time', viewOf(page).range.split('-').map(seconds => (start + Number(seconds)).toFixed(6)).join(',')];
}

async function drag(page, from, to) {
    await page.locator('.plot').scrollIntoViewIfNeeded();
    const {x, y, width} = await page.locator('.plot').boundingBox();
    await page.mouse.move(x + from * width, y + 100);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 100, {steps: 3});
    await page.mouse.up();
}

async function isInWindow(page, selector) {
    const {y, height} = await page.locator(selector).boundingBox();
    return y >= 0 && y + height <= page.viewportSize().height;
}

test('steady waits are an even band, whose area is what the kernel counted', async () => {
    const {page} = await open(pages.hog);
    const full = await page.$$eval('.plot text',
        all => ['0%', '100%'].map(text => all.findLast(each => each.textContent === text).getAttribute('y')));
    const outline = await page.getAttribute('.plot path[data-kind=queue]', 'd');
    const columns = [...outline.matchAll(/M([\d.]+) ([\d.]+)V([\d.]+)H([\d.]+)/g)].map(([, left, low, high, right]) =>
        ({width: right - left, share: (low - high) / (full[0] - full[1])}));
    const meanOf = some => sum(some.map(({width, share}) => width * share)) / sum(some.map(({width}) => width));
    const whole = json(...planted('hog'));
    const queueNs = Number(truthOf('hog').trim().split(/\s+/).pop());
    assertNear(meanOf(columns), queueNs / (whole.end_ns - whole.start_ns), 0.03);
    for (let eighth = 0; eighth < 8; eighth++)
        assertNear(meanOf(columns.slice(eighth * columns.length / 8, (eighth + 1) * columns.length / 8)), meanOf(columns), 0.1);
});

test('the graph opens on what held work up, and its answer is on the screen with the controls', async () => {
    for (const [name, answer] of Object.entries({chain: /nft_do_chain.*in the kernel.*NET_RX.*under writev/, hog: /\[behind\] sh/})) {
        const {page} = await open(pages[name], {viewport: {width: 1280, height: 720}});
        assertNear(await graphNs(page), foldedNs(name, /\[(softirq|hardirq|lock)\]|\[wait\] (?!sleep)/), 1000);
        await page.click('.findings a >> text=See the stacks');
        assert.match(await page.textContent('#flame .status'), /^[\d.]+ m?s, [\d.]+%: /);
        for (const selector of ['[type=search]', '.flame .current', '.flame'])
            assert.ok(await isInWindow(page, selector), selector);
        await page.goBack();
        assert.match(await page.textContent('#flame .status'), answer);
    }
});

test('a finding\'s own word finds its stack, and never a thread of that name', async () => {
    const {page} = await open(pages.fsync, {hash: '#search=fsync'});
    assert.ok(await isInWindow(page, '.flame .current'));
    assert.match(await page.textContent('#flame .status'), /fdatasync, under flushAppendOnlyFile/);
    const heldNs = foldedNs('fsync', /;fdatasync;.*(\[(softirq|hardirq)\]|\[wait\] (?!sleep))/);
    assertNear(parseFloat(await page.textContent('.matches')), heldNs / 1e6, 0.01);
    await page.fill('[type=search]', 'bio_aof');
    assert.match(await page.textContent('.matches'), /^No function\. The thread bio_aof/);
    await page.fill('[type=search]', 'bioProcess');
    await page.click('.matches a');
    assert.equal(viewOf(page).kind, 'all');

    const {page: firewall} = await open(pages.chain);
    await firewall.click('.findings li:has-text("Netfilter") a');
    assert.equal(await firewall.inputValue('[type=search]'), 'netfilter');
    assertNear(parseFloat(await firewall.textContent('.matches')), foldedNs('chain', /\[softirq\].*;nft?_/) / 1e6, 0.01);
    await firewall.fill('[type=search]', ' NFT_do_chain_ ');
    await firewall.keyboard.press('Enter');
    assert.match(viewOf(firewall).zoom, /^nft_do_chain_ipv4/);
    await firewall.fill('[type=search]', 'nf_hook');
    assert.match(await firewall.textContent('.matches'), /match, 100\.0%/);
});

test('a range narrows the bars and the graph as --time does', async () => {
    const {page, faults} = await open(pages.mutex);
    await drag(page, 0.4, 0.7);
    const expected = json(...timeOption(page, 'mutex'), ...planted('mutex')).pools.find(pool => pool.comm === 'handler');
    const ns = async key => sum(await figures(page, `[data-lane^=handler] > .thread [data-key=${key}]`));
    assert.ok(expected.mutex_ns > 0.3e9);
    for (const [key, wanted] of Object.entries({mutex: 'mutex_ns', run_queue: 'run_queue_ns', sleep: 'idle_ns'}))
        assertNear(await ns(key), expected[wanted], expected.wall_ns / 2000);
    await page.selectOption('[aria-label=Kind]', 'blocked');
    assertNear(await graphNs(page), foldedNs('mutex', /\[wait\] (mutex|blocked)/, ...timeOption(page, 'mutex')), expected.mutex_ns / 200);

    // Between two stalls, nothing is left of them.
    await drag(page, 0.2, 0.3);
    await page.click('#timeline >> text=Earlier');
    assert.ok(await graphNs(page) < 1e6);
    assert.deepEqual(faults, []);
});

test('each stall that the client saw is marked where it was, and opens with its parts and its culprit', async () => {
    const {incidents, start_ns: start, end_ns: end} = json(...planted('mutex'));
    const slow = truthOf('mutex').trim().split('\n').flatMap(line => JSON.parse(line).slow ?? []).filter(each => each.ns > 50e6);
    const {page, faults} = await open(pages.mutex);
    assert.ok(slow.length >= 3);
    for (const request of slow) {
        await page.goto(page.url().split('#')[0]);
        const [left, right] = await page.$eval('.plot .grid', line => ['x1', 'x2'].map(name => Number(line.getAttribute(name))));
        const share = (request.start_ns + request.ns / 2 - start) / (end - start);
        await page.click('.plot', {position: {x: left + (right - left) * share, y: 60}});
        const incident = incidents[viewOf(page).incident - 1];
        assertNear(incident.start_ns + incident.ns, request.start_ns + request.ns, 5e6);
        assert.equal(sum(await figures(page, '#incident .bar span')), incident.ns);
        assert.equal(await graphNs(page), incident.ns);
        assert.match(await page.innerText('#incident'), /look_up[^]*Who is to blame: held by rebuild_index[^]*\nrebuild_index\n/);
    }
    await page.click('text=Show all');
    assert.equal(await graphNs(page), sum(incidents.map(incident => incident.ns)));
    assert.deepEqual(faults, []);
});

test('a link, a reload and Back give the same view', async () => {
    const {page, faults} = await open(pages.hog);
    const stateOf = async each => [await graphNs(each), await each.textContent('#view'), await each.textContent('.matches'),
        await each.textContent('.flame'), await each.$$eval('#flame :is(input, select)', all => all.map(control => control.value))];
    const steps = [
        () => drag(page, 0.3, 0.8),
        () => page.selectOption('[aria-label=Thread]', {index: 1}),
        () => page.selectOption('[aria-label=Kind]', 'active'),
        () => page.locator('[type=search]').pressSequentially('tcp_'),
        async () => {
            const frame = page.locator('.flame >> text=/^__write$/');
            assert.equal(await frame.count(), 1, `${page.url()} shows ${await page.innerText('#flame')}`);
            await frame.click();
        },
    ];
    const states = [];
    for (const step of steps) {
        states.push(await stateOf(page));
        await step();
    }
    const last = await stateOf(page);
    assert.deepEqual(Object.keys(viewOf(page)), ['range', 'thread', 'kind', 'zoom', 'search']);
    assert.deepEqual(await stateOf((await open(pages.hog, {hash: new URL(page.url()).hash})).page), last);
    await page.reload();
    assert.deepEqual(await stateOf(page), last);
    await page.goto('about:blank');
    await page.goBack();
    assert.deepEqual(await stateOf(page), last);

    await page.selectOption('[aria-label=Kind]', 'softirq');
    assert.match(await page.textContent('#flame .status'), /tcp_/);
    assert.match(viewOf(page).zoom, /^__write;/);
    await page.goBack();
    while (states.length) {
        await page.goBack();
        assert.deepEqual(await stateOf(page), states.pop());
    }
    assert.deepEqual(faults, []);
});

test('the keys reach everything, and the current frame stays marked and in view', async () => {
    const {page} = await open(pages.chain, {viewport: {width: 1280, height: 720}});
    const tabTo = async selector => {
        let presses = 0;
        for (; presses < 25 && !await page.$eval(selector, each => each === document.activeElement); presses++)
            await page.keyboard.press('Tab');
        assert.ok(presses < 25, selector);
    };
    await tabTo('.plot');
    await page.keyboard.press('+');
    const [from, to] = viewOf(page).range.split('-').map(Number);
    await page.keyboard.press('ArrowLeft');
    assert.ok(parseFloat(viewOf(page).range) < from);
    assertNear(to - from, 0.5, 0.05);
    await page.keyboard.press('Escape');
    assert.equal(viewOf(page).range, undefined);

    await tabTo('[type=checkbox]');
    await page.keyboard.press('Space');
    await tabTo('.flame');
    const names = [];
    for (let row = 0; names.at(-1) !== 'all'; row++) {
        assert.ok(row < 100);
        const [graph, current] = await Promise.all(['.flame', '.flame .current'].map(selector => page.locator(selector).boundingBox()));
        assert.ok(current.y >= graph.y && current.y + current.height <= graph.y + graph.height);
        names.push(await page.$eval('.flame .current', each => each.classList.contains('kernel') ? 'kernel' : each.textContent));
        await page.keyboard.press('ArrowUp');
    }
    assert.match(names.join(' '), /^(kernel )+\[softirq\] NET_RX (kernel )+writev ngx_writev .* main .*nginx \(\d+\) all$/);
    for (const key of ['ArrowDown', 'Enter'])
        await page.keyboard.press(key);
    assert.match(viewOf(page).zoom, /^nginx/);
    await page.keyboard.press('Escape');
    assert.equal(viewOf(page).zoom, undefined);
});

test('a comparison colours by the change, and keeps its side in view', async () => {
    const inputs = [planted('chain'), planted('set')];
    const both = ['--diff', ...inputs[0], inputs[1].at(-1)];
    const {page, faults} = await open(html(...both));
    const comparison = await page.textContent('#comparison');
    assert.ok(comparison.includes(json(...both).machine.text));
    assert.match(comparison, /the machine's packets/);
    await page.click('#view >> text=Before');
    await page.locator('#machine').scrollIntoViewIfNeeded();
    await page.reload();
    assert.ok(await isInWindow(page, '#view'));
    assert.equal(await page.textContent('#view [aria-pressed=true]'), 'Before');
    assert.match(await page.getAttribute('.flame .current', 'class'), /much-less/);
    assert.match(await page.textContent('#flame .status'), /nft_do_chain.*Each second/);
    await page.selectOption('[aria-label=Kind]', 'softirq');
    for (const [i, side] of ['Before', 'After'].entries()) {
        await page.click(`#view >> text=${side}`);
        assertNear(await graphNs(page), sum(json(...inputs[i]).threads.map(thread => thread.softirq_ns)), 1000);
    }
    assert.deepEqual(faults, []);
});

test('terms are explained once, where they first appear', async () => {
    const {page} = await open(pages.chain);
    const terms = await page.locator('dfn').allTextContents();
    assert.equal(new Set(terms).size, terms.length);
    for (const term of ['Softirq', 'NET_RX', 'Netfilter'])
        assert.ok((await page.locator('#findings dfn').allTextContents()).includes(term), term);
});

for (const colorScheme of ['light', 'dark']) {
    test(`on a phone in ${colorScheme} mode, nothing is cut off, jumps or is too faint`, async () => {
        const {page} = await open(pages.mutex, {colorScheme, viewport: {width: 390, height: 844}, hasTouch: true, hash: '#search=futex'});
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
        assert.ok(await page.$$eval('td', all => all.every(cell => cell.getBoundingClientRect().right <= 390)));
        const {y} = await page.locator('.flame').boundingBox();
        await page.tap('.flame >> text=look_up');
        assert.match(viewOf(page).zoom, /^look_up/);
        assert.equal((await page.locator('.flame').boundingBox()).y, y);

        // The contrast that WCAG asks of text
        const contrasts = await page.$$eval('.flame > div > div, .note', all => all.map(each => {
            const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(value => ((value / 255 + 0.055) / 1.055) ** 2.4)
                .reduce((total, value, i) => total + value * [0.2126, 0.7152, 0.0722][i], 0.05);
            const behind = [each, document.body].map(one => getComputedStyle(one).backgroundColor)
                .find(colour => !colour.startsWith('rgba'));
            return Math.exp(Math.abs(Math.log(luminance(getComputedStyle(each).color) / luminance(behind))));
        }));
        assert.ok(Math.min(...contrasts) >= 4.5, `${Math.min(...contrasts)}`);
        const brightness = await page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice('rgb('.length)));
        assert.equal(brightness < 128, colorScheme === 'dark');
    });
}
