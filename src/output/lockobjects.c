#include "output/lockobjects.h"

#include "model/locks.h"

static json_t *program_object(const struct program_caller *program)
{
    return json_pack("{ss so ss so}", "caller", program->function, "total_ns", figure_value(true, program->total_ns),
                     "method", offcpu_method_name(program->method), "error_ns", figure_value(true, program->error_ns));
}

json_t *lock_site_object(const struct lock_site *site)
{
    const struct offcpu_figures *figures = &site->line.figures;
    json_t *programs = json_array();
    for (size_t i = 0; i < MAX_PROGRAM_CALLERS && site->programs.costliest[i].function; i++)
        programs = appended(programs, program_object(&site->programs.costliest[i]));
    /* clang-format off */
    json_t *object = json_pack("{ss? ss ss? so sb so so so}",
                               "symbol", site->symbol,
                               "name", site->line.name,
                               "caller", site->line.text,
                               "program_callers", programs,
                               "lower_bound", figures->is_lower_bound,
                               "spin_ns", figure_value(true, figures->spin_ns),
                               "sleep_ns", figure_value(true, figures->total_ns - figures->spin_ns),
                               "unfinished", figure_value(true, figures->unfinished));
    /* clang-format on */
    return joined(object, durations_object(figures));
}

json_t *lock_coverage_object(const struct lock_coverage *locks)
{
    json_t *failures = locks->is_counted ? json_object() : json_null();
    for (enum lock_failure failure = 0; locks->is_counted && failure < LOCK_FAILURE_COUNT; failure++)
        failures = joined(failures,
                          json_pack("{so}", lock_failure_name(failure), figure_value(true, locks->failures[failure])));
    json_t *delay = locks->delayed_lock ? json_pack("{ss so so}", "lock", locks->delayed_lock, "delay_ns",
                                                    figure_value(true, locks->delay_ns), "count",
                                                    figure_value(true, locks->delay_count))
                                        : json_null();
    return json_pack("{so so}", "disturbed", delay, "lock_failures", failures);
}
