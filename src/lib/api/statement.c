/* The exported functions that take a statement. */
#include "aggregate/compare.h"
#include "aggregate/summary.h"

/* Only for a statement that a ledger has made. */
static const struct summary *summary_of(const struct offcpu_statement *statement)
{
    return (const void *)((const char *)statement - offsetof(struct summary, statement));
}

const struct offcpu_budget_details *offcpu_statement_details(const struct offcpu_statement *statement, size_t index)
{
    const struct summary *summary = summary_of(statement);
    if (index >= summary->threads.count)
        return NULL;
    if (!summary->details[index].size)
        summary->details[index] = summary_split(summary, index).details;
    return &summary->details[index];
}

const struct offcpu_wait *offcpu_statement_wait(const struct offcpu_statement *statement, size_t index)
{
    return array_at(&summary_of(statement)->waits, index, sizeof(struct listed_wait));
}

const struct offcpu_stall *offcpu_statement_stall(const struct offcpu_statement *statement, size_t index)
{
    return array_at(&summary_of(statement)->stalls, index, sizeof(struct listed_stall));
}

const struct offcpu_wall_stack *offcpu_statement_wall_stack(const struct offcpu_statement *statement, size_t index)
{
    return array_at(&summary_of(statement)->wall_stacks, index, sizeof(struct wall_stack));
}

const char *offcpu_line_bias(const struct offcpu_statement *statement, const struct offcpu_line *line)
{
    return bias_name(summary_bias(summary_of(statement), line->kind, line->name));
}

/* A program may compare statements that it has filled in itself, and which so lie in no summary. */
static struct summary summary_around(const struct offcpu_statement *statement)
{
    struct summary summary = {.statement = *statement};
    for (size_t kind = 0; kind < OFFCPU_KIND_COUNT; kind++)
        summary.kinds[kind] =
            (struct kind_summary){statement->has_kind[kind], statement->is_exact[kind], statement->hidden_groups[kind]};
    return summary;
}

struct offcpu_difference *offcpu_compare(const struct offcpu_statement *before, const struct offcpu_statement *after,
                                         size_t *count)
{
    const struct summary sides[] = {summary_around(before), summary_around(after)};
    return compare_runs((const struct runs[]){{{&sides[0]}, 1}, {{&sides[1]}, 1}}, count);
}
