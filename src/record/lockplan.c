#include "record/lockplan.h"

#include "bpf/kernelfeatures.h"
#include "decode/ownformat.h"
#include "model/locks.h"

#include <stdlib.h>
#include <string.h>

static bool refuse_unknown(const struct lock_plan *plan, const char *name, const char *alternatives)
{
    if (plan->status_flags & OWN_LACKS_VARIABLE_NAMES)
        return print_failure(
            name,
            "Unknown lock. This kernel names no global variables; that needs CONFIG_KALLSYMS_ALL and CAP_SYSLOG.%s",
            alternatives);
    return print_failure(name, "Unknown lock. /proc/kallsyms has no such variable.%s", alternatives);
}

static bool refuse_more(const char *name)
{
    return print_failure(name, "-L takes at most %d variables and addresses, and as many other names.",
                         MAX_LOCK_FILTERS);
}

static bool add_range(struct lock_settings *settings, const char *name, uint64_t start, uint64_t end)
{
    if (settings->range_count == MAX_LOCK_FILTERS)
        return refuse_more(name);
    settings->ranges[settings->range_count++] = (struct address_range){start, end};
    return true;
}

static bool add_name(struct program_options *options, const char *name)
{
    if (*name == '&' && !options->locks.knows_slab_caches)
        return print_failure(name, "This kernel cannot tell the slab cache of a lock. That needs Linux 6.13.");
    if (options->locks.name_count == MAX_LOCK_FILTERS)
        return refuse_more(name);
    strncpy(options->lock_names[options->locks.name_count++].text, name, NAME_SIZE - 1);
    return true;
}

static bool add_filter(const struct lock_plan *plan, struct program_options *options, const char *name)
{
    if (is_collectors_lock_name(name))
        return add_name(options, name);
    struct symbol_range range = {0};
    while (kernel_symbols_locate(&plan->variables, name, &range)) {
        uint64_t size = range.end - range.start;
        if (!add_range(&options->locks, name, range.start,
                       range.start + (size > MAX_SYMBOL_OFFSET ? MAX_SYMBOL_OFFSET + 1 : size)))
            return false;
    }
    char *end;
    uint64_t address = strtoull(name, &end, 16);
    bool is_kernel_address = !*end && address >> 63 && address != UINT64_MAX;
    return range.start ||
           (is_kernel_address
                ? add_range(&options->locks, name, address, address + 1)
                : refuse_unknown(plan, name,
                                 " -L also takes an address, &CACHE, mmap_lock, rq_lock, siglock and zone_lock."));
}

static bool add_delay(const struct lock_plan *plan, struct lock_settings *settings)
{
    const char *name = plan->request->delayed_lock;
    struct symbol_range range = {0};
    if (!kernel_symbols_locate(&plan->variables, name, &range))
        return refuse_unknown(plan, name, "");
    if (kernel_symbols_locate(&plan->variables, name, &range))
        return print_failure(name, "-J takes one lock, and the kernel has several variables of this name.");
    settings->delayed_lock = range.start;
    settings->delay_ns = plan->request->delay_ns;
    return true;
}

bool lock_plan_init(struct lock_plan *plan, const struct lock_request *request, struct program_options *options)
{
    plan->request = request;
    kernel_symbols_load(&plan->variables, KERNEL_VARIABLES);
    options->settings.has_locks = true;
    options->locks.types = request->types ? request->types : UINT64_MAX;
    options->locks.knows_slab_caches = kernel_features()->can_name_slab_caches;
    /* Without CONFIG_KALLSYMS_ALL, the list can still have the bounds of sections. */
    if (!kernel_symbols_locate(&plan->variables, "tasklist_lock", &(struct symbol_range){0}))
        kernel_symbols_deinit(&plan->variables);
    plan->status_flags = (lock_request_filters(request) ? OWN_FILTERS_LOCKS : 0) |
                         (options->locks.knows_slab_caches ? 0 : OWN_LACKS_SLAB_NAMES) |
                         (plan->variables.all.count ? 0 : OWN_LACKS_VARIABLE_NAMES);

    ARRAY_FOR_EACH (char *const, name, &request->locks) {
        if (!add_filter(plan, options, *name))
            return false;
    }
    return !request->delayed_lock || add_delay(plan, &options->locks);
}

void lock_plan_deinit(struct lock_plan *plan)
{
    kernel_symbols_deinit(&plan->variables);
}
