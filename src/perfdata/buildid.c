#include "perfdata/buildid.h"

#include <stdlib.h>

void build_id_from_bytes(struct build_id *id, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    *id = (struct build_id){""};
    for (size_t i = 0; i < size && i < BUILD_ID_SIZE; i++) {
        id->text[2 * i] = digits[bytes[i] >> 4];
        id->text[2 * i + 1] = digits[bytes[i] & 15];
    }
}

size_t build_id_to_bytes(const struct build_id *id, unsigned char bytes[BUILD_ID_SIZE])
{
    size_t size = strlen(id->text) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)strtoul((char[]){id->text[2 * i], id->text[2 * i + 1], '\0'}, NULL, 16);
    return size;
}

const char *read_listed_build_id(const struct stored_record *record, struct build_id *id)
{
    struct bytes body = record->body;
    bytes_u32(&body); /* the machine's pid */
    const unsigned char *bytes = bytes_take(&body, BUILD_ID_SIZE);
    size_t size = bytes_u8(&body);
    bytes_take(&body, 3);
    const char *path = bytes_string(&body);
    if (body.has_overrun)
        return NULL;
    /* Older perfs pad a shorter one with zeros. */
    if (!(record->misc & BUILD_ID_HAS_SIZE)) {
        for (size = BUILD_ID_SIZE; size > 8 && memcmp(bytes + size - 4, (char[4]){0}, 4) == 0;)
            size -= 4;
    }
    build_id_from_bytes(id, bytes, size);
    return path;
}
