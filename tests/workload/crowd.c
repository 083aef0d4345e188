/*
 * Many connections at once, each with one slow request.
 *
 *   crowd PROCESSES CONNECTIONS
 *
 * Each process opens that many connections to itself, sends on all, and answers after 20 ms. None ends before all have
 * had their answers. Exits with 77 if it may not open that many files.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define DELAY_US 20000
#define SPARE_FILES 16

static void pass_bytes(int (*ends)[2], long count, int from, int to)
{
    for (long i = 0; i < count; i++) {
        char byte = 0;
        if ((from >= 0 && read(ends[i][from], &byte, 1) != 1) || (to >= 0 && write(ends[i][to], &byte, 1) != 1))
            err(1, "connection %ld", i);
    }
}

static void ask_itself(long count)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int(*ends)[2] = calloc((size_t)count, sizeof(*ends));
    if (!ends || bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 0) ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}))
        err(1, "listen");
    for (long i = 0; i < count; i++) {
        ends[i][0] = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(ends[i][0], (struct sockaddr *)&address, sizeof(address)) ||
            (ends[i][1] = accept(listener, NULL, NULL)) < 0)
            err(1, "connect");
    }
    pass_bytes(ends, count, -1, 0);
    usleep(DELAY_US);
    pass_bytes(ends, count, 1, 1);
    pass_bytes(ends, count, 0, -1);
    free(ends);
}

int main(int argc, char **argv)
{
    int working[2];
    if (argc != 3 || pipe(working))
        errx(2, "usage: crowd PROCESSES CONNECTIONS");
    long count = strtol(argv[2], NULL, 10);
    rlim_t files = (rlim_t)(2 * count + SPARE_FILES);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files, files}))
        err(77, "setrlimit");
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
        if (fork())
            continue;
        ask_itself(count);
        close(working[1]);
        return (int)read(working[0], &(char){0}, 1);
    }
    close(working[1]);
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    return failures != 0;
}
