#include "model/kinds.h"

#include <string.h>

#define KIND_ROW(...) {__VA_ARGS__},
const struct kind kind_table[KIND_COUNT] = {KIND_TABLE(KIND_ROW, )};

bool parse_kinds(const char *list, unsigned *kinds)
{
    *kinds = 0;
    do {
        size_t length = strcspn(list, ",");
        unsigned kind = 0;
        while (kind < KIND_COUNT &&
               (strncmp(kind_table[kind].name, list, length) != 0 || kind_table[kind].name[length]))
            kind++;
        if (kind == KIND_COUNT)
            return false;
        *kinds |= 1U << kind;
        list += length;
    } while (*list++);
    return true;
}

const char *vector_name(uint64_t vector)
{
    static const char *const names[NAMED_VECTORS] = {
        "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU",
    };
    return vector < NAMED_VECTORS ? names[vector] : NULL;
}
