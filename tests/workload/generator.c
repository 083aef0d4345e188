/* A JIT for x86-64. It runs "early" and then "late" at one address, and describes both in a jitdump in the folder DIR.
 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char body[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct code_load {
    uint32_t type, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t mapping, address, length, index;
};

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
        for (volatile int i = 0; i < 100000; i++) {
        }
    }
}

static void first(void)
{
    spin();
}

static void second(void)
{
    spin();
}

static void generate_and_run(FILE *dump, void *code, const char *name, uint64_t index, void (*callee)(void))
{
    uint32_t pid = (uint32_t)getpid();
    uint32_t size = (uint32_t)(sizeof(struct code_load) + strlen(name) + 1 + sizeof(body));
    struct code_load load = {0, size, now(), pid, pid, (uintptr_t)code, (uintptr_t)code, sizeof(body), index};
    memcpy(code, body, sizeof(body));
    fwrite(&load, sizeof(load), 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(body, sizeof(body), 1, dump);
    ((void (*)(void (*)(void)))code)(callee);
}

int main(int argc, char **argv)
{
    char path[32];
    snprintf(path, sizeof(path), "jit-%d.dump", getpid());
    FILE *dump = argc == 2 && !chdir(argv[1]) ? fopen(path, "w+") : NULL;
    if (!dump)
        return 1;

    struct dump_header header = {0x4A695444, 1, sizeof(header), EM_X86_64, 0, (uint32_t)getpid(), now(), 0};
    fwrite(&header, sizeof(header), 1, dump);
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* This mapping tells perf of the dump. */
    if (code != MAP_FAILED && mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED) {
        generate_and_run(dump, code + 0x100, "early", 1, first);
        generate_and_run(dump, code + 0x100, "late", 2, second);
    }
    return fclose(dump) != 0;
}
