#include "top/unwinder.h"

#include "os/extent.h"
#include "top/arm64frames.h"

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

#ifdef __x86_64__
#define IS_ARM64 false
#define STACK_POINTER 7
#else
#define IS_ARM64 true
#define STACK_POINTER ARM64_SP
#endif

struct process {
    uint64_t pid;
    struct live_unwinder *unwinder;
    Dwfl *modules; /* NULL if they cannot be read */
    uint64_t modules_end;
    struct table functions;
    struct arm64_frame frame; /* where libdw starts */
    bool is_at_gap;           /* libdw has stopped at a frame without CFI */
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

static int note_process(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base, void *context)
{
    (void)name, (void)base;
    struct process *process = context;
    Dwarf_Addr end;
    dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL);
    process->modules_end = end > process->modules_end ? end : process->modules_end;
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

/* libdw does not say what it reads a word for, but all that it uses are addresses. */
static bool read_word(Dwfl *modules, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)modules;
    const struct process *process = context;
    const struct sample_stack *stack = process->unwinder->stack;
    uint64_t offset = address - register_at(stack, STACK_POINTER);
    if (offset >= stack->size || stack->size - offset < sizeof(*word))
        return false;
    memcpy(word, (const char *)stack->bytes + offset, sizeof(*word));
    *word &= ~process->frame.signature_bits;
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const struct process *process = context;
    if (IS_ARM64) {
        dwfl_thread_state_register_pc(thread, process->frame.registers[ARM64_PC]);
        return dwfl_thread_state_registers(thread, 0, ARM64_PC, process->frame.registers);
    }
    /* The places in a sample's registers, by DWARF's numbers. The last is the PC. */
    static const unsigned char places[] = {0, 3, 2, 1, 4, 5, 6, 7, 12, 13, 14, 15, 16, 17, 18, 19, 8};
    Dwarf_Word words[sizeof(places)];
    for (size_t i = 0; i < sizeof(places); i++)
        words[i] = register_at(process->unwinder->stack, places[i]);
    return dwfl_thread_state_registers(thread, 0, sizeof(places), words);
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

/* Returns whether there is room for more. */
static bool add_frame(struct process *process, uint64_t address)
{
    struct live_unwinder *unwinder = process->unwinder;
    struct function *function = TABLE_OBTAIN(&process->functions, struct function, &address);
    if (function && !function->name)
        name_function(process, function);
    if (!function || !function->name)
        return false;
    unwinder->frames[unwinder->frame_count++] = (struct offcpu_frame){function->name, function->binary, false, false};
    return unwinder->frame_count < MAX_USER_FRAMES;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct process *process = context;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    /* A return address can lie just past the end of its function. */
    address -= !is_exact;
    if (IS_ARM64 && !has_cfi(process->modules, address)) {
        process->is_at_gap = arm64_frame_take(&process->frame, frame, address);
        return DWARF_CB_ABORT;
    }
    return add_frame(process, address) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* An error only says where the stack ends. */
static void unwind_with_libdw(struct process *process)
{
    process->is_at_gap = false;
    dwfl_getthread_frames(process->modules, (pid_t)process->pid, take_frame, process);
}

/* libdw doubles a frame without CFI, and invents its callers. So it gets only the runs of frames between those. */
static void unwind_arm64(struct process *process)
{
    struct arm64_frame *frame = &process->frame;
    arm64_frame_init(frame, process->modules, process->modules_end, process->unwinder->stack);
    do {
        if (has_cfi(process->modules, frame->registers[ARM64_PC])) {
            unwind_with_libdw(process);
            if (!process->is_at_gap)
                return;
        }
    } while (add_frame(process, frame->registers[ARM64_PC]) && arm64_frame_leave(frame));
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
    if (!process || !process->modules)
        return;
    if (IS_ARM64)
        unwind_arm64(process);
    else
        unwind_with_libdw(process);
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
