#include "output/sentences.h"

#include <stdarg.h>
#include <string.h>

void say(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof(sentence->text) - length, format, arguments);
    va_end(arguments);
}

struct cell amount(double ns)
{
    struct cell cell = rough_duration_cell(ns);
    size_t length = strlen(cell.text);
    if (cell.text[length - 1] == ' ')
        cell.text[length - 1] = '\0';
    return cell;
}

const char *cure_for(enum cause cause)
{
    static const char *const cures[CAUSE_COUNT] = {
        [CAUSE_NETFILTER] = ("shorten the firewall's nftables or iptables chains, move long lists into sets or maps, "
                             "and accept established connections first"),
        [CAUSE_OTHER_TRAFFIC] = "steer the packets to other CPUs (IRQ affinity, RPS), or move it away from them",
        [CAUSE_RUN_QUEUE] =
            "give it a CPU of its own (taskset, cpuset) or a higher priority, or run fewer threads there",
        [CAUSE_QUOTA] = "raise the limit (cpu.max, cpu.cfs_quota_us or the container's), or remove it",
        [CAUSE_IO] = "use a faster disk or more cache, or do the I/O in another thread",
        [CAUSE_LOCK] = "find the callers with --by caller, and let fewer threads share what those lock",
        [CAUSE_MUTEX] = "hold it for less time, or split what it guards",
        [CAUSE_MEMORY] = "keep its pages in memory (mlock, less swap), or give the machine more of it",
        [CAUSE_BLOCKED] = "see what it waits for there",
        [CAUSE_STOPPED] = "find who sends it SIGSTOP, traces it, or freezes its cgroup",
        [CAUSE_RUNNING] = "make that work shorter, split it up, or move it off the threads that answer",
        [CAUSE_SOFTIRQ] = "send less at once, or steer the packets to other CPUs (RPS)",
        [CAUSE_HARDIRQ] =
            "move that interrupt to another CPU; in a virtual machine, the host may have stopped the CPU inside it",
        [CAUSE_UPSTREAM] = "look at that server, and at the network on the way to it",
        [CAUSE_CPU_STALL] = "look at the host's load, and at this machine's steal time",
        [CAUSE_UNKNOWN] = "the kernel cannot see why. Look at the locks, queues and timers of its runtime",
    };
    return cures[cause];
}

bool is_in_fsync(const char *stack)
{
    return stack && (strstr(stack, "fsync") || strstr(stack, "fdatasync") || strstr(stack, "_sync_file"));
}

struct sentence finding_sentence(const struct summary *summary, const struct finding *finding)
{
    return finding->tail.worst ? tail_sentence(summary, finding) : total_sentence(summary, finding);
}
