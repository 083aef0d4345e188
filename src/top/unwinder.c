#include "top/unwinder.h"

#include "os/extent.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Each holds its binaries open. */
#define MAX_PROCESSES 64
/* One part in this many of the time, with a burst of that of half a second */
#define TIME_SHARE 50
#define BURST_NS 500000000

/* The places in a sample's registers, by DWARF's numbers. */
#ifdef __x86_64__
static const unsigned char register_places[] = {0, 3, 2, 1, 4, 5, 6, 7, 12, 13, 14, 15, 16, 17, 18, 19, 8};
#define STACK_POINTER 7
#define PROGRAM_COUNTER 8
#else
static const unsigned char register_places[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                                16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#define STACK_POINTER 31
#define PROGRAM_COUNTER 32
#endif

struct process {
    uint64_t pid;
    struct live_unwinder *unwinder;
    Dwfl *modules; /* NULL if they cannot be read */
    struct table functions;
};

struct function {
    uint64_t address;
    char *name;
    char binary[64]; /* the file's name, up to its first dot */
};

void live_unwinder_clear(struct live_unwinder *unwinder)
{
    TABLE_FOR_EACH (struct process, process, &unwinder->processes) {
        TABLE_FOR_EACH (struct function, function, &process->functions)
            free(function->name);
        table_deinit(&process->functions);
        dwfl_end(process->modules);
    }
    table_deinit(&unwinder->processes);
}

/* Through the process's own root, since it may run in a container. */
static int open_binary(Dwfl_Module *module, void **process, const char *name, Dwarf_Addr base, char **path, Elf **elf)
{
    (void)module, (void)base, (void)elf;
    if (*name != '/' || strncmp(name, "/dev/", strlen("/dev/")) == 0 ||
        asprintf(path, "/proc/%d/root%s", (int)((const struct process *)*process)->pid, name) < 0) {
        *path = NULL;
        return -1;
    }
    return open(*path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int skip_debug_file(Dwfl_Module *module, void **process, const char *name, Dwarf_Addr base, const char *path,
                           const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)process, (void)name, (void)base, (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static int note_process(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base, void *process)
{
    (void)module, (void)name, (void)base;
    *owner = process;
    return DWARF_CB_OK;
}

static pid_t only_thread(Dwfl *modules, void *process, void **thread)
{
    (void)modules;
    bool is_first = !*thread;
    *thread = process;
    return is_first ? (pid_t)((const struct process *)process)->pid : 0;
}

static uint64_t register_at(const struct sample_stack *stack, size_t place)
{
    return stack->registers[1 + place];
}

static bool read_word(Dwfl *modules, Dwarf_Addr address, Dwarf_Word *word, void *process)
{
    (void)modules;
    const struct sample_stack *stack = ((const struct process *)process)->unwinder->stack;
    uint64_t offset = address - register_at(stack, STACK_POINTER);
    if (offset >= stack->size || stack->size - offset < sizeof(*word))
        return false;
    memcpy(word, (const char *)stack->bytes + offset, sizeof(*word));
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *process)
{
    const struct sample_stack *stack = ((const struct process *)process)->unwinder->stack;
    Dwarf_Word words[sizeof(register_places)];
    for (size_t i = 0; i < sizeof(register_places); i++)
        words[i] = register_at(stack, register_places[i]);
    dwfl_thread_state_register_pc(thread, register_at(stack, PROGRAM_COUNTER));
    return dwfl_thread_state_registers(thread, 0, sizeof(register_places), words);
}

static void load_modules(struct process *process)
{
    static const Dwfl_Callbacks files = {.find_elf = open_binary, .find_debuginfo = skip_debug_file};
    static const Dwfl_Thread_Callbacks state = {
        .next_thread = only_thread, .memory_read = read_word, .set_initial_registers = set_registers};
    Dwfl *modules = dwfl_begin(&files);
    pid_t pid = (pid_t)process->pid;
    if (modules && !dwfl_linux_proc_report(modules, pid) && !dwfl_report_end(modules, NULL, NULL) &&
        !dwfl_getmodules(modules, note_process, process, 0) && dwfl_attach_state(modules, NULL, pid, &state, process))
        process->modules = modules;
    else
        dwfl_end(modules);
}

static void name_function(const struct process *process, struct function *function)
{
    Dwfl_Module *module = dwfl_addrmodule(process->modules, function->address);
    const char *path = module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : "";
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(function->binary, sizeof(function->binary), "%.*s", (int)strcspn(file, "."), file);
    const char *symbol = module ? dwfl_module_addrname(module, function->address) : NULL;
    function->name = symbol ? cplus_demangle(symbol, DMGL_AUTO) : NULL;
    if (!function->name)
        function->name = strdup(symbol ? symbol : "");
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct process *process = context;
    struct live_unwinder *unwinder = process->unwinder;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    /* A return address can lie just past the end of its function. */
    struct function *function = TABLE_OBTAIN(&process->functions, struct function, &(uint64_t){address - !is_exact});
    if (function && !function->name)
        name_function(process, function);
    if (!function || !function->name)
        return DWARF_CB_ABORT;
    unwinder->frames[unwinder->frame_count++] = (struct offcpu_frame){function->name, function->binary, false, false};
    return unwinder->frame_count < MAX_USER_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void unwind(struct live_unwinder *unwinder, int32_t pid)
{
    const uint64_t key = (uint32_t)pid;
    if (unwinder->processes.count == MAX_PROCESSES && !table_find(&unwinder->processes, &key))
        live_unwinder_clear(unwinder);
    struct process *process = TABLE_OBTAIN(&unwinder->processes, struct process, &key);
    if (process && !process->unwinder) {
        process->unwinder = unwinder;
        load_modules(process);
    }
    /* An error only says where the stack ends. */
    if (process && process->modules)
        dwfl_getthread_frames(process->modules, pid, take_frame, process);
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct user_frames live_unwind(struct live_unwinder *unwinder, int32_t pid, const struct sample_stack *stack)
{
    unwinder->frame_count = 0;
    unwinder->stack = stack;
    uint64_t now = monotonic_ns();
    if (now >= unwinder->busy_until && *stack->registers == PERF_SAMPLE_REGS_ABI_64) {
        uint64_t before_ns = thread_cpu_ns();
        unwind(unwinder, pid);
        uint64_t earliest = saturating_difference(now, BURST_NS);
        unwinder->busy_until = (unwinder->busy_until > earliest ? unwinder->busy_until : earliest) +
                               TIME_SHARE * (thread_cpu_ns() - before_ns);
    }
    return (struct user_frames){unwinder->frames, unwinder->frame_count};
}
