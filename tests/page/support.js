// Runs the program, and opens pages in a browser that has no network.
const {execFileSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const test = require('node:test');
const {pathToFileURL} = require('node:url');
const {chromium} = require('playwright-core');

const root = path.join(__dirname, '..', '..');
const build = process.env.BUILD_DIR ?? path.join(root, 'build');
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'page-'));
const demo = path.join(root, 'testdata', 'demo');
let browser;
let pageCount = 0;

test.afterEach(() => Promise.all((browser?.contexts() ?? []).map(context => context.close())));
test.after(async () => {
    await browser?.close();
    fs.rmSync(folder, {recursive: true});
});

function report(name, ...options) {
    const file = path.join(folder, name);
    execFileSync(path.join(build, 'bin', 'hotspot-softirq'), ['report', '-o', file, ...options], {stdio: 'pipe'});
    return file;
}

function write(name, text) {
    fs.writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
}

// `faults` gets each error of the console, and each request for anything but a file.
async function open(file, {hash = '', ...options} = {}) {
    browser ??= await chromium.launch({executablePath: execFileSync('sh', ['-c', 'command -v chromium']).toString().trim()});
    const page = await (await browser.newContext({offline: true, ...options})).newPage();
    const faults = [];
    page.on('console', message => message.type() === 'error' && faults.push(message.text()));
    page.on('pageerror', error => faults.push(error.message));
    page.on('request', request => request.url().split('#')[0] !== pathToFileURL(file).href && faults.push(request.url()));
    await page.goto(pathToFileURL(file).href + hash);
    return {page, faults};
}

module.exports = {
    open,
    report,
    write,
    html: (...options) => report(`page${++pageCount}.html`, '--format', 'html', ...options),
    text: (...options) => fs.readFileSync(report('report.txt', ...options), 'utf8'),
    json: (...options) => JSON.parse(fs.readFileSync(report('report.json', '--format', 'json', ...options))),
    guest: name => path.join(build, 'tests', 'recordings', 'guest', `${name}.data`),
    // With only its own names, whatever binaries this machine has
    planted: name => ['--sysroot', folder, path.join(build, 'tests', 'recordings', 'planted', `${name}.data`)],
    released: name => path.join(root, 'testdata', 'released', `${name}.data`),
    truthOf: name => fs.readFileSync(path.join(root, 'testdata', 'planted', `${name}.txt`), 'utf8'),
    bpf: ['--sysroot', demo, path.join(demo, 'bpf.data')],
    perf: ['--sysroot', demo, path.join(demo, 'relay.data')],
    sum: numbers => numbers.reduce((total, number) => total + number, 0),
};
