#include "trace/handlernames.h"

#include "decode/frames.h"
#include "model/span.h"

static const char *const wakers[] = {
    "try_to_wake_up", "wake_up_process", "__wake_up*", "sock_def_readable", "ep_poll_callback", NULL,
};
/* UDP's receive functions end in tail calls. */
static const struct {
    const char *label;
    const char *functions[5];
} families[] = {
    {NETFILTER_HANDLER, {"nf_hook_slow*", "nft_do_chain*", "ipt_do_table", "ip6t_do_table"}},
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

/* The innermost frame that we know decides. */
const char *handler_of(const struct offcpu_record *record, size_t inner_frames, uint64_t vector)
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
