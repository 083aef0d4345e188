/* Finds the processes whose stacks mostly fail to show their own functions, and says how to get better ones. */
#pragma once

#include "base/messages.h"
#include "model/threads.h"

enum stack_fault {
    FAULT_NONE,      /* it names a function of the program */
    FAULT_ONLY_GLUE, /* as in a kernel thread or a JVM's compiler: it says nothing about the program's names */
    FAULT_CUT,       /* before any function of the program */
    FAULT_GENERATED, /* the program's innermost frame is nameless, and in no file */
    FAULT_STRIPPED,  /* the program's frames are all nameless */
};

struct stack_diagnosis {
    enum stack_fault fault;
    const char *binary; /* at fault; NULL for generated code */
};

/* `frames` has the innermost first. The binary's name goes into `texts`. */
struct stack_diagnosis diagnose_stack(const struct offcpu_frame *frames, size_t count, struct texts *texts);

/* A zeroed one is empty. */
struct stack_faults {
    struct table processes;
    struct table faults;
    uint64_t stack_count;
};

void stack_faults_deinit(struct stack_faults *faults);
/* Counts one use of a stack. Returns false when out of memory. */
bool stack_faults_add(struct stack_faults *faults, const struct thread *thread, struct stack_diagnosis diagnosis);
/* If the reader `lacks_binaries`, none is called stripped: a missing one has no names either. */
void stack_faults_warn(const struct stack_faults *faults, const struct threads *threads, bool lacks_binaries,
                       struct messages *messages);
