/* The list in the field `slow` of a record of requests. */
#pragma once

#include "base/cursor.h"
#include "decode/ownformat.h"
#include "model/slowrequest.h"

#define OWN_REQUEST_SIZE 37

/* Returns the new end. */
unsigned char *own_request_append(unsigned char *end, const struct slow_request *request);
/* Takes the first off the list. Returns false if no whole one is left. */
bool own_request_take(struct text *list, struct slow_request *request);

static inline struct text own_requests_of(const struct own_record *record)
{
    const char *start = record->slow_requests ? (const char *)record->slow_requests : "";
    const struct text list = {start, start + record->slow_requests_size};
    return list;
}
