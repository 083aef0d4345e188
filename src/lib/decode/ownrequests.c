#include "decode/ownrequests.h"

#include "decode/ownnumbers.h"

unsigned char *own_request_append(unsigned char *end, const struct slow_request *request)
{
    end = own_put_number(end, request->start, sizeof(uint64_t));
    end = own_put_number(end, request->ns, sizeof(uint64_t));
    end = own_put_number(end, request->queued, sizeof(uint32_t));
    end = own_put_number(end, request->held, sizeof(uint32_t));
    end = own_put_number(end, request->resumed, sizeof(uint32_t));
    end = own_put_number(end, (uint32_t)request->reader, sizeof(uint32_t));
    end = own_put_number(end, (uint32_t)request->writer, sizeof(uint32_t));
    return own_put_number(end, request->flags, 1);
}

bool own_request_take(struct text *list, struct slow_request *request)
{
    if (text_length(*list) < OWN_REQUEST_SIZE)
        return false;
    request->start = own_take_number(list, sizeof(uint64_t));
    request->ns = own_take_number(list, sizeof(uint64_t));
    request->queued = (uint32_t)own_take_number(list, sizeof(uint32_t));
    request->held = (uint32_t)own_take_number(list, sizeof(uint32_t));
    request->resumed = (uint32_t)own_take_number(list, sizeof(uint32_t));
    request->reader = (int32_t)own_take_number(list, sizeof(uint32_t));
    request->writer = (int32_t)own_take_number(list, sizeof(uint32_t));
    request->flags = (uint32_t)own_take_number(list, 1);
    return true;
}
