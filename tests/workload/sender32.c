/* For i386, without libc: sends datagrams to itself in _start > begin > sender > call_kernel > the vdso. The tests
 * compile it. */
enum {
    AT_SYSINFO = 32,
    EXIT = 1,
    READ = 3,
    WRITE = 4,
    SOCKET = 359,
    BIND = 361,
    CONNECT = 362,
    GETSOCKNAME = 367,
};

static long vdso_entry;

static __attribute__((noinline)) long call_kernel(long number, long first, long second, long third)
{
    __asm__ volatile("call *%4" : "+a"(number) : "b"(first), "c"(second), "d"(third), "S"(vdso_entry) : "memory");
    return number;
}

static __attribute__((noinline)) long sender(void)
{
    unsigned char loopback[16] = {2, 0, 0, 0, 127, 0, 0, 1};
    long size = sizeof(loopback);
    long peer = call_kernel(SOCKET, 2, 2, 0);
    long failed = call_kernel(BIND, peer, (long)loopback, size) ||
                  call_kernel(GETSOCKNAME, peer, (long)loopback, (long)&size) ||
                  call_kernel(CONNECT, peer, (long)loopback, size);
    for (int i = 0; i < 20000 && !failed; i++)
        failed = call_kernel(WRITE, peer, (long)&size, 1) != 1 || call_kernel(READ, peer, (long)&size, 1) != 1;
    return failed;
}

/* The stack holds the arguments, the environment, and then pairs of a key and a value. */
void begin(const long *stack)
{
    const long *word = stack + *stack + 2;
    while (*word)
        word++;
    for (word++; *word; word += 2)
        vdso_entry = *word == AT_SYSINFO ? word[1] : vdso_entry;
    call_kernel(EXIT, sender(), 0, 0);
}

__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip;"
        "push %esp; call begin; .cfi_endproc; .size _start, . - _start");
