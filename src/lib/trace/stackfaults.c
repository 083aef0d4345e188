#include "trace/stackfaults.h"

#include "trace/glue.h"

#include <inttypes.h>
#include <string.h>

/* A process is worth a warning if one fault has this many of its stacks, and these shares of its own and of all. */
#define MIN_STACKS 20
/* Shells and small tools are stripped too, and mostly only start the program. */
#define MIN_STRIPPED_STACKS 100
#define MIN_SHARE_OF_PROCESS 0.5
#define MIN_SHARE_OF_ALL 0.02
#define MAX_WARNINGS 3
#define OWN_PROGRAM "hotspot-softirq"

struct process_count {
    int64_t pid;
    uint64_t stack_count; /* without FAULT_ONLY_GLUE */
};

struct fault_count {
    struct fault_key {
        int64_t pid;
        uint64_t fault;
        const char *binary;
    } key;
    const struct thread *thread; /* any of the process */
    uint64_t stack_count;
};

static struct stack_diagnosis blame(enum stack_fault fault, const struct offcpu_frame *frame, struct texts *texts)
{
    return (struct stack_diagnosis){fault, is_generated_code(frame) ? NULL : texts_intern(texts, frame->binary, 0)};
}

/* A stripped binary that exports most of its functions has a name in nearly every stack, and so is not at fault. */
struct stack_diagnosis diagnose_stack(const struct offcpu_frame *frames, size_t count, struct texts *texts)
{
    const struct runtimes runtimes = runtimes_among(frames, count);
    const struct offcpu_frame *nameless = NULL;
    for (const struct offcpu_frame *frame = frames; frame < frames + count && !is_thread_start(frame); frame++) {
        if (is_cut_mark(frame) && frame > frames && !frame[-1].is_kernel)
            return blame(FAULT_CUT, frame - 1, texts);
        enum code code = is_cut_mark(frame) ? CODE_SILENT : code_of(frame, runtimes);
        if (code == CODE_PROGRAM)
            return (struct stack_diagnosis){FAULT_NONE, NULL};
        if (code != CODE_NAMELESS || nameless)
            continue;
        if (is_generated_code(frame))
            return (struct stack_diagnosis){FAULT_GENERATED, NULL};
        nameless = frame;
    }
    return nameless ? blame(FAULT_STRIPPED, nameless, texts) : (struct stack_diagnosis){FAULT_ONLY_GLUE, NULL};
}

void stack_faults_deinit(struct stack_faults *faults)
{
    table_deinit(&faults->processes);
    table_deinit(&faults->faults);
}

bool stack_faults_add(struct stack_faults *faults, const struct thread *thread, struct stack_diagnosis diagnosis)
{
    if (thread->pid <= 0 || diagnosis.fault == FAULT_ONLY_GLUE)
        return true;
    struct process_count *process = TABLE_OBTAIN(&faults->processes, struct process_count, &(int64_t){thread->pid});
    if (!process)
        return false;
    process->stack_count++;
    faults->stack_count++;
    if (diagnosis.fault == FAULT_NONE)
        return true;
    struct fault_count *fault = TABLE_OBTAIN(&faults->faults, struct fault_count,
                                             &(struct fault_key){thread->pid, diagnosis.fault, diagnosis.binary});
    if (fault) {
        fault->thread = thread;
        fault->stack_count++;
    }
    return fault;
}

static double share_of_process(const struct stack_faults *faults, const struct fault_count *fault)
{
    const struct process_count *process = table_find(&faults->processes, &fault->key.pid);
    return (double)fault->stack_count / (double)process->stack_count;
}

/* More than half, so that a process has at most one. */
static bool matters(const struct stack_faults *faults, const struct fault_count *fault)
{
    /* A recording of the whole machine has our own stripped program too. */
    if (fault->key.binary && strncmp(fault->key.binary, OWN_PROGRAM, strlen(OWN_PROGRAM)) == 0)
        return false;
    return fault->stack_count >= (fault->key.fault == FAULT_STRIPPED ? MIN_STRIPPED_STACKS : MIN_STACKS) &&
           share_of_process(faults, fault) > MIN_SHARE_OF_PROCESS &&
           (double)fault->stack_count >= MIN_SHARE_OF_ALL * (double)faults->stack_count;
}

static void warn(const struct fault_count *fault, double percent, const struct threads *threads,
                 struct messages *messages)
{
    int32_t pid = fault->thread->pid;
    const struct thread *leader = threads_find(threads, pid);
    const char *name = leader && leader->name ? leader->name : fault->thread->name ? fault->thread->name : "?";
    const char *binary = fault->key.binary;
    if (fault->key.fault == FAULT_GENERATED)
        messages_add(messages, OFFCPU_WARNING,
                     "%s (%" PRId32 ") has nameless frames outside any binary in %.0f%% of its stacks, so its callers "
                     "are not known. If it generates code, have it write a JIT map. For java: "
                     "-XX:+PreserveFramePointer, with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit or with "
                     "`jcmd PID Compiler.perfmap`. For node: --perf-basic-prof. For python 3.12: -X perf.",
                     name, pid, percent);
    else if (fault->key.fault == FAULT_STRIPPED)
        messages_add(messages, OFFCPU_WARNING,
                     "%s (%" PRId32 ") has only nameless frames of its own in %.0f%% of its stacks, so its callers are "
                     "not known. Install the debug symbols of %s, or run a build that is not stripped.",
                     name, pid, percent, binary);
    else if (binary)
        messages_add(messages, OFFCPU_WARNING,
                     "%s (%" PRId32 ") has %.0f%% of its stacks cut in %s, so its callers are not known. That binary "
                     "probably has no unwind tables: install its debug symbols, or build it with "
                     "-fasynchronous-unwind-tables. Very deep stacks need a larger --call-graph dwarf,SIZE. "
                     "A recorder that is short of CPU cuts stacks too.",
                     name, pid, percent, binary);
    else
        messages_add(messages, OFFCPU_WARNING,
                     "%s (%" PRId32 ") has %.0f%% of its stacks cut in generated code, so its callers are not known. "
                     "It takes frame pointers to unwind that. For java: -XX:+PreserveFramePointer.",
                     name, pid, percent);
}

static int compare_faults(const void *first_fault, const void *second_fault)
{
    const struct fault_count *first = first_fault;
    const struct fault_count *second = second_fault;
    int order = COMPARE(second->stack_count, first->stack_count);
    return order ? order : COMPARE(first->key.pid, second->key.pid);
}

void stack_faults_warn(const struct stack_faults *faults, const struct threads *threads, bool lacks_binaries,
                       struct messages *messages)
{
    struct array worst = {0};
    TABLE_FOR_EACH (const struct fault_count, fault, &faults->faults) {
        if (!matters(faults, fault) || (lacks_binaries && fault->key.fault == FAULT_STRIPPED))
            continue;
        struct fault_count *slot = array_append(&worst, sizeof(*slot));
        messages->out_of_memory |= !slot;
        if (slot)
            *slot = *fault;
    }
    array_sort(&worst, sizeof(struct fault_count), compare_faults);
    const struct fault_count *fault;
    for (size_t i = 0; i < MAX_WARNINGS && (fault = array_at(&worst, i, sizeof(*fault))); i++)
        warn(fault, 100 * share_of_process(faults, fault), threads, messages);
    if (worst.count > MAX_WARNINGS)
        messages_add(messages, OFFCPU_WARNING, "Further processes whose stacks are mostly nameless or cut: %zu.",
                     worst.count - MAX_WARNINGS);
    array_deinit(&worst);
}
