#include "incidents/suspects.h"

#include "base/saturate.h"

/* Where slow requests never cease, each second of them is an incident of its own. */
#define LONGEST_CHAIN_NS 1000000000
/* In a shorter recording, the totals hide no window. */
#define FEWEST_WINDOWS 4

void suspects_deinit(struct suspects *suspects)
{
    TABLE_FOR_EACH (struct port, port, &suspects->ports)
        array_deinit(&port->silences);
    table_deinit(&suspects->ports);
    array_deinit(&suspects->requests);
    array_deinit(&suspects->calls);
    array_deinit(&suspects->groups);
    stretches_deinit(&suspects->stretches);
    table_deinit(&suspects->windows.by_thread);
}

static void add_suspect(struct suspects *suspects, struct array *list, const struct slow_request *request,
                        const struct endpoint *endpoint)
{
    struct suspect *suspect = array_append(list, sizeof(*suspect));
    suspects->out_of_memory |= !suspect;
    if (suspect)
        *suspect = (struct suspect){{request->start, request->start + request->ns, 0}, *request, .endpoint = endpoint};
}

void suspects_take_requests(struct suspects *suspects, const struct span *span)
{
    const struct request_details *details = span->requests;
    if (details->endpoint->is_upstream) {
        if (details->slow)
            add_suspect(suspects, &suspects->calls, details->slow, details->endpoint);
        return;
    }
    suspects->has_requests = true;
    struct port *port = TABLE_OBTAIN(&suspects->ports, struct port, &(uint64_t){(uintptr_t)details->endpoint});
    suspects->out_of_memory |= !port || !port_take(port, span);
    if (details->slow && details->slow->ns >= SHORTEST_INCIDENT_NS)
        add_suspect(suspects, &suspects->requests, details->slow, details->endpoint);
}

void suspects_take_times(struct suspects *suspects, const struct span *span)
{
    if (span->activity == ACTIVITY_SLEEP) {
        stretches_take_sleep(&suspects->stretches, span);
        return;
    }
    stretches_take_work(&suspects->stretches, span);
    worst_windows_take(&suspects->windows, span);
}

/* One that ends long before the group does has another cause, which must not be hidden. */
static bool belongs_to(const struct suspect *suspect, const struct suspect_group *group)
{
    return saturating_sum(suspect->period.end, suspect->request.ns) >= group->period.end &&
           suspect->period.start <= saturating_sum(group->first_end, LONGEST_CHAIN_NS);
}

/* `open` has the indices of the groups that have not ended. */
static void join_group(struct suspects *suspects, struct array *groups, struct array *open, struct suspect *suspect)
{
    size_t *indices = open->items;
    struct suspect_group *group = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        struct suspect_group *each = array_at(groups, indices[i], sizeof(*each));
        if (each->period.end <= suspect->period.start)
            continue;
        indices[kept++] = indices[i];
        group = belongs_to(suspect, each) ? each : group;
    }
    open->count = kept;
    if (!group) {
        size_t *index = array_append(open, sizeof(*index));
        group = index ? array_append(groups, sizeof(*group)) : NULL;
        suspects->out_of_memory |= !group;
        if (!group) {
            open->count = kept;
            return;
        }
        *index = groups->count - 1;
        *group = (struct suspect_group){suspect->period, .first_end = suspect->period.end,
                                        .number = suspects->groups.count + groups->count};
    }
    group->period.end = at_least(group->period.end, suspect->period.end);
    suspect->group = group->number;
}

static void keep_groups(struct suspects *suspects, const struct array *groups)
{
    ARRAY_FOR_EACH (const struct suspect_group, group, groups) {
        struct suspect_group *copy = array_append(&suspects->groups, sizeof(*copy));
        suspects->out_of_memory |= !copy;
        if (copy)
            *copy = *group;
    }
}

static bool join_as_passenger(const struct array *stalls, struct suspect *suspect)
{
    PERIODS_FOR_EACH(const struct suspect_group, group, stalls, suspect->period.start, suspect->period.end)
    {
        if (period_overlap(&group->period, suspect->period.start, suspect->period.end) > suspect->request.ns / 2) {
            suspect->group = group->number;
            return suspect->is_passenger = true;
        }
    }
    return false;
}

/* Parked requests are grouped apart, since they can overlap a stall of the threads by chance. */
static void group_port(struct suspects *suspects, struct suspect *first, const struct suspect *end)
{
    struct array stalls = {0};
    struct array waits = {0};
    struct array open = {0};
    for (struct suspect *suspect = first; suspect < end; suspect++) {
        if (suspect->is_slow && !request_was_parked(&suspect->request))
            join_group(suspects, &stalls, &open, suspect);
    }
    keep_groups(suspects, &stalls);
    periods_sort(&stalls, sizeof(struct suspect_group));
    open.count = 0;
    for (struct suspect *suspect = first; suspect < end; suspect++) {
        if (suspect->is_slow && request_was_parked(&suspect->request) && !join_as_passenger(&stalls, suspect))
            join_group(suspects, &waits, &open, suspect);
    }
    keep_groups(suspects, &waits);
    array_deinit(&stalls);
    array_deinit(&waits);
    array_deinit(&open);
}

static int compare_times(const struct suspect *first, const struct suspect *second)
{
    int order = COMPARE(first->period.start, second->period.start);
    order = order ? order : COMPARE(second->period.end, first->period.end);
    return order ? order : COMPARE(first->request.reader, second->request.reader);
}

static int compare_by_port(const void *first_suspect, const void *second_suspect)
{
    const struct suspect *first = first_suspect;
    const struct suspect *second = second_suspect;
    int order = COMPARE(first->endpoint->port, second->endpoint->port);
    return order ? order : compare_times(first, second);
}

static int compare_by_group(const void *first_suspect, const void *second_suspect)
{
    const struct suspect *first = first_suspect;
    const struct suspect *second = second_suspect;
    int order = COMPARE(first->group, second->group);
    return order ? order : compare_times(first, second);
}

static void add_of_thread(struct suspects *suspects, struct incident incident)
{
    incident.longest_ns = incident_ns(&incident);
    struct suspect_group *group = array_append(&suspects->groups, sizeof(*group));
    add_suspect(suspects, &suspects->requests,
                &(struct slow_request){incident.start, incident.longest_ns, .reader = incident.thread->tid}, NULL);
    suspects->out_of_memory |= !group;
    if (suspects->out_of_memory)
        return;
    *group = (struct suspect_group){{incident.start, incident.end, 0}, incident, .number = suspects->groups.count};
    ((struct suspect *)suspects->requests.items)[suspects->requests.count - 1].group = group->number;
}

static void add_stretch(void *suspects, const struct long_stretch *stretch)
{
    add_of_thread(suspects, (struct incident){stretch->start, stretch->end, .thread = stretch->thread,
                                              .usual_ns = stretch->usual_ns, .is_open = stretch->is_open});
}

/* Beside threads that serve requests, the others work in the background. */
static bool is_in_foreground(const void *context, const struct thread *thread)
{
    const struct suspects *suspects = context;
    return !suspects->has_requests || stretches_is_left_out(&suspects->stretches, thread);
}

static void add_worst_windows(struct suspects *suspects, uint64_t recording_ns)
{
    for (enum loss loss = 0; loss < LOSS_COUNT && recording_ns >= FEWEST_WINDOWS * WORST_WINDOW_NS; loss++) {
        const struct worst_window worst = worst_windows_find(&suspects->windows, loss, is_in_foreground, suspects);
        if (worst.thread)
            add_of_thread(suspects, (struct incident){saturating_difference(worst.end, WORST_WINDOW_NS), worst.end,
                                                      .thread = worst.thread, .is_window = true});
    }
}

static void add_to_incident(struct suspect_group *group, struct suspect *suspect, const struct threads *threads)
{
    struct incident *incident = &group->incident;
    if (!group->count++)
        group->suspects = suspect;
    if (!suspect->endpoint)
        return;
    incident->endpoint = suspect->endpoint;
    incident->request_count++;
    incident->dropped_count += (suspect->request.flags & REQUEST_WAS_DROPPED) != 0;
    incident->is_open |= suspect->request.flags & REQUEST_IS_OPEN;
    incident->is_unusual |= suspect->request.flags & REQUEST_IS_UNUSUAL;
    incident->longest_ns = at_least(incident->longest_ns, suspect->is_passenger ? 0 : suspect->request.ns);
    if (!incident->thread && !suspect->is_passenger)
        incident->thread = threads_find(threads, suspect->request.reader);
}

void suspects_close(struct suspects *suspects, const struct threads *threads, uint64_t start, uint64_t end)
{
    suspects->is_closed = true;
    suspects->out_of_memory |= suspects->stretches.out_of_memory || suspects->windows.out_of_memory;
    periods_sort(&suspects->calls, sizeof(struct suspect));
    array_sort(&suspects->requests, sizeof(struct suspect), compare_by_port);
    struct suspect *requests = suspects->requests.items;
    for (size_t first = 0, next = 0; first < suspects->requests.count && !suspects->out_of_memory; first = next) {
        while (next < suspects->requests.count && requests[next].endpoint == requests[first].endpoint)
            next++;
        struct port *port = table_find(&suspects->ports, &(uint64_t){(uintptr_t)requests[first].endpoint});
        suspects->out_of_memory |=
            !port_judge(port, &requests[first], &requests[next], &suspects->calls, (struct period){start, end, 0});
        group_port(suspects, &requests[first], &requests[next]);
    }
    stretches_list(&suspects->stretches, end, add_stretch, suspects);
    add_worst_windows(suspects, saturating_difference(end, start));
    if (suspects->out_of_memory)
        suspects->groups.count = suspects->requests.count = 0;

    array_sort(&suspects->requests, sizeof(struct suspect), compare_by_group);
    ARRAY_FOR_EACH (struct suspect, suspect, &suspects->requests) {
        if (suspect->group)
            add_to_incident(array_at(&suspects->groups, suspect->group - 1, sizeof(struct suspect_group)), suspect,
                            threads);
    }
    ARRAY_FOR_EACH (struct suspect_group, group, &suspects->groups) {
        group->incident.end = group->period.end;
        group->incident.start = group->period.start = at_most(at_least(group->period.start, start), group->period.end);
    }
    periods_sort(&suspects->groups, sizeof(struct suspect_group));
}
