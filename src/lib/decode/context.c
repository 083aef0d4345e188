#include "decode/context.h"

#include "decode/frames.h"
#include "model/kinds.h"

#include <string.h>

/* clang-format off */
static const char *const softirq_loops[] = {"handle_softirqs", "__do_softirq", "__softirqentry_text_start", NULL};
static const char *const hardirq_entries[] = {
    /* x86 */
    "asm_sysvec_*", "sysvec_*", "__sysvec_*", "instr_sysvec_*", "fred_sysvec_*", "fred_extint", "asm_common_interrupt",
    "common_interrupt", "__common_interrupt", "do_IRQ", "apic_timer_interrupt", "smp_apic_timer_interrupt",
    /* arm64 */
    "el1h_64_irq*", "el0t_64_irq*", "el0t_32_irq*", "el1_interrupt", "el0_interrupt", "el1_irq", "el0_irq*",
    "do_interrupt_handler", "gic_handle_irq",
    /* Any architecture */
    "__handle_irq_event_percpu", "handle_irq_event*", "handle_percpu_devid_irq", "irq_exit", "irq_exit_rcu",
    "__irq_exit_rcu", NULL,
};
static const char *const own_calls[] = {"__local_bh_enable_ip", "netif_rx_ni", NULL};
static const char *const daemons[] = {"run_ksoftirqd", "run_ktimerd", "run_timersd", NULL};
static const char *const perf_code[] = {"perf_*", "__perf_*", "__traceiter_*", "__bpf_trace_*", "bpf_trace_run*", NULL};

/* Functions that only lead from one of the above to another. */
static const char *const passages[] = {
    "do_softirq*", "____do_softirq", "invoke_softirq", "local_bh_enable", "call_on_irq_stack", "asm_call_irq_on_stack",
    "handle_edge_irq", "handle_fasteoi_irq", "handle_level_irq", "generic_handle_*", "__gic_handle_irq*", "__el0_irq*",
    "ipi_handler", "do_handle_IPI", "ret_from_intr", "_stext", NULL,
};
/* clang-format on */

/* By vector. Some handlers end in a tail call, so their callees are listed too. */
static const char *const handlers[][6] = {
    {"tasklet_hi_action"},
    {"run_timer_softirq", "__run_timers", "run_timer_base"},
    {"net_tx_action"},
    {"net_rx_action"},
    {"blk_done_softirq", "blk_complete_reqs"},
    {"irq_poll_softirq"},
    {"tasklet_action"},
    {"sched_balance_softirq", "sched_balance_domains", "run_rebalance_domains", "rebalance_domains",
     "_nohz_idle_balance"},
    {"hrtimer_run_softirq"},
    {"rcu_core_si", "rcu_core", "rcu_process_callbacks"},
    [HI_OR_TASKLET] = {"tasklet_action_common"},
};

static uint64_t vector_of_handler(const char *name)
{
    for (size_t vector = 0; vector < sizeof(handlers) / sizeof(*handlers); vector++) {
        if (is_one_of(name, handlers[vector]))
            return vector;
    }
    return UNKNOWN_VECTOR;
}

static enum softirq_origin origin_from(const struct offcpu_record *record, size_t depth)
{
    for (; depth < record->kernel_frame_count; depth++) {
        const char *name = frame_name(record, depth);
        if (is_one_of(name, own_calls))
            return ORIGIN_OWN_CALL;
        if (is_one_of(name, daemons))
            return ORIGIN_DAEMON;
        if (is_one_of(name, hardirq_entries))
            return ORIGIN_INTERRUPT;
    }
    return ORIGIN_UNKNOWN;
}

const char *context_vector_name(uint64_t vector)
{
    return vector == HI_OR_TASKLET ? "HI or TASKLET" : vector_name(vector);
}

bool is_interrupt_code(const char *name)
{
    return is_one_of(name, softirq_loops) || is_one_of(name, hardirq_entries) || is_one_of(name, own_calls) ||
           is_one_of(name, perf_code) || is_one_of(name, passages);
}

struct context context_of(const struct offcpu_record *record)
{
    struct context context = {.type = record->kernel_frame_count ? CONTEXT_UNNAMED : CONTEXT_THREAD,
                              .vector = UNKNOWN_VECTOR};
    /* The innermost marker wins: a softirq can run under the frames of the hardirq that it follows. */
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        const char *name = frame_name(record, depth);
        if (*name)
            context.type = CONTEXT_THREAD;

        /* On some arm64 kernels the loop is the first function of all, and has that name too. */
        if (is_one_of(name, softirq_loops) || (context.vector != UNKNOWN_VECTOR && strcmp(name, "_stext") == 0)) {
            context.type = CONTEXT_SOFTIRQ;
            context.inner_frames = depth;
            context.origin = origin_from(record, depth + 1);
            break;
        }
        if (is_one_of(name, hardirq_entries)) {
            context.type = CONTEXT_HARDIRQ;
            break;
        }
        context.is_in_perf |= is_one_of(name, perf_code);
        uint64_t vector = vector_of_handler(name);
        if (vector != UNKNOWN_VECTOR)
            context.vector = vector;
    }
    return context;
}
