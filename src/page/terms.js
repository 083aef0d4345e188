// Explains the field's words in the first section that has them.
/* exported TERMS, explainTerms */

/** @type {[string, RegExp, string][]} */
const TERMS = [
    ['Request', /requests? to port|TCP requests/, 'from the first byte that a client sends to the first byte of the answer.'],
    ['Incident', /\bincident/i, 'a stretch of time in which requests were slow, or a thread was stuck.'],
    ['Softirq', /(^|[^-])softirq/i, 'kernel work, such as receiving packets, that takes the CPU from whatever thread runs.'],
    ['NET_RX', /NET_RX/, 'the softirq that receives packets.'],
    ['Netfilter', /netfilter/i, 'the kernel\u2019s firewall, as set up by nftables or iptables.'],
    ['Active time', /active time/, 'all of a thread\u2019s time but its idle sleep.'],
    ['Cgroup', /cgroup/, 'a group of processes with limits of its own, such as a container or a systemd unit.'],
    ['CPU quota', /CPU quota/, 'a limit on CPU time. Once it is used up, the threads stand still until the next period.'],
    ['Mutex', /mutex/i, 'a lock that one thread holds while the others sleep.'],
    ['(outside)', /\(outside\)/, 'a process outside the container that the recorder ran in, which it cannot name.'],
    ['fsync', /fsync/, 'a call that waits until a file\u2019s changes are on the disk.'],
    ['Gain, loss', /\d%?\s*~?(gain|loss)/, 'less time than before, and more.'],
    ['RPS', /\bRPS\b/, 'a setting that steers received packets to other CPUs.'],
    ['p99', /p99/, 'the length that 99% stay below. Half stay below the median, or p50.'],
    ['Measured', /\bmeasured\b/i, 'every single one was timed.'],
    ['Scaled, estimated', /scaled|estimated/, 'worked out from samples. The truth lies within the +- in 95% of cases.'],
    ['Hardirq', /hardirq/i, 'an interrupt of a device or a timer.'],
    ['Longest at', /Longest at/, 'in seconds on the recording\u2019s own clock, as `report --time` takes them.'],
    ['Spinlock', /spinlock/i, 'a lock of the kernel whose waiters keep their CPUs busy.'],
];

/** @type {(sections: HTMLElement[], left: typeof TERMS) => typeof TERMS} Returns those that are still left. */
function explainTerms(sections, left) {
    for (const each of sections) {
        const text = each.textContent ?? '';
        const used = left.filter(([, pattern]) => pattern.test(text));
        left = left.filter(term => !used.includes(term));
        if (used.length)
            each.append(element('p', {class: 'note terms'}, ...used.flatMap(([term, , says]) => [element('dfn', {}, term), `: ${says} `])));
    }
    return left;
}
