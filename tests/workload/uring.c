/*
 * Waits in io_uring, and prints for how many nanoseconds it was off the CPU. Exits with 77 without io_uring.
 *
 *   uring socket COUNT   waits COUNT times 10 ms for a datagram that never comes
 *   uring FILE COUNT     reads a block of that new file COUNT times, past the page cache
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CANNOT 77
#define READ_SIZE (1 << 18)

static struct io_uring_params layout;
static int ring;
static char *queues;
static struct io_uring_sqe *entry;
static char block[READ_SIZE] __attribute__((aligned(4096)));

static void open_ring(void)
{
    if ((ring = (int)syscall(SYS_io_uring_setup, 1, &layout)) < 0 || !(layout.features & IORING_FEAT_EXT_ARG))
        errx(CANNOT, "there is no io_uring");
    queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    if (queues == MAP_FAILED || entry == MAP_FAILED)
        err(1, "mmap");
}

static void advance(unsigned offset)
{
    __atomic_add_fetch((unsigned *)(queues + offset), 1, __ATOMIC_RELEASE);
}

static void submit(int operation, int descriptor, unsigned awaited_count)
{
    *entry = (struct io_uring_sqe){.opcode = operation, .fd = descriptor, .addr = (uintptr_t)block, .len = READ_SIZE};
    advance(layout.sq_off.tail);
    if (syscall(SYS_io_uring_enter, ring, 1, awaited_count, IORING_ENTER_GETEVENTS, NULL, 0) != 1)
        err(1, "io_uring_enter");
    if (awaited_count)
        advance(layout.cq_off.head);
}

static long long off_cpu_clock(void)
{
    struct timespec wall;
    struct timespec own;
    clock_gettime(CLOCK_MONOTONIC, &wall);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return (wall.tv_sec - own.tv_sec) * 1000000000LL + wall.tv_nsec - own.tv_nsec;
}

static long long wait_for_socket(long count)
{
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (bind(link, (const struct sockaddr *)&address, sizeof(address)))
        err(1, "socket");
    submit(IORING_OP_RECV, link, 0);
    const struct io_uring_getevents_arg limit = {.ts = (uintptr_t) & (struct __kernel_timespec){0, 10000000}};
    long long start = off_cpu_clock();
    while (count--)
        syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &limit, sizeof(limit));
    return off_cpu_clock() - start;
}

static long long wait_for_disk(const char *path, long count)
{
    int file = open(path, O_RDWR | O_CREAT | O_DIRECT | O_CLOEXEC, 0600);
    unlink(path);
    if (file < 0 || write(file, block, READ_SIZE) != READ_SIZE || fsync(file))
        err(CANNOT, "%s", path);
    long long start = off_cpu_clock();
    while (count--)
        submit(IORING_OP_READ, file, 1);
    return off_cpu_clock() - start;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: uring socket|FILE COUNT");
    long count = strtol(argv[2], NULL, 10);
    open_ring();
    printf("%lld\n", strcmp(argv[1], "socket") == 0 ? wait_for_socket(count) : wait_for_disk(argv[1], count));
    return 0;
}
