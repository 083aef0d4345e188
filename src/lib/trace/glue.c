#include "trace/glue.h"

#include "decode/context.h"
#include "decode/frames.h"
#include "model/cutstack.h"

#include <string.h>

/* clang-format off */
static const char *const stub_libraries[] = {"libc", "libc-*", "libpthread*", "ld-linux*", "ld-musl*", "[vdso]", NULL};
static const char *const libraries[] = {
    "libstdc++", "libc++", "libgcc_s", "libstd-*", "libuv", "libev", "libevent*", "libssl", "libcrypto", "libgnutls",
    /* CPython's standard modules */
    "_socket", "_ssl", "_asyncio", "_queue", "_ctypes", "_posixsubprocess", "_multiprocessing", "select.cpython*",
    "libffi",
    /* The JDK's */
    "libnio", "libnet", "libjava", "libextnet", "libzip", "libjimage", "libsctp", NULL,
};

/* These go by name, since they are often linked into the program. A name also stands for a Go package. */
static const char *const stubs[] = {
    "__*", "syscall", "send", "sendto", "sendmsg", "sendmmsg", "sendfile", "write", "writev", "read", "readv", "recv",
    "recvfrom", "recvmsg", "recvmmsg", "connect", "accept", "accept4", "close", "shutdown", "splice", "poll", "select",
    "epoll_wait", "ioctl", "epoll_pwait",
    /* Go */
    "runtime.*", "runtime/*", "internal/*", "golang.org/x/sys/*",
    /* Rust */
    "std::sys::*", "std::sys_common::*", "libc::*", "rustix::*", "nix::*", NULL,
};
static const char *const library_functions[] = {
    /* Go */
    "net.*", "net/*", "os.*", "io.*", "io/*", "bufio.*", "bytes.*", "fmt.*", "sync.*", "reflect.*", "crypto/*",
    "encoding/*", "compress/*", "vendor/*", "golang.org/x/net/*",
    /* Rust and C++ */
    "std::*", "core::*", "alloc::*", "tokio::*", "tokio_util::*", "mio::*", "socket2::*", "futures_util::*",
    "boost::asio::*", "asio::*",
    /* libuv */
    "uv_*",
    /* The JDK's native methods */
    "Java_java_*", "Java_sun_*", "Java_jdk_*", NULL,
};

static const char *const python_binaries[] = {"python", "python2", "python3", "libpython*", NULL};
static const char *const jvm_binaries[] = {"libjvm", "libjli", NULL};
static const char *const node_binaries[] = {"node", "nodejs", "libnode", NULL};
/* By name, for programs that have an engine linked in */
static const char *const node_functions[] = {"node::*", "v8::*", "Builtins_*", NULL};
static const char *const python_functions[] = {
    "_Py*", "Py_*", "PyEval_*", "PyObject_*", "PyVectorcall_*", "PyCFunction_*", "PyRun_*", "PyIter_*", "pymain_*",
    "cfunction_call", "cfunction_vectorcall*", "method_vectorcall*", "py_trampoline_evaluator", NULL,
};

/* The names in JIT maps */
static const char *const v8_functions[] = {
    "JS:*", "LazyCompile:*", "Function:*", "InterpretedFunction:*", "Script:*", "Eval:*", NULL,
};
static const char *const v8_stubs[] = {"Builtin:*", "BytecodeHandler:*", "Handler:*", "Stub:*", "RegExp:*", NULL};
/* With dots from the JVM's own map, and as class descriptors from an agent's */
static const char *const jdk_packages[] = {
    "java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "io.netty.*",
    "Ljava/*", "Ljavax/*", "Ljdk/*", "Lsun/*", "Lcom/sun/*", "Lio/netty/*", NULL,
};
/* clang-format on */

bool is_generated_code(const struct offcpu_frame *frame)
{
    static const char *const anonymous[] = {"anon",    "//anon",   "[anon*",   "[heap]",
                                            "memfd:*", "/memfd:*", "jitted-*", NULL};
    const char *binary = frame->binary;
    const char *suffix = strrchr(binary, '.');
    return !*binary || is_one_of(binary, anonymous) ||
           (strstr(binary, "perf-") && suffix && strcmp(suffix, ".map") == 0);
}

bool is_in_c_library(const struct offcpu_frame *frame)
{
    return is_one_of(frame->binary, stub_libraries);
}

bool is_thread_start(const struct offcpu_frame *frame)
{
    static const char *const names[] = {
        "__libc_start_*", "libc_start_main_stage2", "start_thread", "_start", "_start_c", NULL};
    return !frame->is_kernel && is_one_of(frame->function, names);
}

bool is_cut_mark(const struct offcpu_frame *frame)
{
    return strcmp(frame->function, CUT_STACK_FRAME) == 0;
}

/* The name of a C++ template or a Java method begins with its return type. */
static const char *without_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && (depth || *at != '(') && strncmp(at, "::operator", strlen("::operator")) != 0;
         at++) {
        if (strchr("<[{", *at))
            depth++;
        else if (strchr(">]}", *at))
            depth--;
        else if (*at == ' ' && !depth)
            start = at + 1;
    }
    return start;
}

/* Rust's "<&mut TYPE as TRAIT>::f" belongs to the type, unless that has no path. */
static const char *owner_of_method(const char *name)
{
    if (*name != '<')
        return name;
    name += strspn(name, "<&*");
    if (strncmp(name, "mut ", strlen("mut ")) == 0)
        name += strlen("mut ");
    const char *trait = strstr(name, " as ");
    const char *path = strstr(name, "::");
    return trait && path > trait ? trait + strlen(" as ") : name;
}

/* For generated code. As "int java.io.Reader.read(char[])" or "Ljava/io/Reader;::read" */
static bool is_java_method(const struct offcpu_frame *frame)
{
    const char *name = frame->function;
    if (!*name || is_one_of(name, v8_functions))
        return false;
    return (name[strlen(name) - 1] == ')' && strchr(name, '.')) || (*name == 'L' && strchr(name, ';'));
}

struct runtimes runtimes_among(const struct offcpu_frame *frames, size_t count)
{
    struct runtimes runtimes = {0};
    const char *unrelated = NULL; /* the latest binary of neither, which most of the next frames share */
    for (const struct offcpu_frame *frame = frames; frame < frames + count; frame++) {
        const char *name = frame->function;
        if (frame->is_kernel || frame->binary == unrelated)
            continue;
        if (is_generated_code(frame))
            runtimes.has_jvm |= is_java_method(frame) || strcmp(name, "Interpreter") == 0;
        else if (is_one_of(frame->binary, jvm_binaries))
            runtimes.has_jvm = true;
        else if (is_one_of(frame->binary, node_binaries)) /* Any program can be called "node". */
            runtimes.has_node |= is_one_of(name, node_functions) || strncmp(name, "uv_", strlen("uv_")) == 0;
        else
            unrelated = frame->binary;
    }
    return runtimes;
}

/* As "py::Queue.get:/usr/lib/python3.12/queue.py". What pip has installed is no part of the standard library. */
static bool is_in_python_library(const char *name)
{
    return strstr(name, ":<frozen ") || (strstr(name, "/lib/python3") && !strstr(name, "-packages/"));
}

static enum code code_of_binary(const char *binary, struct runtimes runtimes)
{
    if (is_one_of(binary, stub_libraries))
        return CODE_STUB;
    if (is_one_of(binary, python_binaries) || is_one_of(binary, jvm_binaries) ||
        (runtimes.has_jvm && strcmp(binary, "java") == 0))
        return CODE_ENGINE;
    return is_one_of(binary, libraries) || (runtimes.has_node && is_one_of(binary, node_binaries)) ? CODE_LIBRARY
                                                                                                   : CODE_PROGRAM;
}

/* CODE_NAMELESS if it is of none of the languages that are known here */
static enum code code_in_jit_map(const struct offcpu_frame *frame, struct runtimes runtimes)
{
    const char *name = frame->function;
    if (strncmp(name, "py::", strlen("py::")) == 0)
        return is_in_python_library(name) ? CODE_LIBRARY : CODE_PROGRAM;
    if (is_one_of(name, v8_stubs))
        return CODE_ENGINE;
    if (is_one_of(name, v8_functions))
        return strstr(name, " node:") || strstr(name, " internal/") ? CODE_LIBRARY : CODE_PROGRAM;
    if (is_java_method(frame))
        return is_one_of(without_return_type(name), jdk_packages) ? CODE_LIBRARY : CODE_PROGRAM;
    /* All else that a JVM generates is its interpreter, or one of a hundred stubs and adapters. */
    return runtimes.has_jvm ? CODE_ENGINE : CODE_NAMELESS;
}

static enum code code_of_function(const struct offcpu_frame *frame, struct runtimes runtimes)
{
    enum code code = is_generated_code(frame) ? code_in_jit_map(frame, runtimes) : CODE_NAMELESS;
    if (code != CODE_NAMELESS)
        return code;
    const char *name = owner_of_method(without_return_type(frame->function));
    if (is_one_of(name, python_functions) || is_one_of(name, node_functions))
        return CODE_ENGINE;
    if (is_one_of(name, stubs))
        return CODE_STUB;
    return is_one_of(name, library_functions) ? CODE_LIBRARY : CODE_PROGRAM;
}

enum code code_of(const struct offcpu_frame *frame, struct runtimes runtimes)
{
    if (frame->is_kernel)
        return *frame->function && !is_interrupt_code(frame->function) ? CODE_KERNEL : CODE_SILENT;
    enum code of_binary = code_of_binary(frame->binary, runtimes);
    if (!*frame->function)
        return of_binary == CODE_PROGRAM ? CODE_NAMELESS : of_binary == CODE_ENGINE ? CODE_ENGINE : CODE_SILENT;
    enum code of_function = code_of_function(frame, runtimes);
    return of_function < of_binary ? of_function : of_binary;
}
