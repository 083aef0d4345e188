#include "aggregate/summary.h"
#include "aggregate/wallstacks.h"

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
    return array_at(&summary_of(statement)->waits, index, sizeof(struct offcpu_wait));
}

const struct offcpu_stall *offcpu_statement_stall(const struct offcpu_statement *statement, size_t index)
{
    return array_at(&summary_of(statement)->stalls, index, sizeof(struct offcpu_stall));
}

const struct offcpu_wall_stack *offcpu_statement_wall_stack(const struct offcpu_statement *statement, size_t index)
{
    return array_at(&summary_of(statement)->wall_stacks, index, sizeof(struct wall_stack));
}
