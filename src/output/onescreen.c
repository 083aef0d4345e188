#include "output/onescreen.h"

#include "output/sections.h"

#include <stdlib.h>

#define MAX_WARNING_LINES 6

/* In the order of the screen */
enum part {
    PART_THREADS,
    PART_SOFTIRQS,
    PART_LOCKS,
    PART_MESSAGES,
    SCREEN_PARTS,
};

/* How much the screen shows of each thing */
enum amount {
    THREAD_ROWS,
    SOFTIRQ_ROWS,
    LOCK_ROWS,
    WARNINGS,
    LINES_PER_WARNING,
    NOTES,
    AMOUNT_COUNT,
};

struct screen {
    const struct summary *summary;
    struct page page; /* as the opening has left it */
    size_t room;
    size_t amounts[AMOUNT_COUNT];
    size_t lines[SCREEN_PARTS];
};

static size_t count_messages(const struct summary *summary, enum offcpu_severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->statement.message_count; i++)
        count += summary->statement.messages[i].severity == severity;
    return count;
}

static bool print_first_messages(struct page *page, const struct summary *summary, enum offcpu_severity severity,
                                 size_t count, size_t max_lines)
{
    bool printed = true;
    for (size_t i = 0; i < summary->statement.message_count && count; i++) {
        const struct offcpu_message *message = &summary->statement.messages[i];
        if (message->severity != severity)
            continue;
        printed &=
            print_wrapped_within(page, cell_of("%s:", offcpu_severity_name(severity)).text, message->text, max_lines);
        count--;
    }
    return printed;
}

/* Names the sections for which there was no room at all. The others say in their titles what they leave out. */
static void print_last_line(struct page *page, const struct screen *screen)
{
    const struct summary *summary = screen->summary;
    const size_t *amounts = screen->amounts;
    size_t notes = saturating_difference(count_messages(summary, OFFCPU_NOTE), amounts[NOTES]);
    struct line_text line = {.room = LINE_WIDTH};
    line_append(&line, "--full adds ");
    if (!amounts[THREAD_ROWS] && summary->threads.count)
        line_append(&line, "the threads, ");
    if (!amounts[SOFTIRQ_ROWS] && rows_first(summary->coverage.rows, OFFCPU_SOFTIRQ))
        line_append(&line, "interrupts, ");
    if (!amounts[LOCK_ROWS] && rows_first(summary->coverage.rows, OFFCPU_LOCK))
        line_append(&line, "locks, ");
    if (notes)
        line_append(&line, "%zu note%s, ", notes, notes > 1 ? "s" : "");
    fprintf(page->out, "%sthe waits and their stacks, and every other table.\n", line.text);
}

static bool print_ending(struct page *page, const struct screen *screen)
{
    const struct summary *summary = screen->summary;
    const size_t *amounts = screen->amounts;
    size_t hidden = saturating_difference(count_messages(summary, OFFCPU_WARNING), amounts[WARNINGS]);
    fputc('\n', page->out);
    bool printed = print_first_messages(page, summary, OFFCPU_WARNING, amounts[WARNINGS], amounts[LINES_PER_WARNING]);
    if (hidden)
        fprintf(page->out, "Warning: figures can be wrong for %zu more reason%s, which --full gives.\n", hidden,
                hidden > 1 ? "s" : "");
    printed &= print_first_messages(page, summary, OFFCPU_NOTE, amounts[NOTES], SIZE_MAX);
    print_last_line(page, screen);
    return printed;
}

static bool print_part(struct page *page, const struct screen *screen, enum part part)
{
    const size_t *amounts = screen->amounts;
    switch (part) {
    case PART_THREADS:
        return !amounts[THREAD_ROWS] || print_thread_bars(page, screen->summary, amounts[THREAD_ROWS]);
    case PART_SOFTIRQS:
        return !amounts[SOFTIRQ_ROWS] ||
               print_largest_rows(page, screen->summary, OFFCPU_SOFTIRQ, amounts[SOFTIRQ_ROWS]);
    case PART_LOCKS:
        return !amounts[LOCK_ROWS] || print_largest_locks(page, screen->summary, amounts[LOCK_ROWS]);
    default:
        return print_ending(page, screen);
    }
}

/* A row can take several lines, or add to a legend, so only printing it tells. */
static bool measure(struct screen *screen, enum part part)
{
    struct page_draft draft;
    if (!page_draft_open(&draft, &screen->page))
        return false;
    bool is_measured = print_part(&draft.page, screen, part);
    is_measured &= page_draft_close(&draft);
    screen->lines[part] = is_measured ? page_draft_lines(&draft) : 0;
    free(draft.text);
    return is_measured;
}

static bool fits(const struct screen *screen)
{
    size_t lines = 0;
    for (enum part part = 0; part < SCREEN_PARTS; part++)
        lines += screen->lines[part];
    return lines <= screen->room;
}

/* As close to the goal as there is room for. */
static bool grow(struct screen *screen, enum amount amount, size_t goal)
{
    static const enum part parts[AMOUNT_COUNT] = {PART_THREADS,  PART_SOFTIRQS, PART_LOCKS,
                                                  PART_MESSAGES, PART_MESSAGES, PART_MESSAGES};
    for (; goal > screen->amounts[amount]; goal--) {
        struct screen larger = *screen;
        larger.amounts[amount] = goal;
        if (!measure(&larger, parts[amount]))
            return false;
        if (fits(&larger))
            *screen = larger;
    }
    return true;
}

static bool share_out_lines(struct screen *screen)
{
    /* The most needed first: a figure is worth nothing without its warning. */
    const struct {
        enum amount amount;
        size_t goal;
    } steps[] = {
        {WARNINGS, at_most(count_messages(screen->summary, OFFCPU_WARNING), SCREEN_LINES)},
        {THREAD_ROWS, 1},
        {SOFTIRQ_ROWS, 1},
        {LOCK_ROWS, 1},
        {THREAD_ROWS, 3},
        {LINES_PER_WARNING, MAX_WARNING_LINES},
        {SOFTIRQ_ROWS, 2},
        {LOCK_ROWS, 3},
        {THREAD_ROWS, 5},
        {SOFTIRQ_ROWS, 5},
        {NOTES, at_most(count_messages(screen->summary, OFFCPU_NOTE), SCREEN_LINES)},
    };
    screen->amounts[LINES_PER_WARNING] = 1;
    bool has_memory = measure(screen, PART_MESSAGES);
    for (size_t i = 0; i < sizeof(steps) / sizeof(*steps) && has_memory; i++)
        has_memory = grow(screen, steps[i].amount, steps[i].goal);
    return has_memory;
}

static bool print_opening(struct page *page, struct screen *screen, section_printer *const *opening)
{
    struct page_draft draft;
    if (!page_draft_open(&draft, page))
        return false;
    bool printed = print_sections(&draft.page, screen->summary, opening);
    printed &= page_draft_close(&draft);
    if (printed) {
        fputs(draft.text, page->out);
        draft.page.out = page->out;
        screen->page = *page = draft.page;
        screen->room = saturating_difference(SCREEN_LINES, page_draft_lines(&draft) + page->lacks_gloss);
    }
    free(draft.text);
    return printed;
}

bool print_screen(struct page *page, const struct summary *summary, section_printer *const *opening)
{
    struct screen screen = {.summary = summary};
    bool printed = print_opening(page, &screen, opening) && share_out_lines(&screen);
    for (enum part part = 0; part < SCREEN_PARTS && printed; part++) {
        struct page_draft draft;
        if (!page_draft_open(&draft, page))
            return false;
        printed = print_part(&draft.page, &screen, part);
        printed &= print_glossed(page, &draft);
    }
    return printed;
}
