/* The report for people: which sections it has, and in which order. */
#include "output/draft.h"
#include "output/incidents.h"
#include "output/onescreen.h"
#include "output/provenance.h"
#include "output/requests.h"
#include "output/sections.h"
#include "output/sentences.h"

#define SCREEN_FINDINGS 3
#define SCREEN_FINDING_LINES 4

static bool print_findings(struct page *page, const struct summary *summary)
{
    size_t count = page->is_full ? summary->finding_count : at_most(summary->finding_count, SCREEN_FINDINGS);
    if (count < summary->finding_count)
        print_title(page, "Findings, %zu of %zu; --full shows all", count, summary->finding_count);
    else if (count)
        print_title(page, "Findings");
    else if (summary->aggregate->request.wants_waits && summary->threads.count)
        print_title(page, "No findings: no avoidable cost stands out in what was recorded.");
    else
        print_title(page, "No findings: they need all of the threads' time, which this recording or these options "
                          "leave out.");
    bool printed = true;
    for (size_t i = 0; i < count; i++) {
        const struct cell number = cell_of("%zu.", i + 1);
        const struct sentence sentence = finding_sentence(summary, &summary->findings[i]);
        if (page->is_full)
            print_wrapped(page->out, (size_t)fprintf(page->out, "%s", number.text), sentence.text);
        else
            printed &= print_wrapped_within(page, number.text, sentence.text, SCREEN_FINDING_LINES);
    }
    return printed;
}

static bool print_head(struct page *page, const struct summary *summary)
{
    print_provenance(page, summary);
    /* The word in a name or in a filter is not the report's own. */
    page->lacks_gloss = true;
    return true;
}

static bool print_all_messages(struct page *page, const struct summary *summary)
{
    if (summary->statement.message_count)
        fputc('\n', page->out);
    print_summary_messages(page->out, NULL, summary);
    return true;
}

static bool print_any_disturbance(struct page *page, const struct summary *summary)
{
    print_disturbance(page, summary);
    return true;
}

/* Both reports open with these. Unless the page `is_full`, all of them together must keep to 33 lines. */
static section_printer *const opening[] = {
    print_head, print_any_disturbance, print_findings, print_incidents, print_requests, NULL,
};

static section_printer *const tables[] = {
    print_thread_times, print_blame,      print_waits,    print_kinds,        print_lock_totals,
    print_lock_sites,   print_owners,     print_handlers, print_machine,      print_latencies,
    print_stalls,       print_histograms, print_quality,  print_all_messages, NULL,
};

bool print_table(struct page *page, const struct summary *summary)
{
    if (page->is_full)
        return print_sections(page, summary, opening) && print_sections(page, summary, tables);
    return print_screen(page, summary, opening);
}
