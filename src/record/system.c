#include "record/system.h"

#include "os/cpus.h"
#include "os/errors.h"
#include "os/input.h"
#include "os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SOFTIRQ_ENTRY "irq/softirq_entry"
#define SOFTIRQ_COLUMN 7

unsigned long system_tracepoint(const struct system *system, const char *name)
{
    char path[PATH_MAX];
    char id[32];
    snprintf(path, sizeof(path), "%s/events/%s/id", system->tracefs, name);
    read_first_line(path, id, sizeof(id));
    return strtoul(id, NULL, 10);
}

long system_setting(const char *name)
{
    char path[PATH_MAX];
    char value[32];
    snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
    read_first_line(path, value, sizeof(value));
    return strtol(value, NULL, 10);
}

int open_perf_event(struct perf_event_attr attributes, int tid, int cpu)
{
    attributes.size = sizeof(attributes);
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

uint64_t machine_softirq_ns(void)
{
    char line[256];
    read_first_line("/proc/stat", line, sizeof(line));
    char *rest = line + strcspn(line, " ");
    uint64_t ticks = 0;
    for (int column = 0; column < SOFTIRQ_COLUMN; column++)
        ticks = strtoull(rest, &rest, 10);
    return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

static bool check_perf(struct system *system, const char *perf)
{
    char options[16384];
    int error = read_output((char *[]){(char *)perf, "version", "--build-options", NULL}, options, sizeof(options));
    system->has_zstd = strstr(options, "zstd: [ on");
    if (error && error != ENOENT)
        print_error(perf, strerror(error));
    else if (error || !strstr(options, "perf version"))
        print_error(perf, "perf is not installed. Install it (Debian: linux-perf), or name it with --perf.");
    else if (strstr(options, "libtraceevent: [ OFF"))
        print_error(perf, "This perf was built without libtraceevent, and cannot record tracepoints. Install a build "
                          "that has it, and name it with --perf.");
    else
        return true;
    return false;
}

/* perf copies these into the file, and leaves out the tracepoints' formats if it cannot. */
static bool may_read(const char *tracefs, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", tracefs, name);
    return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 || errno != EACCES;
}

static bool find_tracefs(struct system *system)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    /* perf would do the same, but we need the tracepoints' IDs before it starts. */
    if (access("/sys/kernel/tracing/events", F_OK) && errno == ENOENT)
        mount("nodev", places[0], "tracefs", 0, NULL);
    for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
        system->tracefs = places[i];
        if (system_tracepoint(system, SOFTIRQ_ENTRY) && may_read(places[i], "printk_formats") &&
            may_read(places[i], "saved_cmdlines"))
            return true;
    }
    bool is_missing = may_read(places[0], "events/" SOFTIRQ_ENTRY "/id") && access("/sys/kernel/tracing/events", F_OK);
    print_error(
        places[0],
        is_missing
            ? "The tracepoints are not there. Run as root, or have root run: mount -t tracefs none /sys/kernel/tracing"
            : "No permission to read the tracepoints. Run as root, or have root run: cd "
              "/sys/kernel/tracing; chmod go+rx .; chmod -R go+rX events printk_formats "
              "saved_cmdlines; sysctl kernel.perf_event_paranoid=-1");
    return false;
}

static bool can_sample(uint32_t type, uint64_t config, uint64_t sample_type)
{
    const struct perf_event_attr attributes = {
        .type = type, .config = config, .sample_period = 1000000, .sample_type = sample_type, .disabled = true};
    int descriptor = open_perf_event(attributes, 0, -1);
    return descriptor >= 0 && close(descriptor) == 0;
}

static bool check_permission(const struct system *system)
{
    if (can_sample(PERF_TYPE_TRACEPOINT, system_tracepoint(system, SOFTIRQ_ENTRY), PERF_SAMPLE_RAW))
        return true;
    print_error(
        "perf_event_open",
        errno == EACCES || errno == EPERM
            ? "No permission to record tracepoints. Run as root (in a container, with "
              "CAP_PERFMON, CAP_IPC_LOCK and CAP_SYSLOG), or have root run: sysctl kernel.perf_event_paranoid=-1"
            : strerror(errno));
    return false;
}

static bool check_kernel_addresses(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    bool has_address = false;
    /* The first few can be per-CPU variables at address 0. */
    char line[1024];
    for (int i = 0; symbols && !has_address && i < 16 && fgets(line, sizeof(line), symbols); i++)
        has_address = strtoull(line, NULL, 16);
    if (symbols)
        fclose(symbols);
    if (!has_address)
        print_error("/proc/kallsyms",
                    "Warning: kernel addresses are hidden, so kernel frames will have no names, and the "
                    "clock cannot check the figures. As root, run: sysctl kernel.kptr_restrict=0");
    return has_address;
}

static bool lists_option(const char *list, const char *option)
{
    for (const char *found = list; (found = strstr(found, option));) {
        found += strlen(option);
        if (!*found || *found == ' ' || *found == '\n')
            return true;
    }
    return false;
}

/* perf refuses to start if it is asked for build IDs that the kernel cannot give. */
static bool kernel_gives_build_ids(void)
{
    const struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                               .config = PERF_COUNT_SW_DUMMY,
                                               .disabled = true,
                                               .exclude_kernel = true,
                                               .mmap2 = true,
                                               .build_id = true};
    int descriptor = open_perf_event(attributes, 0, -1);
    return descriptor >= 0 ? close(descriptor) == 0 : errno != EINVAL;
}

static void find_options(struct system *system, const char *perf)
{
    char list[16384];
    read_output((char *[]){(char *)perf, "record", "--list-opts", NULL}, list, sizeof(list));
    system->has_synth_option = lists_option(list, "--synth");
    system->has_bpf_event_option = lists_option(list, "--no-bpf-event");
    system->has_build_ids_in_mappings = lists_option(list, "--buildid-mmap") && kernel_gives_build_ids();
}

bool system_check(struct system *system, const char *perf, bool needs_permission)
{
    if (!check_perf(system, perf) || !find_tracefs(system) || (needs_permission && !check_permission(system)))
        return false;
    find_options(system, perf);
    /* To hold a PMU's frequency, the kernel would restart the tick on every isolated CPU. */
    system->has_cycles =
        !count_cpus("nohz_full") && can_sample(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, PERF_SAMPLE_IP);
    system->shows_kernel_addresses = needs_permission && check_kernel_addresses();
    return true;
}
