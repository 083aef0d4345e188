#include "output/series.h"

#include "base/saturate.h"
#include "output/objects.h"

#include <stdlib.h>

#define MAX_NUMBERS 120000
#define MAX_PORTS 4
/* The collector's sums do not say when, within this, their time was. */
#define SUM_SHIFT 23
/* Of a slice's length */
#define UNIT_SHIFT 16
/* A lane's wall time comes after its parts. */
#define WALL PART_COUNT

struct slices slices_of(const struct summary *summary, unsigned shift)
{
    const struct period range = {summary->statement.start, summary->statement.end, 0};
    return (struct slices){shift, range.start >> shift,
                           (size_t)at_most(last_slice_of(range, shift) - (range.start >> shift), MAX_SLICES) + 1};
}

size_t slices_index(const struct slices *slices, uint64_t slice)
{
    return (size_t)at_most(saturating_difference(slice, slices->first), slices->count - 1);
}

json_t *slices_object(const struct slices *slices, const struct summary *summary)
{
    uint64_t start = slices->first << slices->shift;
    uint64_t origin = summary->coverage.start;
    return json_pack("{sf sf sI}", "start", start < origin ? -(double)(origin - start) : (double)(start - origin),
                     "step", ldexp(1, (int)slices->shift), "count", (json_int_t)slices->count);
}

/* A cell or a life, with the lane or the port that it belongs to */
struct sorted_item {
    size_t owner;
    const struct slice_cell *cell;
    const struct thread_life *life;
};

struct builder {
    const struct summary *summary;
    const struct time_slices *sliced;
    struct array times;
    struct array requests;
    struct slices slices;
    size_t number_count;
    double (*rows)[MAX_SLICES]; /* for one lane or port at a time */
    bool out_of_memory;
};

static void add_item(struct builder *builder, struct array *items, struct sorted_item item)
{
    struct sorted_item *added = item.owner == NO_LANE ? NULL : array_append(items, sizeof(*added));
    builder->out_of_memory |= item.owner != NO_LANE && !added;
    if (added)
        *added = item;
}

static int compare_owners(const void *first, const void *second)
{
    return COMPARE(((const struct sorted_item *)first)->owner, ((const struct sorted_item *)second)->owner);
}

static size_t port_count(const struct summary *summary)
{
    return at_most(summary->requests.count, MAX_PORTS);
}

static const struct endpoint *port_at(const struct summary *summary, size_t index)
{
    return ((const struct request_line *)summary->requests.items)[index].endpoint;
}

static void sort_items(struct builder *builder, const struct lanes *lanes)
{
    TABLE_FOR_EACH (const struct slice_cell, cell, &builder->sliced->times)
        add_item(builder, &builder->times, (struct sorted_item){lanes_find(lanes, cell->key.owner), .cell = cell});
    TABLE_FOR_EACH (const struct thread_life, life, &builder->sliced->lives)
        add_item(builder, &builder->times, (struct sorted_item){lanes_find(lanes, life->thread), .life = life});
    TABLE_FOR_EACH (const struct slice_cell, cell, &builder->sliced->requests) {
        for (size_t port = 0; port < port_count(builder->summary); port++) {
            if (port_at(builder->summary, port) == cell->key.owner)
                add_item(builder, &builder->requests, (struct sorted_item){port, .cell = cell});
        }
    }
    array_sort(&builder->times, sizeof(struct sorted_item), compare_owners);
    array_sort(&builder->requests, sizeof(struct sorted_item), compare_owners);
}

static void add_to_rows(struct builder *builder, const struct sorted_item *item)
{
    const struct slices *slices = &builder->slices;
    if (item->cell) {
        const struct slice_key *key = &item->cell->key;
        double *value =
            &builder->rows[key->index][slices_index(slices, key->slice >> (slices->shift - builder->sliced->shift))];
        *value = key->index == LONGEST_LENGTH ? fmax(*value, (double)item->cell->amount)
                                              : *value + (double)item->cell->amount;
        return;
    }
    const struct period life = item->life->period;
    size_t last = slices_index(slices, last_slice_of(life, slices->shift));
    /* Whole numbers add up to the same in any order. */
    for (size_t i = slices_index(slices, life.start >> slices->shift); i <= last; i++)
        builder->rows[WALL][i] +=
            round(part_in_slice(life, (double)(life.end - life.start), slices->first + i, slices->shift));
}

/* Returns the next owner's first item. */
static size_t fill_rows(struct builder *builder, const struct array *items, size_t next, size_t owner, size_t row_count)
{
    for (size_t row = 0; row < row_count; row++)
        memset(builder->rows[row], 0, builder->slices.count * sizeof(**builder->rows));
    for (const struct sorted_item *item; (item = array_at(items, next, sizeof(*item))) && item->owner == owner; next++)
        add_to_rows(builder, item);
    return next;
}

static json_t *with_number(struct builder *builder, json_t *list, json_int_t number)
{
    builder->number_count++;
    return appended(list, json_integer(number));
}

/* -N repeats the number before it N times, and zeros at the end are left out. */
static json_t *row_value(struct builder *builder, const double *row, double unit)
{
    size_t count = builder->slices.count;
    while (count && round(row[count - 1] / unit) <= 0)
        count--;
    json_t *list = json_array();
    for (size_t i = 0, next; i < count; i = next) {
        uint64_t number = at_most(saturating_round(row[i] / unit), INT64_MAX);
        for (next = i + 1; next < count && saturating_round(row[next] / unit) == number;)
            next++;
        list = with_number(builder, list, (json_int_t)number);
        if (next > i + 1)
            list = with_number(builder, list, -(json_int_t)(next - i - 1));
    }
    return list;
}

static json_t *lane_rows_value(struct builder *builder)
{
    for (size_t i = 0; i < builder->slices.count; i++) {
        double *running = &builder->rows[ACTIVITY_RUNNING][i];
        *running -= builder->rows[ACTIVITY_SOFTIRQ][i] + builder->rows[ACTIVITY_HARDIRQ][i] +
                    builder->rows[ACTIVITY_LOCK_SPIN][i];
    }
    json_t *list = json_array();
    for (size_t row = 0; row <= WALL; row++)
        list = appended(
            list, row_value(builder, builder->rows[row], fmax(1, ldexp(1, (int)builder->slices.shift - UNIT_SHIFT))));
    return list;
}

static json_t *port_object(struct builder *builder, const struct endpoint *endpoint)
{
    json_t *classes = json_array();
    for (size_t row = 0; row < LENGTH_CLASS_COUNT; row++)
        classes = appended(classes, row_value(builder, builder->rows[row], 1));
    return json_pack("{sI so so}", "port", (json_int_t)endpoint->port, "counts", classes, "longest",
                     row_value(builder, builder->rows[LONGEST_LENGTH], 1));
}

static json_t *build(struct builder *builder, size_t lane_count)
{
    builder->number_count = 0;
    json_t *lanes = json_array();
    for (size_t lane = 0, next = 0; lane < lane_count; lane++) {
        next = fill_rows(builder, &builder->times, next, lane, WALL + 1);
        lanes = appended(lanes, lane_rows_value(builder));
    }
    json_t *ports = json_array();
    for (size_t port = 0, next = 0; port < port_count(builder->summary); port++) {
        next = fill_rows(builder, &builder->requests, next, port, LONGEST_LENGTH + 1);
        ports = appended(ports, port_object(builder, port_at(builder->summary, port)));
    }
    return json_pack("{so so so si si}", "slices", slices_object(&builder->slices, builder->summary), "lanes", lanes,
                     "ports", ports, "port_count", (int)builder->summary->requests.count, "classes_per_doubling",
                     LENGTH_CLASSES_PER_DOUBLING);
}

json_t *series_object(const struct summary *summary, const struct lanes *lanes, struct slices *slices)
{
    struct builder builder = {summary, &summary->aggregate->sliced,
                              .rows = malloc((LONGEST_LENGTH + 1) * sizeof(*builder.rows))};
    sort_items(&builder, lanes);
    unsigned shift = (unsigned)at_least(builder.sliced->shift, summary->coverage.has_sums ? SUM_SHIFT : 0);
    while (slices_of(summary, shift).count > MAX_SLICES)
        shift++;
    json_t *object = NULL;
    builder.slices = slices_of(summary, shift);
    while (builder.rows && !builder.out_of_memory && (object = build(&builder, lanes->lines.count)) &&
           builder.number_count > MAX_NUMBERS && builder.slices.count > 2) {
        json_decref(object);
        builder.slices = slices_of(summary, ++shift);
    }
    *slices = builder.slices;
    free((void *)builder.rows);
    array_deinit(&builder.times);
    array_deinit(&builder.requests);
    return object;
}
