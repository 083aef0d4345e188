#include "aggregate/incidents.h"

#include "aggregate/commonpath.h"
#include "aggregate/filter.h"
#include "base/saturate.h"

#define MOST 0.5
#define NEARLY_ALL 0.8
#define LEAST_SECOND_SHARE 0.25
#define MAX_LINE_FUNCTIONS 8

bool incident_weights_add(struct array *weights, const struct span *span)
{
    struct incident_weight *weight = array_append(weights, sizeof(*weight));
    if (!weight)
        return false;
    *weight = (struct incident_weight){span->incident,   span->cause,           span->thread,
                                       blamed_for(span), span->site->functions, span->site->innermost,
                                       span->site->path, span->net_ns,          span->type == SPAN_SAMPLE};
    if (span->row)
        weight->by.who.name = span->row->name;
    return true;
}

/* The threads of one process are one culprit. */
static int compare_culprits(const struct incident_weight *first, const struct incident_weight *second)
{
    int order = COMPARE(first->cause, second->cause);
    order = order ? order : compare_texts(first->by.who.name, second->by.who.name);
    order = order ? order : COMPARE(first->by.who.pid, second->by.who.pid);
    order = order ? order : compare_texts(first->by.who.comm, second->by.who.comm);
    return order ? order : compare_texts(first->by.caller, second->by.caller);
}

static int compare_weights(const void *first_weight, const void *second_weight)
{
    const struct incident_weight *first = first_weight;
    const struct incident_weight *second = second_weight;
    int order = compare_culprits(first, second);
    order = order ? order : compare_texts(first->functions, second->functions);
    order = order ? order : COMPARE(second->ns, first->ns);
    order = order ? order : COMPARE(first->thread->index, second->thread->index);
    return order ? order : COMPARE(first->by.who.tid, second->by.who.tid);
}

static const char *keep(struct texts *texts, struct text text)
{
    texts_add_part(texts, text.at, text_length(text));
    return texts_take(texts);
}

static void name_functions(struct incident_part *part, struct texts *texts, const struct array *paths)
{
    struct text most = common_path(paths, MOST);
    struct text nearly_all = common_path(paths, NEARLY_ALL);
    if (!text_length(nearly_all))
        nearly_all = most;
    if (text_length(most) > text_length(nearly_all))
        part->callee = keep(texts, take_innermost((struct text[]){most}));
    part->function = keep(texts, take_innermost(&nearly_all));
    part->caller = keep(texts, take_innermost(&nearly_all));
    if (part->cause != CAUSE_RUNNING)
        return;
    const char *functions[MAX_LINE_FUNCTIONS];
    size_t count = 0;
    while (count < MAX_LINE_FUNCTIONS && text_length(most))
        functions[count++] = keep(texts, take_innermost(&most));
    for (size_t i = 0; i < count; i++)
        texts_add_frame(texts, functions[i], true);
    part->line = texts_take(texts);
}

static bool list_paths(struct array *paths, const struct incident_weight *first, const struct incident_weight *end,
                       bool are_whole)
{
    paths->count = 0;
    for (const struct incident_weight *weight = first; weight < end; weight++) {
        const char *path = are_whole ? weight->functions : weight->path;
        struct weighted_path *listed = weight->functions ? array_append(paths, sizeof(*listed)) : NULL;
        if (listed)
            *listed = (struct weighted_path){path ? path : "", weight->ns};
        else if (weight->functions)
            return false;
    }
    return true;
}

static bool describe_part(struct incident_part *part, struct texts *texts, const struct incident_weight *first,
                          const struct incident_weight *end)
{
    *part = (struct incident_part){first->cause, .thread = first->thread, .by = first->by};
    uint64_t estimated_ns = 0;
    uint64_t largest_ns = 0;
    uint64_t stack_ns = 0;
    for (const struct incident_weight *weight = first; weight < end; weight++) {
        part->ns += weight->ns;
        estimated_ns += weight->is_estimated ? weight->ns : 0;
        stack_ns = weight->ns + (weight > first && weight[-1].functions == weight->functions ? stack_ns : 0);
        if (weight->functions && stack_ns > largest_ns) {
            largest_ns = stack_ns;
            part->thread = weight->thread;
            part->by = weight->by;
            part->stack = weight->functions;
            part->line = weight->innermost;
        }
    }
    part->method = estimated_ns > part->ns / 10 ? OFFCPU_ESTIMATED : OFFCPU_MEASURED;

    struct array paths = {0};
    bool is_listed = list_paths(&paths, first, end, false);
    name_functions(part, texts, &paths);
    if (part->cause == CAUSE_RUNNING && (is_listed &= list_paths(&paths, first, end, true)))
        part->stack = keep(texts, common_path(&paths, MOST));
    array_deinit(&paths);
    return is_listed;
}

static int compare_parts(const void *first_part, const void *second_part)
{
    const struct incident_part *first = first_part;
    const struct incident_part *second = second_part;
    int order = COMPARE(second->ns, first->ns);
    return order ? order
                 : compare_culprits(&(struct incident_weight){.cause = first->cause, .by = first->by},
                                    &(struct incident_weight){.cause = second->cause, .by = second->by});
}

static bool add_parts(struct listed_incident *listed, struct texts *texts, struct array *weights)
{
    array_sort(weights, sizeof(struct incident_weight), compare_weights);
    const struct incident_weight *all = weights->items;
    for (size_t first = 0, end = 0; first < weights->count; first = end) {
        while (end < weights->count && compare_culprits(&all[first], &all[end]) == 0)
            end++;
        struct incident_part *part = array_append(&listed->parts, sizeof(*part));
        if (!part || !describe_part(part, texts, &all[first], &all[end]))
            return false;
    }
    array_sort(&listed->parts, sizeof(struct incident_part), compare_parts);
    return true;
}

static int compare_incidents(const void *first_listed, const void *second_listed)
{
    const struct incident *first = ((const struct listed_incident *)first_listed)->incident;
    const struct incident *second = ((const struct listed_incident *)second_listed)->incident;
    int order = COMPARE(second->longest_ns, first->longest_ns);
    /* They lie in one array, by their starts. */
    return order ? order : COMPARE(first, second);
}

static bool passes(const struct listed_incident *listed, const struct offcpu_query *query, size_t only)
{
    const struct incident *incident = listed->incident;
    return incident->end > query->from && (!query->to || incident->start < query->to) &&
           passes_thread(query, incident->thread) && (!only || listed->number == only);
}

static bool add_incident(struct incident_list *list, const struct incident_weight *first, size_t count)
{
    struct array copies = {0};
    struct listed_incident *listed =
        array_append(first->incident->is_window ? &list->windows : &list->items, sizeof(*listed));
    bool is_added = listed && array_extend(&copies, count, sizeof(*first));
    if (is_added) {
        memcpy(copies.items, first, count * sizeof(*first));
        listed->incident = first->incident;
        is_added = add_parts(listed, &list->texts, &copies);
    }
    array_deinit(&copies);
    return is_added;
}

bool incident_list_fill(struct incident_list *list, const struct array *weights, const struct offcpu_query *query,
                        size_t only)
{
    const struct incident_weight *all = weights->items;
    for (size_t first = 0, end = 0; first < weights->count; first = end) {
        while (end < weights->count && all[end].incident == all[first].incident)
            end++;
        if (!add_incident(list, &all[first], end - first))
            return false;
    }
    array_sort(&list->items, sizeof(struct listed_incident), compare_incidents);
    struct listed_incident *items = list->items.items;
    size_t kept = 0;
    for (size_t i = 0; i < list->items.count; i++) {
        items[i].number = i + 1;
        if (passes(&items[i], query, only))
            items[kept++] = items[i];
        else
            array_deinit(&items[i].parts);
    }
    list->items.count = kept;
    return !list->texts.out_of_memory;
}

void incident_list_deinit(struct incident_list *list)
{
    ARRAY_FOR_EACH (struct listed_incident, listed, &list->items)
        array_deinit(&listed->parts);
    ARRAY_FOR_EACH (struct listed_incident, listed, &list->windows)
        array_deinit(&listed->parts);
    array_deinit(&list->items);
    array_deinit(&list->windows);
    texts_deinit(&list->texts);
}

uint64_t incident_cause_ns(const struct listed_incident *listed, enum cause cause)
{
    uint64_t ns = 0;
    ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts)
        ns += part->cause == cause ? part->ns : 0;
    return ns;
}

static const struct incident_part *largest_part(const struct listed_incident *listed, enum cause left_out)
{
    uint64_t ns[CAUSE_COUNT] = {0};
    ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts)
        ns[part->cause] += part->ns;
    const struct incident_part *largest = NULL;
    ARRAY_FOR_EACH (const struct incident_part, part, &listed->parts)
        largest = part->cause != left_out && (!largest || ns[part->cause] > ns[largest->cause]) ? part : largest;
    return largest;
}

const struct incident_part *incident_main_part(const struct listed_incident *listed)
{
    return largest_part(listed, CAUSE_COUNT);
}

const struct incident_part *incident_second_part(const struct listed_incident *listed)
{
    const struct incident_part *second = largest_part(listed, incident_main_part(listed)->cause);
    double least_ns = LEAST_SECOND_SHARE * (double)incident_ns(listed->incident);
    return second && (double)incident_cause_ns(listed, second->cause) >= least_ns ? second : NULL;
}
