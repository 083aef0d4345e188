#include "ledger/handlers.h"

#include "base/saturate.h"
#include "decode/context.h"
#include "decode/frames.h"
#include "scale/statistics.h"

#include <math.h>
#include <string.h>

#define NET_RX 3
#define PERF_OVERHEAD "perf's own work"

static const char *const wakers[] = {
    "try_to_wake_up", "wake_up_process", "__wake_up*", "sock_def_readable", "ep_poll_callback", NULL,
};
/* UDP's receive functions end in tail calls. */
static const struct {
    const char *label;
    const char *functions[5];
} families[] = {
    {"netfilter", {"nf_hook_slow*", "nft_do_chain*", "ipt_do_table", "ip6t_do_table"}},
    {"udp_rcv", {"udp_rcv", "__udp4_lib_rcv", "udp_unicast_rcv_skb"}},
    {"udpv6_rcv", {"udpv6_rcv", "__udp6_lib_rcv", "udp6_unicast_rcv_skb"}},
};
/* These stand for all that they call. */
static const char *const stages[] = {
    "tcp_v4_rcv",      "tcp_v6_rcv",        "icmp_rcv",         "icmpv6_rcv",    "sctp_rcv",   "arp_rcv",
    "ip_rcv",          "ip_list_rcv",       "ipv6_rcv",         "ipv6_list_rcv", "ip_forward", "ip6_forward",
    "br_handle_frame", "ovs_vport_receive", "packet_rcv",       "tpacket_rcv",   "xfrm_input", "dev_gro_receive",
    "do_xdp_generic",  "tcf_classify",      "__dev_queue_xmit", "__qdisc_run",   NULL,
};
/* These call whatever a driver or a subsystem has registered. */
static const char *const dispatchers[] = {
    "__napi_poll",       "call_timer_fn",        "rcu_do_batch", "tasklet_action_common",
    "blk_complete_reqs", "__hrtimer_run_queues", NULL,
};

struct share_key {
    uint64_t vector;
    text_id handler;
    uint32_t is_perf;
};

struct share {
    struct share_key key;
    uint64_t samples;
    double weight;
};

void handlers_init(struct handlers *handlers, struct texts *texts)
{
    *handlers = (struct handlers){.texts = texts};
    table_init(&handlers->shares, sizeof(struct share_key), sizeof(struct share));
}

void handlers_deinit(struct handlers *handlers)
{
    table_deinit(&handlers->shares, NULL);
}

/* The innermost frame that we know decides. */
static const char *handler_of(const struct offcpu_record *record, size_t inner_frames, uint64_t vector)
{
    for (size_t depth = 0; depth < inner_frames; depth++) {
        const char *name = frame_name(record, depth);
        if (is_one_of(name, wakers))
            return vector == NET_RX ? "waking the peer" : "waking a thread";
        for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
            if (is_one_of(name, families[i].functions))
                return families[i].label;
        }
        if (is_one_of(name, stages))
            return name;
        if (depth && is_one_of(name, dispatchers))
            return frame_name(record, depth - 1);
    }
    return frame_name(record, inner_frames ? inner_frames - 1 : 0);
}

void handlers_sample(struct handlers *handlers, const struct pairer *pairer, const struct step *step)
{
    const struct context context = context_of(step->record);
    handlers->has_symbols |= step->record->kernel_frame_count && context.type != CONTEXT_UNNAMED;
    if (context.type != CONTEXT_SOFTIRQ)
        return;

    const struct step *entry = pairer_open_softirq(pairer, step);
    uint64_t vector = context.vector == UNKNOWN_VECTOR && entry ? entry->subject : context.vector;
    const char *name = context.is_in_perf ? PERF_OVERHEAD : handler_of(step->record, context.inner_frames, vector);
    texts_add(handlers->texts, name, strcspn(name, "."));

    struct share *share =
        table_obtain(&handlers->shares, &(struct share_key){vector, texts_take(handlers->texts), context.is_in_perf});
    if (!share) {
        handlers->out_of_memory = true;
        return;
    }
    share->samples++;
    share->weight += step->cost ? (double)step->cost : 1;
}

struct split {
    const struct handlers *handlers;
    const struct offcpu_line *whole;
    bool includes_perf;
    struct share sum;
    struct array *lines;
    bool out_of_memory;
};

static bool belongs_to(const struct split *split, const struct share *share)
{
    const char *name = vector_name(share->key.vector);
    return name && strcmp(name, split->whole->name) == 0 && (split->includes_perf || !share->key.is_perf);
}

static void add_to_sum(void *context, void *entry)
{
    struct split *split = context;
    const struct share *share = entry;
    if (belongs_to(split, share)) {
        split->sum.samples += share->samples;
        split->sum.weight += share->weight;
    }
}

/* The further end of Wilson's 95% interval, which also holds for a few samples. */
static double error_of_fraction(double fraction, double samples)
{
    double z_squared = Z_95 * Z_95;
    double centre = (fraction * samples + z_squared / 2) / (samples + z_squared);
    double half_width = Z_95 * sqrt(fraction * (1 - fraction) * samples + z_squared / 4) / (samples + z_squared);
    return fabs(centre - fraction) + half_width;
}

static struct offcpu_line *add_line(struct split *split)
{
    struct offcpu_line *line = array_append(split->lines, sizeof(*line));
    split->out_of_memory |= !line;
    if (line)
        *line = (struct offcpu_line){.kind = OFFCPU_SOFTIRQ, .name = split->whole->name};
    return line;
}

static void add_share(void *context, void *entry)
{
    struct split *split = context;
    const struct share *share = entry;
    struct offcpu_line *line = belongs_to(split, share) ? add_line(split) : NULL;
    if (!line)
        return;
    line->text = texts_get(split->handlers->texts, share->key.handler);
    line->has_key = line->text;

    const struct offcpu_figures *whole = &split->whole->figures;
    double fraction = share->weight / split->sum.weight;
    double error = error_of_fraction(fraction, (double)split->sum.samples);
    line->figures = (struct offcpu_figures){
        .method = whole->method == OFFCPU_DECLINED ? OFFCPU_DECLINED : OFFCPU_ESTIMATED,
        .is_lower_bound = whole->is_lower_bound,
        .has_samples = true,
        .samples = share->samples,
        .total_ns = saturating_round(fraction * (double)whole->total_ns),
        .error_ns = saturating_round(hypot(error * (double)whole->total_ns, fraction * (double)whole->error_ns)),
    };
}

bool handlers_split(const struct handlers *handlers, const struct offcpu_survey *survey,
                    const struct offcpu_line *whole, struct array *lines)
{
    /* Only a measured total holds perf's work, and not if twins have taken that off. */
    const struct family *family = catalog_softirqs(&survey->catalog);
    bool includes_perf = whole->figures.method == OFFCPU_MEASURED && family && !family->entry->twin_count;

    struct split split = {.handlers = handlers, .whole = whole, .includes_perf = includes_perf, .lines = lines};
    table_visit(&handlers->shares, add_to_sum, &split);
    table_visit(&handlers->shares, add_share, &split);

    /* No sample hit this softirq, so all of its time stands under no handler. */
    struct offcpu_line *line = split.sum.samples ? NULL : add_line(&split);
    if (line)
        line->figures = (struct offcpu_figures){
            .method = whole->figures.method,
            .is_lower_bound = whole->figures.is_lower_bound,
            .has_samples = true,
            .total_ns = whole->figures.total_ns,
            .error_ns = whole->figures.error_ns,
        };
    return !split.out_of_memory;
}
