#include "model/rows.h"

#include "base/texts.h"

#include <stdlib.h>
#include <string.h>

#define MAX_NAME_LENGTH 64

struct row_key {
    uint64_t kind;
    char name[MAX_NAME_LENGTH];
};

struct row_entry {
    struct row_key key;
    struct offcpu_row row;
    struct row_details details;
    char printable_name[PRINTABLE_SIZE(MAX_NAME_LENGTH)];
};

struct row_details *details_of_row(const struct offcpu_row *row)
{
    return &((struct row_entry *)((const char *)row - offsetof(struct row_entry, row)))->details;
}

const char *bias_name(enum bias bias)
{
    static const char *const names[BIAS_COUNT] = {
        NULL, "inflated", "may miss long ones", "short threads", "includes the clock", "disturbed", "hooks"};
    return names[bias];
}

void rows_deinit(struct rows *rows)
{
    table_deinit(&rows->by_name);
    array_deinit(&rows->in_order);
}

static struct row_key key_of(enum offcpu_kind kind, const char *name, size_t length)
{
    struct row_key key = {.kind = kind};
    memcpy(key.name, name, length);
    return key;
}

struct offcpu_row *rows_find(const struct rows *rows, enum offcpu_kind kind, const char *name)
{
    const struct row_key key = key_of(kind, name, strnlen(name, MAX_NAME_LENGTH));
    struct row_entry *entry = table_find(&rows->by_name, &key);
    return entry ? &entry->row : NULL;
}

struct offcpu_row *rows_obtain(struct rows *rows, enum offcpu_kind kind, const char *name, size_t length)
{
    if (length > MAX_NAME_LENGTH)
        length = MAX_NAME_LENGTH;
    const struct row_key key = key_of(kind, name, length);
    struct row_entry *entry = TABLE_OBTAIN(&rows->by_name, struct row_entry, &key);
    if (!entry)
        return NULL;
    if (!entry->row.name) {
        struct offcpu_row **listed = array_append(&rows->in_order, sizeof(struct offcpu_row *));
        if (!listed)
            return NULL;
        *listed = &entry->row;
        make_printable(entry->printable_name, key.name, length);
        entry->row = (struct offcpu_row){.kind = kind, .name = entry->printable_name, .method = OFFCPU_MEASURED};
    }
    return &entry->row;
}

struct offcpu_row *rows_obtain_constant(struct rows *rows, enum offcpu_kind kind, const char *name)
{
    if (!rows->latest || rows->latest_constant != name || rows->latest->kind != kind) {
        rows->latest = rows_obtain(rows, kind, name, strlen(name));
        rows->latest_constant = name;
    }
    return rows->latest;
}

struct offcpu_row *rows_at(const struct rows *rows, size_t index)
{
    return index < rows->in_order.count ? ((struct offcpu_row **)rows->in_order.items)[index] : NULL;
}

const struct offcpu_row *rows_first(const struct rows *rows, enum offcpu_kind kind)
{
    size_t index = 0;
    while (rows_at(rows, index) && rows_at(rows, index)->kind != kind)
        index++;
    return rows_at(rows, index);
}

static int compare_rows(const void *first_slot, const void *second_slot)
{
    const struct offcpu_row *first = *(struct offcpu_row *const *)first_slot;
    const struct offcpu_row *second = *(struct offcpu_row *const *)second_slot;
    int order = COMPARE(first->kind, second->kind);
    order = order ? order : COMPARE(second->total_ns, first->total_ns);
    order = order ? order : COMPARE(second->samples, first->samples);
    return order ? order : strcmp(first->name, second->name);
}

void rows_sort(struct rows *rows)
{
    array_sort(&rows->in_order, sizeof(struct offcpu_row *), compare_rows);
}
