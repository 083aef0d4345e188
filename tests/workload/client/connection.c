/* Sends requests on one socket, and pairs each with the first byte of its reply. */
#include "../holdup/holdup.h"
#include "client.h"

#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

void connection_open(struct connection *connection, const char *host, const char *port)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address;
    if (getaddrinfo(host, port, &hints, &address))
        errx(2, "%s and %s are no address and port", host, port);
    int link = socket(address->ai_family, SOCK_STREAM, 0);
    if (setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
        setsockopt(link, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int)) ||
        connect(link, address->ai_addr, address->ai_addrlen))
        err(1, "connect");
    freeaddrinfo(address);
    connection->socket = link;

    if (connection->protocol->greeting)
        connection_ask(connection, connection->protocol->greeting());
    while (connection_is_waiting(connection))
        connection_receive(connection);
}

void connection_close(struct connection *connection)
{
    close(connection->socket);
    connection->socket = -1;
}

static void send_whole(const struct connection *connection, const struct message *message)
{
    if (send(connection->socket, message->bytes, message->size, MSG_NOSIGNAL) != (ssize_t)message->size)
        err(1, "send");
}

void connection_ask(struct connection *connection, struct message request)
{
    if (connection->sent - connection->answered == MAX_PENDING)
        errx(1, "too many requests are unanswered");
    long long start_ns = now();
    send_whole(connection, &request);
    connection->pending[connection->sent++ % MAX_PENDING] = (struct sending){start_ns, now() - start_ns};
}

void connection_send_filler(const struct connection *connection)
{
    send_whole(connection, &connection->protocol->filler);
}

/* By the kernel's stamp, which does not depend on when this process gets a CPU. That is on the real-time clock. */
static long long arrival_of(struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control)
        return now();
    struct timespec stamp;
    memcpy(&stamp, CMSG_DATA(control), sizeof(stamp));
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    return now() - (real.tv_sec - stamp.tv_sec) * 1000 * NS_PER_MS - (real.tv_nsec - stamp.tv_nsec);
}

void connection_receive(struct connection *connection)
{
    char *input = connection->input;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec room = {input + connection->input_size, MAX_MESSAGE - connection->input_size};
    struct msghdr header = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
    ssize_t size = recvmsg(connection->socket, &header, 0);
    if (size <= 0)
        errx(1, "the connection has ended, or a reply is too long");
    long long arrival_ns = arrival_of(&header);
    if (connection->input_size == 0)
        connection->first_byte_ns = arrival_ns;
    connection->input_size += size;
    input[connection->input_size] = '\0';

    while (connection_is_waiting(connection)) {
        size_t reply_size = connection->protocol->reply_size(input, connection->input_size);
        if (!reply_size)
            return;
        truth_add(connection->pending[connection->answered++ % MAX_PENDING], connection->first_byte_ns);
        connection->input_size -= reply_size;
        memmove(input, input + reply_size, connection->input_size + 1);
        connection->first_byte_ns = arrival_ns;
    }
    connection->input_size = 0;
}

bool connection_is_waiting(const struct connection *connection)
{
    return connection->answered < connection->sent;
}
