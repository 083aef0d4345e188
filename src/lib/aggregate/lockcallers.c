#include "aggregate/lockcallers.h"

#include "base/saturate.h"

#include <string.h>

static const char any_lock[] = "";

struct site_key {
    const char *type;
    const char *caller;
    const char *symbol; /* or any_lock */
};

struct program_total {
    struct program_key {
        struct site_key site;
        const char *function;
    } key;
    const struct offcpu_row *row;
    uint64_t ns;
    double variance;
};

struct costliest {
    struct site_key key;
    struct program_callers programs;
};

void lock_callers_deinit(struct lock_callers *callers)
{
    subtotals_deinit(&callers->sites);
    table_deinit(&callers->programs);
}

static bool add_program(struct lock_callers *callers, const struct span *span, const char *symbol)
{
    struct program_total *total =
        TABLE_OBTAIN(&callers->programs, struct program_total,
                     &(struct program_key){{span->row->name, span->site->caller, symbol}, span->site->program_caller});
    if (!total)
        return false;
    total->row = span->row;
    saturating_add(&total->ns, span_listed_ns(span));
    total->variance += (double)span_listed_ns(span) * span->borrowed_worth_ns;
    return true;
}

bool lock_callers_add(struct lock_callers *callers, const struct span *span)
{
    const struct site site = span->site ? *span->site : (struct site){0};
    if (span->feeds & FEEDS_TOTALS)
        subtotals_add(&callers->sites, &(struct line_key){span->row, .text = site.caller, .symbol = site.lock_symbol},
                      span);
    bool names_program = span->feeds & FEEDS_STACKS && span->site;
    return !callers->sites.out_of_memory &&
           (!names_program || (add_program(callers, span, site.lock_symbol) && add_program(callers, span, any_lock)));
}

void lock_site_list_deinit(struct lock_site_list *list)
{
    array_deinit(&list->sites);
    table_deinit(&list->programs);
}

static bool is_costlier(const struct program_caller *first, const struct program_caller *second)
{
    return !second->function || first->total_ns > second->total_ns ||
           (first->total_ns == second->total_ns && strcmp(first->function, second->function) < 0);
}

static bool offer_program(struct lock_site_list *list, const struct lock_callers *callers,
                          const struct program_total *total)
{
    struct costliest *entry = TABLE_OBTAIN(&list->programs, struct costliest, &total->key.site);
    if (!entry)
        return false;
    const struct program_total *unknown = table_find(&callers->programs, &(struct program_key){total->key.site, NULL});
    entry->programs.unknown_ns = unknown ? unknown->ns : 0;
    uint64_t error_ns = saturating_sum(sampled_stack_error_ns(total->row, total->variance), entry->programs.unknown_ns);
    struct program_caller program = {total->key.function, error_ns ? OFFCPU_SCALED : OFFCPU_MEASURED, total->ns,
                                     error_ns};
    for (size_t i = 0; program.function && i < MAX_PROGRAM_CALLERS; i++) {
        const struct program_caller former = entry->programs.costliest[i];
        if (is_costlier(&program, &former)) {
            entry->programs.costliest[i] = program;
            program = former;
        }
    }
    return true;
}

static int compare_sites(const void *first_site, const void *second_site)
{
    const struct lock_site *first = first_site;
    const struct lock_site *second = second_site;
    int order = COMPARE(second->line.figures.total_ns, first->line.figures.total_ns);
    order = order ? order : compare_texts(first->symbol, second->symbol);
    order = order ? order : compare_texts(first->line.text, second->line.text);
    return order ? order : strcmp(first->line.name, second->line.name);
}

bool lock_site_list_fill(struct lock_site_list *list, const struct lock_callers *callers,
                         const struct coverage *coverage)
{
    TABLE_FOR_EACH (const struct program_total, total, &callers->programs) {
        if (!offer_program(list, callers, total))
            return false;
    }
    TABLE_FOR_EACH (const struct subtotal, subtotal, &callers->sites.by_key) {
        const struct line_key *key = &subtotal->key;
        struct lock_site *site = array_append(&list->sites, sizeof(*site));
        if (!site)
            return false;
        site->line = (struct offcpu_line){OFFCPU_LOCK, key->row->name, key->text, .text = key->text,
                                          .figures = subtotal_figures(subtotal, coverage)};
        site->symbol = key->symbol;
        const struct costliest *costliest =
            table_find(&list->programs, &(struct site_key){key->row->name, key->text, key->symbol});
        if (costliest)
            site->programs = costliest->programs;
    }
    array_sort(&list->sites, sizeof(struct lock_site), compare_sites);
    return true;
}

const struct program_caller *lock_site_list_programs(const struct lock_site_list *list, const struct offcpu_line *line)
{
    const struct costliest *costliest =
        table_find(&list->programs, &(struct site_key){line->name, line->text, any_lock});
    return costliest ? costliest->programs.costliest : NULL;
}
