/* Just enough of each protocol to send a request and to find the end of a short reply. */
#include "client.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POSTGRES_HEADER_SIZE 5

static struct message between(const char *before, const char *text, const char *after)
{
    struct message message;
    message.size = snprintf(message.bytes, sizeof(message.bytes), "%s%s%s", before, text, after);
    if (message.size >= sizeof(message.bytes))
        errx(2, "the request is too long");
    return message;
}

static struct message redis_request(const char *command)
{
    return between("", command, "\r\n");
}

static size_t redis_reply_size(const char *bytes, size_t size)
{
    size_t at = 0;
    for (long values = 1; values > 0; values--) {
        const char *value = bytes + at;
        const char *end = strstr(value, "\r\n");
        if (!end)
            return 0;
        if (*value == '-')
            errx(1, "%s", value);
        long length = strtol(value + 1, NULL, 10);
        at = end + 2 - bytes;
        if (*value == '*' && length > 0)
            values += length;
        if (*value == '$' && length >= 0)
            at += length + 2;
        if (at > size)
            return 0;
    }
    return at;
}

static struct message http_request(const char *path)
{
    return between("GET ", path, " HTTP/1.1\r\nHost: planted\r\n\r\n");
}

static size_t http_reply_size(const char *bytes, size_t size)
{
    static const char key[] = "Content-Length:";
    const char *end = strstr(bytes, "\r\n\r\n");
    if (!end)
        return 0;
    const char *length = strcasestr(bytes, key);
    if (strstr(bytes, "HTTP/1.1 200") != bytes || !length)
        errx(1, "%s", bytes);
    size_t whole = end + 4 - bytes + strtoul(length + strlen(key), NULL, 10);
    return whole <= size ? whole : 0;
}

static struct message postgres_greeting(void)
{
    /* The length, version 3.0, and one parameter. */
    return (struct message){"\0\0\0\x17\0\3\0\0user\0postgres\0", 0x17};
}

static struct message postgres_request(const char *query)
{
    struct message message = between("Qsize", query, "");
    uint32_t length = htonl(message.size++);
    memcpy(message.bytes + 1, &length, sizeof(length));
    return message;
}

/* A reply ends with ReadyForQuery. */
static size_t postgres_reply_size(const char *bytes, size_t size)
{
    for (size_t at = 0; at + POSTGRES_HEADER_SIZE <= size;) {
        char type = bytes[at];
        uint32_t length;
        memcpy(&length, bytes + at + 1, sizeof(length));
        if (type == 'E')
            errx(1, "PostgreSQL answered with an error");
        at += 1 + (size_t)ntohl(length);
        if (type == 'Z' && at <= size)
            return at;
    }
    return 0;
}

const struct protocol *protocol_named(const char *name)
{
    static const struct protocol protocols[] = {
        {"redis", NULL, redis_request, {"\r\n", 2}, redis_reply_size},
        {"http", NULL, http_request, {"\r\n", 2}, http_reply_size},
        {"postgres", postgres_greeting, postgres_request, {"H\0\0\0\4", POSTGRES_HEADER_SIZE}, postgres_reply_size},
    };
    for (size_t i = 0; i < sizeof(protocols) / sizeof(*protocols); i++) {
        if (strcmp(protocols[i].name, name) == 0)
            return &protocols[i];
    }
    errx(2, "there is no protocol %s", name);
}
