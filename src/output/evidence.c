#include "output/evidence.h"

#include "output/blame.h"
#include "output/incidents.h"
#include "output/objects.h"
#include "output/sentences.h"
#include "output/wallobjects.h"

#define MAX_PARTS 6

const char *cause_kind(enum cause cause)
{
    static const char *const kinds[CAUSE_COUNT] = {
        [CAUSE_NETFILTER] = "softirq",
        [CAUSE_MACHINE_NETFILTER] = "softirq",
        [CAUSE_OTHER_TRAFFIC] = "softirq",
        [CAUSE_RUN_QUEUE] = "queue",
        [CAUSE_QUOTA] = "queue",
        [CAUSE_IO] = "io",
        [CAUSE_LOCK] = "lock",
        [CAUSE_MUTEX] = "blocked",
        [CAUSE_MEMORY] = "memory",
        [CAUSE_BLOCKED] = "blocked",
        [CAUSE_STOPPED] = "blocked",
        [CAUSE_RUNNING] = "running",
        [CAUSE_SOFTIRQ] = "softirq",
        [CAUSE_HARDIRQ] = "hardirq",
        [CAUSE_UPSTREAM] = "upstream",
        [CAUSE_CPU_STALL] = "unknown",
        [CAUSE_UNKNOWN] = "unknown",
    };
    return kinds[cause];
}

/* The innermost frames that are the kernel's */
static json_t *kernel_frames_value(const struct summary *summary, const char *functions)
{
    const struct call_tree *tree = &summary->aggregate->stack_times.tree;
    json_int_t count = 0;
    for (uint32_t node = call_tree_find(tree, functions); node && call_tree_name(tree, node).is_kernel; count++)
        node = call_tree_node(tree, node).parent;
    return json_integer(count);
}

static json_t *lane_value(const struct lanes *lanes, const struct thread *thread)
{
    size_t lane = lanes_find(lanes, thread);
    return figure_value(lane != NO_LANE, lane);
}

static json_t *page_part_object(const struct summary *summary, const struct incident_part *part)
{
    const struct offcpu_thread thread = thread_identity(part->thread);
    return joined(incident_part_object(part),
                  json_pack("{ss ss ss ss so so}", "kind", cause_kind(part->cause), "phrase", part_phrase(part).text,
                            "thread", thread_label(&thread).text, "culprit", blame_phrase(&part->by).text,
                            "kernel_frames", kernel_frames_value(summary, part->stack), "culprit_kernel_frames",
                            kernel_frames_value(summary, part->by.functions)));
}

json_t *page_incidents_value(const struct summary *summary, const struct lanes *lanes, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct listed_incident *listed = array_at(&summary->incidents.items, i, sizeof(*listed));
        json_t *parts = json_array();
        ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts) {
            if (json_array_size(parts) == MAX_PARTS ||
                (json_array_size(parts) && incident_share(listed, part->ns) < LEAST_SHOWN_PART))
                break;
            parts = appended(parts, page_part_object(summary, part));
        }
        list = appended(list, joined(incident_head_object(summary, listed),
                                     json_pack("{so ss so}", "parts", parts, "gist", incident_gist(listed).text, "lane",
                                               lane_value(lanes, incident_main_part(listed)->thread))));
    }
    return list;
}

static const char *search_for(const struct finding *finding)
{
    if (finding->cause == CAUSE_NETFILTER)
        return NETFILTER_HANDLER;
    return finding->cause == CAUSE_IO && finding->wait && is_in_fsync(finding->wait->shown.stack) ? "fsync" : "";
}

static json_t *evidence_object(const struct summary *summary, const struct lanes *lanes, const struct finding *finding)
{
    const struct incident *window =
        finding->tail.worst && finding->tail.worst->incident->is_window ? finding->tail.worst->incident : NULL;
    const struct thread *thread = window                                  ? window->thread
                                  : finding->pool && !finding->tail.worst ? finding->pool->sum.thread
                                                                          : NULL;
    size_t lane = lanes_find(lanes, thread);
    /* A small pool has a lane for each thread. */
    bool is_whole_pool = window || (finding->pool && lane != NO_LANE &&
                                    (lanes_at(lanes, lane)->pool == finding->pool || finding->pool->thread_count == 1));
    /* These are spread over several kinds. */
    bool has_one_kind =
        finding->cause != CAUSE_MEMORY && !(finding->cause == CAUSE_OTHER_TRAFFIC && finding->others_softirq_ns);
    uint64_t origin = summary->coverage.start;
    return json_pack("{so ss ss sb so so}", "lane", figure_value(lane != NO_LANE && is_whole_pool, lane), "kind",
                     has_one_kind                     ? cause_kind(finding->cause)
                     : finding->cause == CAUSE_MEMORY ? "active"
                                                      : "held",
                     "search", search_for(finding), "is_of_machine", finding->cause == CAUSE_MACHINE_NETFILTER, "from",
                     figure_value(window, window ? window->start - origin : 0), "to",
                     figure_value(window, window ? window->end - origin : 0));
}

json_t *evidence_value(const struct summary *summary, const struct lanes *lanes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < summary->finding_count; i++)
        list = appended(list, evidence_object(summary, lanes, &summary->findings[i]));
    return list;
}

json_t *stall_extras_value(const struct summary *summary)
{
    json_t *list = json_array();
    ARRAY_FOR_EACH (const struct listed_stall, stall, &summary->stalls)
        list = appended(list, json_pack("{ss so}", "culprit", blame_phrase(&stall->by).text, "kernel_frames",
                                        kernel_frames_value(summary, stall->shown.stack)));
    return list;
}
