/* workers COUNT: that many processes each send two datagrams to themselves, while all are alive. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noinline)) int transmit(int peer)
{
    char byte = 0;
    return send(peer, &byte, 1, 0) == 1 && recv(peer, &byte, 1, 0) == 1;
}

static int work(int done, int release)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t size = sizeof(address);
    int peer = socket(AF_INET, SOCK_DGRAM, 0);
    int sent = 0;
    if (!bind(peer, generic, size) && !getsockname(peer, generic, &size) && !connect(peer, generic, size))
        sent = transmit(peer) + transmit(peer);

    char byte = 0;
    return write(done, &byte, 1) != 1 || read(release, &byte, 1) != 0 || sent != 2;
}

int main(int argc, char **argv)
{
    int done[2];
    int release[2];
    if (argc != 2 || pipe(done) || pipe(release))
        return 1;

    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            close(release[1]);
            _exit(work(done[1], release[0]));
        }
        char byte;
        if (child < 0 || read(done[0], &byte, 1) != 1)
            return 1;
    }

    close(release[1]);
    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    return failures != 0;
}
