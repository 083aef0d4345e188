/*
 * Makes system calls from each kind of arm64 frame that an unwinder can get wrong.
 *
 *   arm64-stacks send COUNT    sends COUNT datagrams over loopback from each
 *   arm64-stacks wait          waits once in each for a kernel mutex, which a reader of a terminal holds
 *   arm64-stacks clock COUNT   reads the clock COUNT times, through the vdso and, if it is linked so, the PLT
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
#define HOLD_US 100000

#ifdef __ARM_FEATURE_PAC_DEFAULT
#define SIGN "paciasp; "
#define AUTHENTICATE "autiasp; "
#define TOGGLE_CFI ".cfi_negate_ra_state; "
#else
#define SIGN ""
#define AUTHENTICATE ""
#define TOGGLE_CFI ""
#endif
#define FUNCTION(name, code)                                                                                           \
    ".text; .p2align 2; .globl " #name "; .type " #name ", %function; " #name ": " code ".size " #name ", . - " #name  \
    ";"
#define WITH_CFI(code) ".cfi_startproc; " code ".cfi_endproc; "
#define CALL_KERNEL "mov x8, x3; svc 0; "
#define PUSH SIGN "stp x29, x30, [sp, -48]!; "
#define POP "ldp x29, x30, [sp], 48; " AUTHENTICATE "ret; "
#define PUSH_CFI TOGGLE_CFI ".cfi_def_cfa_offset 48; .cfi_offset 29, -48; .cfi_offset 30, -40; "
#define POP_CFI ".cfi_def_cfa_offset 0; .cfi_restore 29; .cfi_restore 30; "
#define POP_WITH_CFI "ldp x29, x30, [sp], 48; " POP_CFI AUTHENTICATE TOGGLE_CFI "ret; "

/* The arguments of the system call, and then its number */
typedef long system_call(long first, long second, long third, long number);
system_call leaf, prologue, after_call, bare_leaf, bare_frame, bare_caller;

/* The bare ones have no call frame information. */
/* clang-format off */
__asm__(FUNCTION(leaf, WITH_CFI(CALL_KERNEL "ret; "))
        FUNCTION(prologue, WITH_CFI(PUSH PUSH_CFI CALL_KERNEL "mov x29, sp; " POP_WITH_CFI))
        FUNCTION(nothing, WITH_CFI("ret; "))
        FUNCTION(after_call, WITH_CFI(PUSH PUSH_CFI "mov x29, sp; bl nothing; " CALL_KERNEL POP_WITH_CFI))
        FUNCTION(bare_leaf, "sub sp, sp, 32; " CALL_KERNEL "add sp, sp, 32; ret; ")
        FUNCTION(bare_frame, PUSH "mov x29, sp; bl nothing; " CALL_KERNEL POP)
        FUNCTION(bare_caller, PUSH "mov x29, sp; bl leaf; " POP)
        /* Its CFI goes by SP, as gcc's does. clang's goes by FP, which forgives a wrong SP. */
        FUNCTION(through, WITH_CFI(PUSH PUSH_CFI "mov x29, sp; blr x4; " POP_WITH_CFI)));
/* clang-format on */
long through(long first, long second, long third, long number, system_call *function);

static int descriptor;
static int terminal;
static long number;

static OWN_FRAME void transfer(system_call *function)
{
    char byte = 0;
    if (through(descriptor, (long)&byte, 1, number, function) != 1)
        errx(1, "a system call has failed");
}

static OWN_FRAME void on_signal(int signal)
{
    (void)signal;
    transfer(leaf);
}

static OWN_FRAME void interrupted(void)
{
    through(getpid(), gettid(), SIGUSR1, SYS_tgkill, prologue);
}

static void *hold_mutex(void *unused)
{
    if (read(descriptor, &(char){0}, 1) != 1)
        err(1, "read");
    return unused;
}

static void *end_wait(void *unused)
{
    usleep(HOLD_US);
    if (write(terminal, "\n\n", 2) != 2)
        err(1, "write");
    return unused;
}

static OWN_FRAME void call_from_each(void)
{
    system_call *const functions[] = {leaf, prologue, after_call, bare_leaf, bare_frame, bare_caller, NULL};
    for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
        pthread_t holder = 0;
        pthread_t writer = 0;
        if (terminal && (pthread_create(&holder, NULL, hold_mutex, NULL) || usleep(HOLD_US) ||
                         pthread_create(&writer, NULL, end_wait, NULL)))
            errx(1, "no thread");
        if (functions[i])
            transfer(functions[i]);
        else
            interrupted();
        if (terminal && (pthread_join(holder, NULL) || pthread_join(writer, NULL) || usleep(HOLD_US)))
            errx(1, "no thread");
    }
}

static OWN_FRAME void read_clock(long count)
{
    for (struct timespec time; count > 0; count--) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        /* Rounds of one length could keep in step with the samples. */
        for (volatile unsigned spins = (unsigned)time.tv_nsec * 2654435761U >> 30; spins > 0; spins--)
            continue;
    }
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    const char *mode = argc > 1 ? argv[1] : "";
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    if (strcmp(mode, "clock") == 0) {
        read_clock(count);
        return 0;
    }
    if (strcmp(mode, "wait") == 0) {
        number = SYS_read;
        if (openpty(&terminal, &descriptor, NULL, NULL, NULL))
            err(1, "openpty");
    } else if (strcmp(mode, "send") == 0) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t size = sizeof(address);
        number = SYS_write;
        descriptor = socket(AF_INET, SOCK_DGRAM, 0);
        if (bind(descriptor, (void *)&address, size) || getsockname(descriptor, (void *)&address, &size) ||
            connect(descriptor, (void *)&address, size))
            err(1, "socket");
    } else {
        errx(2, "Usage: arm64-stacks send COUNT, arm64-stacks wait, or arm64-stacks clock COUNT");
    }
    for (; count > 0; count--)
        call_from_each();
    return 0;
}
