#include "trace/callers.h"

#include "decode/context.h"
#include "decode/frames.h"

#include <string.h>

/* From the least telling to the most. */
enum origin {
    IN_NOTHING,
    IN_KERNEL,
    IN_STUB,    /* the same for every system call of a kind */
    IN_RUNTIME, /* a language's library, or an event loop */
    IN_PROGRAM,
};

/* clang-format off */
static const char *const stub_libraries[] = {"libc", "libc-*", "libpthread*", "ld-linux*", "ld-musl*", "[vdso]", NULL};
static const char *const runtime_libraries[] = {
    "libstdc++", "libc++", "libgcc_s", "libstd-*", "libuv", "libev", "libevent*", "libssl", "libcrypto", "libgnutls", NULL,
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
static const char *const runtimes[] = {
    /* Go */
    "net.*", "net/*", "os.*", "io.*", "io/*", "bufio.*", "bytes.*", "fmt.*", "sync.*", "reflect.*", "crypto/*",
    "encoding/*", "compress/*", "vendor/*", "golang.org/x/net/*",
    /* Rust and C++ */
    "std::*", "core::*", "alloc::*", "tokio::*", "tokio_util::*", "mio::*", "socket2::*", "futures_util::*",
    "boost::asio::*", "asio::*",
    /* libuv */
    "uv_*", NULL,
};
/* clang-format on */

/* A stack ends at these. Frame pointers lead to garbage beyond them. */
static const char *const thread_starts[] = {"__libc_start_*", "start_thread", NULL};

/* A C++ template's name begins with its return type. */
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

static enum origin origin_of(const struct offcpu_frame *frame)
{
    if (!*frame->function)
        return IN_NOTHING;
    if (frame->is_kernel)
        return is_interrupt_code(frame->function) ? IN_NOTHING : IN_KERNEL;
    const char *name = owner_of_method(without_return_type(frame->function));
    if (is_one_of(frame->binary, stub_libraries) || is_one_of(name, stubs))
        return IN_STUB;
    return is_one_of(frame->binary, runtime_libraries) || is_one_of(name, runtimes) ? IN_RUNTIME : IN_PROGRAM;
}

/*
 * The innermost function of the best origin wins. The address after a system call can belong to whatever was inlined
 * next, so an inlined function counts only where the program's code was inlined into the runtime's.
 */
const char *caller_among(const struct offcpu_frame *frames, size_t count)
{
    const char *caller = "";
    enum origin best = IN_NOTHING;
    const char *inlined = NULL;
    for (const struct offcpu_frame *frame = frames;
         frame < frames + count && best != IN_PROGRAM && !is_one_of(frame->function, thread_starts); frame++) {
        enum origin origin = origin_of(frame);
        if (frame->is_inlined && !frame->is_kernel) {
            inlined = origin == IN_PROGRAM ? frame->function : inlined;
            continue;
        }
        if (inlined && origin != IN_PROGRAM)
            return inlined;
        if (origin > best) {
            best = origin;
            caller = frame->function;
        }
    }
    return caller;
}
