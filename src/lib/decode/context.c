#include "decode/context.h"

#include "decode/event.h"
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
static const char *const perf_code[] = {
    "perf_*", "__perf_*", "__traceiter_*", "__bpf_trace_*", "bpf_trace_run*", PROFILER_FRAME, NULL,
};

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

enum {
    IS_LOOKED_UP = 1 << 0,
    HAS_NAME = 1 << 1,
    IS_SOFTIRQ_LOOP = 1 << 2,
    IS_TEXT_START = 1 << 3,
    IS_PERF_CODE = 1 << 4,
    IS_HANDLER = 1 << 5,
};

static struct frame_role role_of_name(const char *name)
{
    struct frame_role role = {
        .flags = IS_LOOKED_UP | (*name ? HAS_NAME : 0) | (is_one_of(name, softirq_loops) ? IS_SOFTIRQ_LOOP : 0) |
                 (strcmp(name, "_stext") == 0 ? IS_TEXT_START : 0) | (is_one_of(name, perf_code) ? IS_PERF_CODE : 0),
        .origin = is_one_of(name, own_calls)         ? ORIGIN_OWN_CALL
                  : is_one_of(name, daemons)         ? ORIGIN_DAEMON
                  : is_one_of(name, hardirq_entries) ? ORIGIN_INTERRUPT
                                                     : ORIGIN_UNKNOWN,
    };
    while (role.vector <= HI_OR_TASKLET && !is_one_of(name, handlers[role.vector]))
        role.vector++;
    role.flags |= role.vector <= HI_OR_TASKLET ? IS_HANDLER : 0;
    return role;
}

static struct frame_role role_at(const struct event *sample, size_t depth)
{
    struct frame_roles *roles = sample->info->frame_roles;
    if (!roles->is_enabled || !sample->record->symbols)
        return role_of_name(frame_name(sample->record, depth));
    /* As frame_name() looks it up. */
    uint64_t address = sample->record->kernel_frames[depth] - (depth > 0);
    struct frame_role *slot =
        &roles->slots[(address * 0x9e3779b97f4a7c15U >> 32) % (sizeof(roles->slots) / sizeof(*slot))];
    if (!slot->flags || slot->address != address) {
        *slot = role_of_name(frame_name(sample->record, depth));
        slot->address = address;
    }
    return *slot;
}

static enum softirq_origin origin_from(const struct event *sample, size_t depth)
{
    enum softirq_origin origin = ORIGIN_UNKNOWN;
    for (; origin == ORIGIN_UNKNOWN && depth < sample->record->kernel_frame_count; depth++)
        origin = role_at(sample, depth).origin;
    return origin;
}

const char *context_vector_name(uint64_t vector)
{
    return vector == HI_OR_TASKLET ? "HI or TASKLET" : vector_name(vector);
}

bool is_profiler_code(const char *name)
{
    return is_one_of(name, perf_code);
}

bool is_interrupt_code(const char *name)
{
    return is_one_of(name, softirq_loops) || is_one_of(name, hardirq_entries) || is_one_of(name, own_calls) ||
           is_one_of(name, perf_code) || is_one_of(name, passages);
}

struct context context_of(const struct event *sample)
{
    const struct offcpu_record *record = sample->record;
    struct context context = {.type = record->kernel_frame_count ? CONTEXT_UNNAMED : CONTEXT_THREAD,
                              .vector = UNKNOWN_VECTOR};
    /* The innermost marker wins: a softirq can run under the frames of the hardirq that it follows. */
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        const struct frame_role role = role_at(sample, depth);
        if (role.flags & HAS_NAME)
            context.type = CONTEXT_THREAD;

        /* On some arm64 kernels the loop is the first function of all, and has that name too. */
        if (role.flags & IS_SOFTIRQ_LOOP || (context.vector != UNKNOWN_VECTOR && role.flags & IS_TEXT_START)) {
            context.type = CONTEXT_SOFTIRQ;
            context.inner_frames = depth;
            context.origin = origin_from(sample, depth + 1);
            break;
        }
        if (role.origin == ORIGIN_INTERRUPT) {
            context.type = CONTEXT_HARDIRQ;
            break;
        }
        context.is_in_perf |= (role.flags & IS_PERF_CODE) != 0;
        if (role.flags & IS_HANDLER)
            context.vector = role.vector;
    }
    return context;
}

struct context context_of_tick(const struct event *tick, const struct rows *rows, const struct event *open_softirq)
{
    static const uint64_t hi = 0;
    static const uint64_t tasklet = 6;
    struct context context = context_of(tick);
    if (context.type != CONTEXT_SOFTIRQ || context.vector != HI_OR_TASKLET)
        return context;
    bool has_hi = rows_find(rows, OFFCPU_SOFTIRQ, vector_name(hi));
    bool has_tasklet = rows_find(rows, OFFCPU_SOFTIRQ, vector_name(tasklet));
    if (open_softirq)
        context.vector = open_softirq->subject;
    else if (has_hi != has_tasklet)
        context.vector = has_hi ? hi : tasklet;
    return context;
}
