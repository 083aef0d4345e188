#include "output/flame.h"

#include "output/cells.h"
#include "output/objects.h"

#include <string.h>

#define MAX_FRAMES 50000
#define MAX_NAME_BYTES 1500000
#define MAX_NAME_LENGTH 300
#define NO_PARENT (-1)

struct frame {
    struct frame_key {
        struct frame *parent;
        const char *name;
    } key;
    uint64_t total_ns;
    uint64_t order; /* parents come first */
    size_t number;  /* from 1, if it is kept */
};

struct name {
    const char *text;
    size_t number; /* from 1 */
};

/* The time that ends in a frame, or in frames above it that are not kept. */
struct end {
    struct end_key {
        const struct frame *frame;
        uint64_t part;
        uint64_t is_merged;
    } key;
    size_t place; /* in the list, from 1 */
};

struct flame {
    struct texts texts;
    struct table frames;
    struct table names;
    struct table ends;
    struct array tops;     /* the innermost frame of each stack */
    struct array by_width; /* of pointers */
    json_t *name_list;
    json_t *frame_list;
    json_t *end_list;
    uint64_t merged_count;
    uint64_t merged_ns;
    uint64_t widest_merged_ns;
    bool has_failed;
};

static void push(struct flame *flame, struct array *array, struct frame *frame)
{
    struct frame **slot = array_append(array, sizeof(struct frame *));
    flame->has_failed |= !slot;
    if (slot)
        *slot = frame;
}

static void add_stack(struct flame *flame, const struct wall_stack *stack)
{
    struct frame *frame = NULL;
    for (const char *rest = stack->shown.frames; *rest && !flame->has_failed; rest += *rest == ';') {
        size_t length = strcspn(rest, ";");
        char name[MAX_NAME_LENGTH + sizeof("...")];
        snprintf(name, sizeof(name), "%.*s%s", (int)whole_characters(rest, at_most(length, MAX_NAME_LENGTH)), rest,
                 length > MAX_NAME_LENGTH ? "..." : "");
        rest += length;
        texts_add_printable(&flame->texts, name);
        if (!frame && stack->tid)
            texts_add_printable(&flame->texts, cell_of(" (%d)", stack->tid).text);
        frame = TABLE_OBTAIN(&flame->frames, struct frame, &(struct frame_key){frame, texts_take(&flame->texts)});
        flame->has_failed |= !frame;
        if (frame && !frame->order) {
            frame->order = flame->frames.count;
            push(flame, &flame->by_width, frame);
        }
        if (frame)
            saturating_add(&frame->total_ns, stack->shown.ns);
    }
    push(flame, &flame->tops, frame);
}

static int compare_widths(const void *first_slot, const void *second_slot)
{
    const struct frame *first = *(struct frame *const *)first_slot;
    const struct frame *second = *(struct frame *const *)second_slot;
    int order = COMPARE(second->total_ns, first->total_ns);
    return order ? order : COMPARE(first->order, second->order);
}

static void add_number(struct flame *flame, json_t *list, json_int_t number)
{
    flame->has_failed |= json_array_append_new(list, json_integer(number)) != 0;
}

/* The widest first, so that no frame is kept without its parent. */
static void keep_widest(struct flame *flame)
{
    array_sort(&flame->by_width, sizeof(struct frame *), compare_widths);
    size_t count = 0;
    size_t name_bytes = 0;
    ARRAY_FOR_EACH (struct frame *, slot, &flame->by_width) {
        struct frame *frame = *slot;
        struct name *name = TABLE_OBTAIN(&flame->names, struct name, &frame->key.name);
        flame->has_failed |= !name;
        if (!name || count == MAX_FRAMES || name_bytes > MAX_NAME_BYTES) {
            flame->widest_merged_ns = frame->total_ns;
            return;
        }
        if (!name->number) {
            const char *text = name->text ? name->text : "";
            name->number = flame->names.count;
            /* In the page, these take six bytes. */
            for (const char *at = text; *at; at++)
                name_bytes += strchr("<\\\"", *at) ? strlen("\\u003c") : 1;
            flame->has_failed |= json_array_append_new(flame->name_list, json_string(text)) != 0;
        }
        frame->number = ++count;
        add_number(flame, flame->frame_list, frame->key.parent ? (json_int_t)frame->key.parent->number - 1 : NO_PARENT);
        add_number(flame, flame->frame_list, (json_int_t)name->number - 1);
    }
}

static void add_end(struct flame *flame, const struct frame *top, const struct wall_stack *stack)
{
    const struct frame *frame = top;
    while (frame && !frame->number)
        frame = frame->key.parent;
    flame->merged_count += frame != top;
    saturating_add(&flame->merged_ns, frame != top ? stack->shown.ns : 0);
    struct end *end = TABLE_OBTAIN(&flame->ends, struct end, &(struct end_key){frame, stack->part, frame != top});
    flame->has_failed |= !end;
    if (end && !end->place) {
        add_number(flame, flame->end_list, frame ? (json_int_t)frame->number - 1 : NO_PARENT);
        add_number(flame, flame->end_list, (json_int_t)stack->part + (frame != top ? PART_COUNT : 0));
        add_number(flame, flame->end_list, 0);
        end->place = json_array_size(flame->end_list);
    }
    json_t *ns = end ? json_array_get(flame->end_list, end->place - 1) : NULL;
    json_integer_set(ns,
                     (json_int_t)at_most(saturating_sum((uint64_t)json_integer_value(ns), stack->shown.ns), INT64_MAX));
}

static json_t *kinds_of_parts(void)
{
    json_t *kinds = json_array();
    for (enum activity part = 0; part < PART_COUNT; part++)
        kinds = appended(kinds, json_string(activity_table[part].report.page_kind));
    return kinds;
}

json_t *flame_object(const struct summary *summary)
{
    struct flame flame = {.name_list = json_array(), .frame_list = json_array(), .end_list = json_array()};
    const struct wall_stack *stacks = summary->wall_stacks.items;
    for (size_t i = 0; i < summary->wall_stacks.count; i++)
        add_stack(&flame, &stacks[i]);
    keep_widest(&flame);
    for (size_t i = 0; i < summary->wall_stacks.count && !flame.has_failed; i++)
        add_end(&flame, ((struct frame **)flame.tops.items)[i], &stacks[i]);
    json_t *object = json_pack("{so so so so so so so so}", "kinds", kinds_of_parts(), "names", flame.name_list,
                               "frames", flame.frame_list, "ends", flame.end_list, "stack_count",
                               figure_value(true, summary->wall_stacks.count), "merged_count",
                               figure_value(true, flame.merged_count), "merged_ns", figure_value(true, flame.merged_ns),
                               "widest_merged_ns", figure_value(true, flame.widest_merged_ns));
    if (flame.has_failed || flame.texts.out_of_memory) {
        json_decref(object);
        object = NULL;
    }
    texts_deinit(&flame.texts);
    table_deinit(&flame.frames);
    table_deinit(&flame.names);
    table_deinit(&flame.ends);
    array_deinit(&flame.tops);
    array_deinit(&flame.by_width);
    return object;
}
