/* Trace Event JSON, for Perfetto. Times are microseconds since the report's start. */
#include "output/blame.h"
#include "output/documents.h"
#include "output/tracerequests.h"
#include "output/wallobjects.h"

#include <stdlib.h>

#define NS_PER_US 1e3
#define SHORTEST_STEP_NS 10000000
#define MAX_STEPS 1000
/* Above any real id. The machine's counters and the idle tasks are in this process. */
#define MACHINE_PID 10000000

/* One counter, or the slices of one name in one thread. */
struct series {
    struct series_key {
        const struct thread *thread;
        const struct offcpu_row *row;
        uint64_t detail; /* an activity; for the machine, the CPU and the vector */
    } key;
    bool has_sums;
    size_t number; /* in the order of their first happenings */
};

struct step {
    struct step_key {
        const struct series *series;
        uint64_t index;
    } key;
    double ns;
};

struct slow_stack {
    struct slow_key {
        int64_t tid;
        uint64_t start;
        uint64_t ns;
    } key;
    const char *functions;
};

struct tracer {
    FILE *out;
    const struct summary *summary;
    uint64_t step_ns;
    struct table series;
    struct table steps;
    struct table named; /* the tracks */
    struct table slow_stacks;
    size_t event_count;
    bool has_failed;
};

static void print_event(struct tracer *tracer, json_t *event)
{
    tracer->has_failed |= !event;
    fputs(tracer->event_count++ ? ",\n" : "\n", tracer->out);
    json_dumpf(event, tracer->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static bool take_event(void *tracer, json_t *event)
{
    print_event(tracer, event);
    return true;
}

static double microseconds_at(const struct tracer *tracer, uint64_t time)
{
    return (double)saturating_difference(time, tracer->summary->statement.start) / NS_PER_US;
}

static struct offcpu_thread track_of(const struct thread *thread, uint32_t cpu)
{
    if (thread && thread->tid > 0)
        return thread_identity(thread);
    return (struct offcpu_thread){MACHINE_PID, MACHINE_PID + 1 + (int32_t)(cpu % MACHINE_PID), NULL};
}

static bool is_new(struct tracer *tracer, int32_t pid, int32_t tid)
{
    size_t count = tracer->named.count;
    tracer->has_failed |=
        !TABLE_OBTAIN(&tracer->named, uint64_t, &(uint64_t){(uint64_t)(uint32_t)pid << 32 | (uint32_t)tid});
    return tracer->named.count > count;
}

static void print_name(struct tracer *tracer, const char *what, struct offcpu_thread track, const char *name)
{
    print_event(tracer, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", what, "pid", track.pid, "tid", track.tid,
                                  "args", "name", name));
}

static void name_track(struct tracer *tracer, struct offcpu_thread track, uint32_t cpu)
{
    bool is_machine = track.pid == MACHINE_PID;
    if (!is_new(tracer, track.pid, track.tid))
        return;
    const char *name = track.name ? track.name : "?";
    print_name(tracer, "thread_name", track, is_machine ? cell_of("idle or unknown on CPU %d", (int)cpu).text : name);
    if ((is_machine || track.tid == track.pid) && is_new(tracer, track.pid, 0))
        print_name(tracer, "process_name", track, is_machine ? "machine" : name);
}

static struct label_text name_of(const struct offcpu_row *row, enum activity activity)
{
    return label_text_of("[%s] %s", row ? offcpu_kind_name(row->kind) : "wait", row ? row->name : wait_name(activity));
}

static void print_slice(struct tracer *tracer, const struct happening *happening, struct offcpu_thread track)
{
    const struct slow_stack *stack =
        table_find(&tracer->slow_stacks, &(struct slow_key){happening->thread->tid, happening->start, happening->ns});
    json_t *details = json_pack("{so so}", "ns", figure_value(true, happening->ns), "cpu",
                                figure_value(happening->cpu != OFFCPU_UNKNOWN_CPU, happening->cpu));
    if (happening->is_unfinished)
        details = joined(details, json_pack("{sb}", "unfinished", true));
    const struct blamed *by = history_culprit(&tracer->summary->aggregate->history_culprits, happening);
    if (by)
        details = joined(details, json_pack("{so}", "by", known_culprit_object(by)));
    if (stack)
        details = joined(details, json_pack("{so}", "stack", stack_value(stack->functions)));
    print_event(tracer, json_pack("{ss ss ss si si sf sf so}", "ph", "X", "name",
                                  name_of(happening->row, happening->activity).text, "cat",
                                  happening->row ? offcpu_kind_name(happening->row->kind) : "wait", "pid", track.pid,
                                  "tid", track.tid, "ts", microseconds_at(tracer, happening->start), "dur",
                                  (double)(happening->end - happening->start) / NS_PER_US, "args", details));
}

static struct series *series_of(struct tracer *tracer, const struct happening *happening)
{
    uint64_t detail = happening->thread && happening->thread->tid > 0
                          ? happening->activity
                          : (uint64_t)happening->cpu << 8 | happening->activity;
    struct series *series =
        TABLE_OBTAIN(&tracer->series, struct series, &(struct series_key){happening->thread, happening->row, detail});
    tracer->has_failed |= !series;
    if (series && !series->number)
        series->number = tracer->series.count;
    return series;
}

/* Spreads its time evenly from its start to its end. */
static void add_to_steps(struct tracer *tracer, const struct series *series, const struct happening *happening)
{
    const struct offcpu_statement *statement = &tracer->summary->statement;
    uint64_t length = statement->end - statement->start;
    uint64_t start = at_most(saturating_difference(happening->start, statement->start), length);
    uint64_t end = at_most(saturating_difference(happening->end, statement->start), length);
    uint64_t at = start;
    do {
        uint64_t index = at / tracer->step_ns;
        uint64_t next = at_most(saturating_sum(index * tracer->step_ns, tracer->step_ns), end);
        struct step *step = TABLE_OBTAIN(&tracer->steps, struct step, &(struct step_key){series, index});
        tracer->has_failed |= !step;
        if (step)
            step->ns += (double)happening->ns * (end > start ? (double)(next - at) / (double)(end - start) : 1);
        at = next;
    } while (at < end);
}

static void print_value(struct tracer *tracer, const struct series *series, uint64_t index, double ns)
{
    const struct series_key *key = &series->key;
    uint32_t cpu = (uint32_t)(key->detail >> 8);
    const struct offcpu_thread track = track_of(key->thread, cpu);
    bool is_measured = !key->row || key->row->method == OFFCPU_MEASURED;
    char name[3 * sizeof(struct label_text)];
    if (!key->thread)
        snprintf(name, sizeof(name), "CPU %d [softirq] %s", (int)cpu, vector_name(key->detail & UINT8_MAX));
    else
        snprintf(name, sizeof(name), "%s %s%s%s",
                 track.pid == MACHINE_PID ? cell_of("idle on CPU %d", (int)cpu).text : thread_label(&track).text,
                 name_of(key->row, key->detail & UINT8_MAX).text, is_measured ? "" : ", ",
                 is_measured ? "" : offcpu_method_name(key->row->method));
    print_event(tracer, json_pack("{ss ss si si sf s{sf}}", "ph", "C", "name", name, "pid", track.pid, "tid", track.tid,
                                  "ts", (double)index * (double)tracer->step_ns / NS_PER_US, "args", "% of the time",
                                  round(1e6 * ns / (double)tracer->step_ns) / 1e4));
}

static int compare_steps(const void *first_step, const void *second_step)
{
    const struct step *first = first_step;
    const struct step *second = second_step;
    int order = COMPARE(first->key.series->number, second->key.series->number);
    return order ? order : COMPARE(first->key.index, second->key.index);
}

/* A counter keeps its value until the next, so each gap starts with a 0. */
static void print_counters(struct tracer *tracer)
{
    struct array steps = {0};
    TABLE_FOR_EACH (const struct step, step, &tracer->steps) {
        struct step *copy = array_append(&steps, sizeof(*copy));
        tracer->has_failed |= !copy;
        if (copy)
            *copy = *step;
    }
    array_sort(&steps, sizeof(struct step), compare_steps);
    ARRAY_FOR_EACH (const struct step, step, &steps) {
        const struct step_key next = {step->key.series, step->key.index + 1};
        print_value(tracer, step->key.series, step->key.index, step->ns);
        if (!table_find(&tracer->steps, &next))
            print_value(tracer, next.series, next.index, 0);
    }
    array_deinit(&steps);
}

static bool is_known(const struct happening *happening)
{
    return !happening->row || happening->row->method != OFFCPU_DECLINED;
}

static void print_history(struct tracer *tracer, const struct array *history)
{
    ARRAY_FOR_EACH (const struct happening, happening, history) {
        struct series *series = is_known(happening) ? series_of(tracer, happening) : NULL;
        if (!series)
            continue;
        const struct offcpu_thread track = track_of(happening->thread, happening->cpu);
        name_track(tracer, track, happening->cpu);
        series->has_sums |= !happening->is_single;
        if (happening->is_single)
            print_slice(tracer, happening, track);
    }
    ARRAY_FOR_EACH (const struct happening, happening, history) {
        const struct series *series = is_known(happening) ? series_of(tracer, happening) : NULL;
        if (series && series->has_sums)
            add_to_steps(tracer, series, happening);
    }
    print_counters(tracer);
}

static void note_slow_stacks(struct tracer *tracer)
{
    ARRAY_FOR_EACH (const struct listed_stall, listed, &tracer->summary->stalls) {
        const struct offcpu_stall *stall = &listed->shown;
        const struct slow_key key = {stall->interval.thread.tid, stall->interval.start, stall->interval.ns};
        struct slow_stack *stack = stall->stack ? TABLE_OBTAIN(&tracer->slow_stacks, struct slow_stack, &key) : NULL;
        tracer->has_failed |= stall->stack && !stack;
        if (stack)
            stack->functions = stall->stack;
    }
}

bool print_trace(struct page *page, const struct summary *summary)
{
    struct tracer tracer = {
        page->out, summary,
        .step_ns = ((summary->statement.end - summary->statement.start) / MAX_STEPS / SHORTEST_STEP_NS + 1) *
                   SHORTEST_STEP_NS};
    note_slow_stacks(&tracer);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", page->out);
    for (size_t i = 0; i < tracer.summary->threads.count; i++)
        name_track(&tracer, summary_split(tracer.summary, i).uses.thread, 0);
    print_history(&tracer, &tracer.summary->aggregate->history);
    struct item_sink sink = {&tracer, take_event, false};
    send_request_events(&sink, summary);
    tracer.has_failed |= sink.has_failed;
    fputs("\n],\"otherData\":", page->out);
    json_t *about =
        joined(recording_object(summary), json_pack("{so}", "counter_step_ns", figure_value(true, tracer.step_ns)));
    tracer.has_failed |= !about;
    json_dumpf(about, page->out, JSON_COMPACT);
    json_decref(about);
    fputs("}\n", page->out);
    table_deinit(&tracer.series);
    table_deinit(&tracer.steps);
    table_deinit(&tracer.named);
    table_deinit(&tracer.slow_stacks);
    return !tracer.has_failed;
}
