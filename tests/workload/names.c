/* Sends for MILLISECONDS from a function and a thread with names in UTF-8. Usage: names MILLISECONDS */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-identifier-naming) */
__attribute__((noinline)) static void größe(int connection)
{
    char byte = 0;
    if (write(connection, &byte, 1) != 1 || read(connection, &byte, 1) != 1)
        err(1, "loopback");
    usleep(1000);
}

int main(int argc, char **argv)
{
    /* The kernel keeps 15 bytes, which end inside the last character. */
    prctl(PR_SET_NAME, "a工作线程池");
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    int connection = socket(AF_INET, SOCK_DGRAM, 0);
    if (argc != 2 || bind(connection, any, sizeof(address)) ||
        getsockname(connection, any, &(socklen_t){sizeof(address)}) || connect(connection, any, sizeof(address)))
        err(1, "loopback");
    for (long rest = strtol(argv[1], NULL, 10); rest > 0; rest--)
        größe(connection);
    return 0;
}
