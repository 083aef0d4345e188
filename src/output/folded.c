/* Folded stacks, for flamegraph.pl and speedscope: "FRAME;FRAME;[KIND] NAME NANOSECONDS". */
#include "output/cells.h"
#include "output/formats.h"

#include <inttypes.h>

static void print_frame(FILE *out, const char *name)
{
    for (; *name; name++)
        fputc(*name == ';' ? ':' : *name, out);
}

static void print_line(FILE *out, enum offcpu_grouping grouping, const struct offcpu_line *line)
{
    const struct label_text key = key_label(grouping, line);
    if (grouping == OFFCPU_BY_STACK)
        fputs(line->text, out);
    else if (grouping != OFFCPU_BY_HANDLER)
        print_frame(out, key.text);

    fprintf(out, "%s[%s] ", grouping == OFFCPU_BY_HANDLER ? "" : ";", offcpu_kind_name(line->kind));
    print_frame(out, line->name);
    if (grouping == OFFCPU_BY_HANDLER) {
        fputc(';', out);
        print_frame(out, key.text);
    }
    fprintf(out, " %" PRIu64 "\n", line->figures.total_ns);
}

bool print_folded(struct page *page, const struct summary *summary)
{
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        const struct offcpu_group *group = &summary->statement.groups[i];
        for (const struct offcpu_line *line = group->lines; line < group->lines + group->line_count; line++) {
            if (line->figures.method != OFFCPU_DECLINED && line->figures.total_ns)
                print_line(page->out, summary->statement.grouping, line);
        }
    }
    return true;
}

bool print_wall_stacks(struct page *page, const struct summary *summary)
{
    ARRAY_FOR_EACH (const struct wall_stack, stack, &summary->wall_stacks)
        fprintf(page->out, "%s %" PRIu64 "\n", stack->shown.frames, stack->shown.ns);
    return true;
}
