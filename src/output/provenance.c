#include "output/provenance.h"

#include "output/grid.h"
#include "output/objects.h"

#define MAX_PROGRAM_WIDTH 24
#define MAX_MACHINE_WIDTH 40
/* Beside filters, which say more */
#define SHORT_MACHINE_WIDTH 20

/* That of the busiest thread's process. The recorder's command can be a mere `sleep`. */
static const char *busiest_name(const struct summary *summary)
{
    if (!summary->threads.count)
        return NULL;
    const struct offcpu_thread busiest = summary_split(summary, 0).uses.thread;
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct offcpu_thread thread = summary_split(summary, i).uses.thread;
        if (thread.tid == busiest.pid && thread.name)
            return thread.name;
    }
    return busiest.name;
}

const char *recorded_subject(const struct summary *summary)
{
    if (summary->coverage.has_all_threads)
        return summary->coverage.misses_cpus ? "some CPUs" : "the whole machine";
    const char *busiest = busiest_name(summary);
    const char *name = busiest ? busiest : summary->provenance->program;
    return name ? name : "some processes";
}

static struct label_text second_line(const struct provenance *provenance)
{
    struct label_text line = {""};
    int width = provenance->filter_count ? SHORT_MACHINE_WIDTH : MAX_MACHINE_WIDTH;
    if (provenance->host)
        line = label_text_of("on host %s", shortened(provenance->host, width).text);
    if (provenance->kernel)
        line = label_text_of("%s%s Linux %s", line.text, *line.text ? "," : "on",
                             shortened(provenance->kernel, width).text);
    for (size_t i = 0; i < provenance->filter_count; i++)
        line = label_text_of("%s%s%s %s", line.text, *line.text && !i ? "; " : "", i ? "" : "only",
                             provenance->filters[i]);
    return shortened(line.text, LINE_WIDTH);
}

void print_provenance(struct page *page, const struct summary *summary)
{
    const struct coverage *coverage = &summary->coverage;
    if (!summary->provenance)
        return;
    struct cell length = duration_cell((double)saturating_difference(coverage->end, coverage->start));
    const struct text trimmed = text_trimmed(text_of(length.text));
    const struct cell start = coverage->wall_clock_offset
                                  ? wall_time_cell(coverage->start + coverage->wall_clock_offset)
                                  : cell_of("second %s", time_cell(coverage->start).text);
    print_title(page, "Recorded %s with %s for %.*s, from %s",
                shortened(recorded_subject(summary), MAX_PROGRAM_WIDTH).text,
                strcmp(coverage->source, "bpf") == 0 ? "BPF" : coverage->source, (int)text_length(trimmed), trimmed.at,
                start.text);
    const struct label_text line = second_line(summary->provenance);
    if (*line.text)
        fprintf(page->out, "%s\n", line.text);
}

json_t *provenance_object(const struct summary *summary)
{
    const struct provenance *provenance = summary->provenance;
    if (!provenance)
        return json_object();
    json_t *filters = json_array();
    for (size_t i = 0; i < provenance->filter_count; i++)
        filters = appended(filters, json_string(provenance->filters[i]));
    uint64_t offset = summary->coverage.wall_clock_offset;
    return json_pack("{s{ss? ss? ss? so ss?}}", "recording", "host", provenance->host, "kernel", provenance->kernel,
                     "start", offset ? wall_time_cell(summary->coverage.start + offset).text : NULL, "filters", filters,
                     "command", provenance->command);
}
