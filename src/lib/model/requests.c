#include "model/requests.h"

#include <stdio.h>
#include <string.h>

const char *endpoint_name(const struct endpoint *endpoint, char room[ENDPOINT_NAME_SIZE])
{
    if (!endpoint->is_upstream)
        snprintf(room, ENDPOINT_NAME_SIZE, "port %u", endpoint->port);
    else if (endpoint->address)
        snprintf(room, ENDPOINT_NAME_SIZE, strchr(endpoint->address, ':') ? "[%s]:%u" : "%s:%u", endpoint->address,
                 endpoint->port);
    else
        return "an unknown address";
    return room;
}
