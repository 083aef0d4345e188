#include "record/targets.h"

#include "base/numbers.h"
#include "os/errors.h"
#include "record/cgroups.h"
#include "record/pids.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ID 4194304
#define MAX_CPU 65535

static int number_at(const struct array *numbers, size_t index)
{
    return ((const int *)numbers->items)[index];
}

static bool parse_list(const char *text, bool takes_ranges, struct array *numbers)
{
    struct array ranges = {0};
    bool is_valid =
        (takes_ranges || !strchr(text, '-')) && !parse_ranges(text, takes_ranges ? MAX_CPU : MAX_ID, &ranges);
    for (size_t i = 0; is_valid && i < ranges.count; i++) {
        const struct offcpu_range *range = (const struct offcpu_range *)ranges.items + i;
        for (uint64_t number = range->first; number <= range->last; number++)
            add_number(numbers, (long)number);
    }
    array_deinit(&ranges);
    return is_valid;
}

static void add_threads(struct targets *targets, pid_t pid)
{
    char folder[64];
    snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
    list_numbered_entries(folder, &targets->tids);
}

void targets_add_process(struct targets *targets, pid_t pid)
{
    add_number(&targets->pids, pid);
    add_threads(targets, pid);
}

/* perf follows new children by itself, but not those that exist. */
static void add_children(struct targets *targets)
{
    size_t named_count = targets->pids.count;
    add_descendants(&targets->pids);
    for (size_t i = named_count; i < targets->pids.count; i++)
        add_threads(targets, number_at(&targets->pids, i));
}

static bool add_processes(struct targets *targets, const char *list)
{
    struct array pids = {0};
    const char *fault = parse_list(list, false, &pids) ? NULL : "-p takes process ids, separated by commas.";
    for (size_t i = 0; !fault && i < pids.count; i++) {
        size_t thread_count = targets->tids.count;
        if (has_number(&targets->pids, number_at(&pids, i)))
            continue;
        targets_add_process(targets, number_at(&pids, i));
        fault = targets->tids.count == thread_count ? "No such process." : NULL;
    }
    array_deinit(&pids);
    if (fault)
        print_error(list, fault);
    else
        add_children(targets);
    return !fault;
}

bool targets_init(struct targets *targets, const struct request *request)
{
    *targets = (struct targets){0};
    if (request->cgroup &&
        !(targets->cgroup = cgroup_find(request->cgroup, targets->cgroup_path, targets->cgroup_folder)))
        return false;
    if (request->pids)
        return add_processes(targets, request->pids);
    if (request->tids && !parse_list(request->tids, false, &targets->tids)) {
        print_error(request->tids, "-t takes thread ids, separated by commas.");
        return false;
    }
    if (request->cpus && !parse_list(request->cpus, true, &targets->cpus)) {
        print_error(request->cpus, "-C takes CPUs, such as 0,2-3.");
        return false;
    }
    bool takes_all_cpus = request_has_target(request) && !request->tids && !request->cpus;
    for (long cpu = 0; takes_all_cpus && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        add_number(&targets->cpus, cpu);
    return true;
}

void targets_deinit(struct targets *targets)
{
    array_deinit(&targets->pids);
    array_deinit(&targets->tids);
    array_deinit(&targets->cpus);
}

static void add_pid_option(const struct array *pids, struct arguments *arguments)
{
    char *list = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&list, &size);
    for (size_t i = 0; stream && i < pids->count; i++)
        fprintf(stream, "%s%d", i ? "," : "", number_at(pids, i));
    if (!stream || fclose(stream))
        errx(EXIT_FAILURE, "Out of memory.");
    arguments_add(arguments, "--pid=%s", list);
    free(list);
}

void targets_add_options(const struct targets *targets, const struct request *request, struct arguments *arguments)
{
    if (targets->pids.count)
        add_pid_option(&targets->pids, arguments);
    else if (request->tids)
        arguments_add(arguments, "--tid=%s", request->tids);
    else if (request->cpus)
        arguments_add(arguments, "--cpu=%s", request->cpus);
    else if (request->all_cpus || request->cgroup)
        arguments_add(arguments, "--all-cpus");
    /* It applies to the events before it. */
    if (request->cgroup)
        arguments_add(arguments, "--cgroup=%s", targets->cgroup_path);
}
