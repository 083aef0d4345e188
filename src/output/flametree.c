#include "output/flametree.h"

#include "base/saturate.h"
#include "output/sentences.h"

#include <stdlib.h>

#define MAX_FRAMES 40000
#define MAX_NAME_BYTES 1000000
#define MAX_NAME_LENGTH 300
/* What a frame is worth, for each nanosecond. Idle stacks are the widest, and say least. */
#define IDLE_WORTH 0.001F
#define INCIDENT_WORTH 1000.0F

/* From a lane and a node of the recording's tree to ours */
struct copied_node {
    uint64_t key;
    uint32_t node;
};

struct builder {
    struct flame_tree *flame;
    const struct summary *summary;
    const struct lanes *lanes;
    const struct call_tree *stacks;
    struct wall_total (*totals)[PART_COUNT]; /* by lane */
    float *worths;                           /* by the recording's nodes */
    float least_worth;
    struct table copies;
    struct array path;
};

void flame_tree_deinit(struct flame_tree *flame)
{
    call_tree_deinit(&flame->tree);
    array_deinit(&flame->ends);
    free(flame->numbers);
}

static float worth_of(unsigned part, uint64_t ns)
{
    return (float)ns * (part >= PART_COUNT ? INCIDENT_WORTH : activity_table[part].is_idle ? IDLE_WORTH : 1);
}

static void add_up_worths(const struct call_tree *tree, float *worths)
{
    for (uint32_t node = (uint32_t)call_tree_size(tree); --node;)
        worths[call_tree_node(tree, node).parent] += worths[node];
}

/* So that at most `limit` nodes have more. Positive floats are ordered as their bits are. */
static float least_worth_for(const struct call_tree *tree, const float *worths, size_t limit)
{
    union {
        uint32_t bits;
        float worth;
    } too_low = {0};
    for (uint32_t bit = 1U << 30; bit && call_tree_size(tree) > limit; bit >>= 1) {
        too_low.bits |= bit;
        size_t count = 0;
        for (size_t node = 1; node < call_tree_size(tree); node++)
            count += worths[node] >= too_low.worth;
        too_low.bits &= count > limit ? UINT32_MAX : ~bit;
    }
    return too_low.worth;
}

static uint32_t add_frame(struct builder *builder, uint32_t parent, const char *name, size_t length, bool is_kernel)
{
    struct call_tree *tree = &builder->flame->tree;
    texts_add_part(&tree->texts, name, whole_characters(name, at_most(length, MAX_NAME_LENGTH)));
    texts_add_printable(&tree->texts, length > MAX_NAME_LENGTH ? "..." : length ? "" : "[unknown]");
    return call_tree_add_built(tree, parent, is_kernel);
}

static uint32_t add_label(struct builder *builder, uint32_t parent, const char *label)
{
    return add_frame(builder, parent, label, strlen(label), false);
}

static uint32_t lane_root(struct builder *builder, size_t lane)
{
    /* Two lanes can have one label, so the page looks that up. */
    return add_label(builder, CALL_TREE_ROOT, count_cell(lane).text);
}

/* Copies a stack of the recording to above `base`, as far as its frames are worth it. */
static uint32_t copy_stack(struct builder *builder, uint32_t base, uint32_t node, bool *is_merged)
{
    for (; node && builder->worths[node] <= builder->least_worth; node = call_tree_node(builder->stacks, node).parent)
        *is_merged = true;
    const struct copied_node *known = NULL;
    for (builder->path.count = 0;
         node && !(known = table_find(&builder->copies, &(uint64_t){(uint64_t)base << 32 | node}));
         node = call_tree_node(builder->stacks, node).parent) {
        uint32_t *step = array_append(&builder->path, sizeof(*step));
        builder->flame->out_of_memory |= !step;
        if (step)
            *step = node;
    }
    uint32_t copy = known ? known->node : base;
    while (builder->path.count) {
        node = ((const uint32_t *)builder->path.items)[--builder->path.count];
        const struct call_name name = call_tree_name(builder->stacks, node);
        copy = add_frame(builder, copy, name.text, strlen(name.text), name.is_kernel);
        struct copied_node *added =
            TABLE_OBTAIN(&builder->copies, struct copied_node, &(uint64_t){(uint64_t)base << 32 | node});
        if (added)
            added->node = copy;
    }
    return copy;
}

/* A stack, and what stands above it */
struct piece {
    struct flame_end end; /* with the recording's node */
    struct label_text leaf;
    const char *culprit;
    const char *culprit_functions;
    const char *inside;
};

typedef void piece_taker(struct builder *builder, const struct piece *piece);

static void weigh_piece(struct builder *builder, const struct piece *piece)
{
    float worth = worth_of(piece->end.part, piece->end.ns);
    builder->worths[piece->end.node] += worth;
    builder->worths[call_tree_find(builder->stacks, piece->culprit_functions)] += worth;
}

static void add_piece(struct builder *builder, const struct piece *piece)
{
    struct flame_end end = piece->end;
    end.has_no_stack = !end.node && end.part < PART_COUNT;
    end.node = copy_stack(builder, lane_root(builder, end.lane), end.node, &end.is_merged);
    if (!end.is_merged) {
        end.node = *piece->leaf.text ? add_label(builder, end.node, piece->leaf.text) : end.node;
        end.node = piece->culprit ? add_label(builder, end.node, piece->culprit) : end.node;
        end.node =
            copy_stack(builder, end.node, call_tree_find(builder->stacks, piece->culprit_functions), &end.is_merged);
        for (const char *rest = piece->inside; rest && *rest; rest += *rest == ';') {
            end.node = add_frame(builder, end.node, rest, strcspn(rest, ";"), true);
            rest += strcspn(rest, ";");
        }
    }
    struct flame_end *added = array_append(&builder->flame->ends, sizeof(*added));
    builder->flame->out_of_memory |= !added;
    if (added)
        *added = end;
}

static void list_wall_pieces(struct builder *builder, piece_taker *take)
{
    ARRAY_FOR_EACH (const struct stack_weight *, listed, &builder->summary->aggregate->stack_times.weights) {
        const struct stack_weight *weight = *listed;
        const struct stack_weight_key *key = &weight->key;
        size_t lane = lanes_find(builder->lanes, key->thread);
        uint64_t ns =
            lane == NO_LANE ? 0 : wall_total_share(builder->totals[lane][key->part], key->part, weight->amount);
        if (!ns)
            continue;
        bool has_leaf = key->part != ACTIVITY_RUNNING || !key->node;
        take(builder,
             &(struct piece){{key->node, (uint16_t)key->part, .lane = (uint32_t)lane, weight->number, ns},
                             key->row ? label_text_of("[%s] %s", kind_table[key->row->kind].name, key->row->name)
                                      : label_text_of("%s", has_leaf ? activity_table[key->part].frame : ""),
                             key->culprit,
                             key->culprit ? key->inside : NULL,
                             key->culprit ? NULL : key->inside});
    }
    for (size_t lane = 0; lane < builder->lanes->lines.count; lane++) {
        for (enum activity part = 0; part < PART_COUNT; part++) {
            uint64_t ns = wall_total_rest(builder->totals[lane][part], part);
            if (ns)
                take(builder, &(struct piece){{.part = part, .lane = (uint32_t)lane, .ns = ns},
                                              .leaf = label_text_of("%s", activity_table[part].frame)});
        }
    }
}

static size_t number_of(const struct summary *summary, const struct incident *incident, size_t incident_count)
{
    for (size_t i = 0; i < incident_count; i++) {
        const struct listed_incident *listed = array_at(&summary->incidents.items, i, sizeof(*listed));
        if (listed->incident == incident)
            return listed->number;
    }
    return 0;
}

static void list_incident_pieces(struct builder *builder, size_t incident_count, piece_taker *take)
{
    const struct incident *incident = NULL;
    size_t number = 0;
    ARRAY_FOR_EACH (const struct incident_weight, weight, &builder->summary->aggregate->incident_weights) {
        number = weight->incident == incident ? number : number_of(builder->summary, weight->incident, incident_count);
        incident = weight->incident;
        size_t lane = lanes_find(builder->lanes, weight->thread);
        if (!number || lane == NO_LANE || !weight->ns)
            continue;
        uint32_t node = call_tree_find(builder->stacks, weight->functions);
        const struct label_text phrase = part_phrase(&(struct incident_part){weight->cause, .by = weight->by});
        take(builder,
             &(struct piece){
                 {node, (uint16_t)(PART_COUNT + weight->cause), .lane = (uint32_t)lane, (uint32_t)number, weight->ns},
                 weight->cause == CAUSE_RUNNING && node ? label_text_of("%s", "") : label_text_of("[%s]", phrase.text),
                 .culprit_functions = weight->by.functions});
    }
}

static void add_up_totals(struct builder *builder)
{
    for (size_t lane = 0; lane < builder->lanes->lines.count; lane++) {
        const struct wall_parts parts = wall_parts_of(&lanes_at(builder->lanes, lane)->split);
        for (size_t part = 0; part < PART_COUNT; part++)
            builder->totals[lane][part].ns = parts.ns[part];
    }
    ARRAY_FOR_EACH (const struct stack_weight *, listed, &builder->summary->aggregate->stack_times.weights) {
        const struct stack_weight *weight = *listed;
        size_t lane = lanes_find(builder->lanes, weight->key.thread);
        if (lane != NO_LANE)
            saturating_add(&builder->totals[lane][weight->key.part].amount, weight->amount);
    }
}

/* Returns the bytes that the names take in the page. */
static size_t number_frames(struct flame_tree *flame, const float *worths, size_t limit, bool *is_named)
{
    const struct call_tree *tree = &flame->tree;
    float least_worth = least_worth_for(tree, worths, limit);
    size_t bytes = 0;
    uint32_t count = 0;
    memset(is_named, 0, tree->names.count);
    for (uint32_t node = 1; node < call_tree_size(tree); node++) {
        const struct call_node frame = call_tree_node(tree, node);
        bool is_kept = !frame.parent || (worths[node] > least_worth && flame->numbers[frame.parent]);
        flame->numbers[node] = is_kept ? ++count : 0;
        for (const char *at = call_tree_name(tree, node).text; is_kept && !is_named[frame.name] && *at; at++)
            bytes += strchr("<\\\"", *at) ? strlen("\\u003c") : 1;
        is_named[frame.name] |= is_kept;
    }
    return bytes;
}

static bool keep_widest(struct flame_tree *flame)
{
    const struct call_tree *tree = &flame->tree;
    float *worths = calloc(call_tree_size(tree), sizeof(*worths));
    bool *is_named = malloc(tree->names.count + 1);
    flame->numbers = calloc(call_tree_size(tree), sizeof(*flame->numbers));
    bool has_room = worths && is_named && flame->numbers;
    if (has_room) {
        ARRAY_FOR_EACH (const struct flame_end, end, &flame->ends)
            worths[end->node] += worth_of(end->part, end->ns);
        add_up_worths(tree, worths);
        for (size_t limit = MAX_FRAMES; number_frames(flame, worths, limit, is_named) > MAX_NAME_BYTES && limit;)
            limit = limit * 3 / 4;
        ARRAY_FOR_EACH (struct flame_end, end, &flame->ends) {
            for (; !flame->numbers[end->node]; end->node = call_tree_node(tree, end->node).parent)
                end->is_merged = true;
        }
    }
    free(worths);
    free(is_named);
    return has_room;
}

bool flame_tree_fill(struct flame_tree *flame, const struct summary *summary, const struct lanes *lanes,
                     size_t incident_count)
{
    const struct call_tree *stacks = &summary->aggregate->stack_times.tree;
    struct builder builder = {flame,
                              summary,
                              lanes,
                              stacks,
                              calloc(lanes->lines.count + 1, sizeof(*builder.totals)),
                              .worths = calloc(call_tree_size(stacks), sizeof(*builder.worths))};
    flame->out_of_memory = !builder.totals || !builder.worths;
    if (!flame->out_of_memory && summary->aggregate->request.wants_wall_stacks) {
        /* A frame that is too narrow in all lanes together is never copied. */
        add_up_totals(&builder);
        list_wall_pieces(&builder, weigh_piece);
        list_incident_pieces(&builder, incident_count, weigh_piece);
        add_up_worths(stacks, builder.worths);
        builder.least_worth = least_worth_for(stacks, builder.worths, MAX_FRAMES);
        list_wall_pieces(&builder, add_piece);
        list_incident_pieces(&builder, incident_count, add_piece);
    }
    free((void *)builder.totals);
    free(builder.worths);
    table_deinit(&builder.copies);
    array_deinit(&builder.path);
    return !flame->out_of_memory && !flame->tree.out_of_memory && keep_widest(flame);
}
