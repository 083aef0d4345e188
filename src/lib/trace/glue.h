/* Tells a program's own code from the libraries and language runtimes between it and the kernel, by names alone. */
#pragma once

#include "offcpuledger.h"

/* From the least telling to the most */
enum code {
    CODE_SILENT,   /* the kernel's way into an interrupt, or a nameless frame of the kernel or of glue */
    CODE_ENGINE,   /* an interpreter or virtual machine: it runs the program's code, and says nothing about it */
    CODE_NAMELESS, /* probably the program's */
    CODE_KERNEL,
    CODE_STUB,    /* the same for every system call of a kind */
    CODE_LIBRARY, /* a language's standard library, or an event loop */
    CODE_PROGRAM,
};

/* The runtimes that a stack runs in. Some names and binaries are glue only there. */
struct runtimes {
    bool has_jvm;
    bool has_node;
};

struct runtimes runtimes_among(const struct offcpu_frame *frames, size_t count);
enum code code_of(const struct offcpu_frame *frame, struct runtimes runtimes);

/* Whether a user frame lies in no file, as the output of a JIT compiler does. */
bool is_generated_code(const struct offcpu_frame *frame);
/* In a shared one, or in the dynamic linker */
bool is_in_c_library(const struct offcpu_frame *frame);
/* A stack ends at these. Frame pointers lead to garbage beyond them. */
bool is_thread_start(const struct offcpu_frame *frame);
/* The mark of model/cutstack.h */
bool is_cut_mark(const struct offcpu_frame *frame);
