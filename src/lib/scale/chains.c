#include "scale/chains.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Kernels before late 2024 write a counter's first sample three times. */
#define FIRST_SAMPLE_COPIES 3

struct chain {
    struct mark *marks;
    size_t count;
};

void chain_findings_deinit(struct chain_findings *findings)
{
    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++)
        array_deinit(&findings->interpolated_ns[vector]);
    array_deinit(&findings->spacing_ns);
}

static int compare_marks(const void *first_mark, const void *second_mark)
{
    const struct mark *first = first_mark;
    const struct mark *second = second_mark;
    int order = COMPARE(first->counter, second->counter);
    order = order ? order : COMPARE(first->is_exit, second->is_exit);
    return order ? order : COMPARE(first->record, second->record);
}

static struct chain take_chain(struct chain *rest, uint64_t counter, bool is_exit)
{
    struct chain chain = {rest->marks, 0};
    while (chain.count < rest->count && rest->marks[chain.count].counter == counter &&
           rest->marks[chain.count].is_exit == is_exit)
        chain.count++;
    *rest = (struct chain){rest->marks + chain.count, rest->count - chain.count};
    return chain;
}

/* The first three samples are copies unless the other end has a sample between them. */
static struct chain without_copies(struct chain chain, struct chain other)
{
    const size_t last = FIRST_SAMPLE_COPIES - 1;
    if (chain.count <= last || !other.count || chain.marks[0].counts_back || chain.marks[0].period != 1)
        return chain;
    for (size_t i = 0; i < other.count && other.marks[i].record < chain.marks[last].record; i++) {
        if (other.marks[i].record > chain.marks[0].record)
            return chain;
    }
    return (struct chain){chain.marks + last, chain.count - last};
}

/* The softirqs between two samples are split between them. Returns how many more may follow the last. */
static double number(struct chain chain, uint64_t end_time)
{
    if (!chain.count)
        return 0;
    chain.marks[0].weight = chain.marks[0].ordinal = chain.marks[0].counts_back ? chain.marks[0].period : 1;
    for (size_t i = 1; i < chain.count; i++) {
        struct mark *previous = &chain.marks[i - 1];
        chain.marks[i].ordinal = previous->ordinal + previous->period;
        chain.marks[i].weight = (previous->period + 1) / 2;
        previous->weight += (previous->period - 1) / 2;
    }

    /* The last period never ran out, and after a burst it can be huge. */
    struct mark *last = &chain.marks[chain.count - 1];
    const struct mark *previous = chain.count > 1 ? last - 1 : last;
    double open = last->period - 1;
    if (last->time > previous->time && end_time >= last->time)
        open = fmin(open,
                    previous->period * (1 + (double)(end_time - last->time) / (double)(last->time - previous->time)));
    double expected = fmin(open, previous->period) / 2;
    last->weight += expected;
    return open - expected;
}

static bool is_same_softirq(const struct mark *entry, const struct mark *exit)
{
    return entry->tid == exit->tid && entry->cpu == exit->cpu && entry->vector == exit->vector &&
           entry->record < exit->record && entry->time <= exit->time;
}

/* Compares each sample with the time at which the other end passed the same ordinal. */
static int compare_ends(struct chain chain, struct chain other, uint64_t usable_until, struct chain_findings *findings)
{
    size_t next = 0;
    for (struct mark *mark = chain.marks; mark < chain.marks + chain.count && mark->record < usable_until; mark++) {
        while (next < other.count && other.marks[next].ordinal < mark->ordinal)
            next++;
        if (next == other.count || other.marks[next].record >= usable_until)
            break;

        const struct mark *after = &other.marks[next];
        double direction = mark->is_exit ? 1 : -1;
        if (after->ordinal == mark->ordinal) {
            if (mark->is_exit ? is_same_softirq(after, mark) : is_same_softirq(mark, after))
                mark->true_ns = direction * (double)(int64_t)(mark->time - after->time);
        } else if (next > 0) {
            const struct mark *before = after - 1;
            findings->repeated_periods += before->period == after->period;
            double spacing_ns = (double)(int64_t)(after->time - before->time) / before->period;
            double lead_ns =
                (double)(int64_t)(mark->time - before->time) - spacing_ns * (mark->ordinal - before->ordinal);
            if (!values_add(&findings->interpolated_ns[mark->vector], direction * lead_ns) ||
                !values_add(&findings->spacing_ns, spacing_ns))
                return -ENOMEM;
        }
    }
    return 0;
}

int chains_link(struct array *marks, unsigned keying, uint64_t usable_until, uint64_t end_time,
                struct chain_findings *findings)
{
    struct chain rest = {marks->items, marks->count};
    for (size_t i = 0; i < rest.count; i++) {
        struct mark *mark = &rest.marks[i];
        mark->counter =
            (keying & BY_THREAD ? (uint64_t)(uint32_t)mark->tid << 32 : 0) | (keying & BY_CPU ? mark->cpu : 0);
        mark->weight = 0;
        mark->true_ns = -1;
    }
    if (rest.count)
        qsort(rest.marks, rest.count, sizeof(struct mark), compare_marks);

    while (rest.count) {
        uint64_t counter = rest.marks->counter;
        struct chain all_entries = take_chain(&rest, counter, false);
        struct chain all_exits = take_chain(&rest, counter, true);
        struct chain entries = without_copies(all_entries, all_exits);
        struct chain exits = without_copies(all_exits, all_entries);
        double open_entries = number(entries, end_time);
        double open_exits = number(exits, end_time);
        findings->open_count += exits.count && exits.marks->draw != NO_DRAW ? open_exits : open_entries;
        if (compare_ends(exits, entries, usable_until, findings) ||
            compare_ends(entries, exits, usable_until, findings))
            return -ENOMEM;
    }

    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++)
        values_sort(&findings->interpolated_ns[vector]);
    values_sort(&findings->spacing_ns);
    return 0;
}
