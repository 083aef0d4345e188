/* A 32-bit x86 program without a C library, which sleeps through its vdso. Build it with -m32 -nostdlib -static. */
#define AT_SYSINFO 32
#define CALL_EXIT 1
#define CALL_NANOSLEEP 162

static unsigned long system_call_entry;

__attribute__((noinline)) static void call_kernel(long number, long argument)
{
    __asm__ volatile("call *%2" : "+a"(number) : "b"(argument), "m"(system_call_entry), "c"(0) : "memory");
}

__attribute__((noinline)) void planted(void)
{
    static const long millisecond[] = {0, 1000000};
    for (int i = 0; i < 200; i++)
        call_kernel(CALL_NANOSLEEP, (long)millisecond);
}

/* The arguments, the environment and the auxiliary vector follow each other. */
void start_with(const unsigned long *stack)
{
    for (stack += *stack + 2; *stack;)
        stack++;
    for (stack++; *stack != AT_SYSINFO;)
        stack += 2;
    system_call_entry = stack[1];
    planted();
    call_kernel(CALL_EXIT, 0);
}

#ifdef __i386__
__asm__(".globl _start; _start: push %esp; call start_with");
#endif
