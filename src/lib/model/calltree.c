#include "model/calltree.h"

#include <stdlib.h>

#define FIRST_SLOT_COUNT 1024

struct numbered_name {
    struct call_name name;
    uint32_t number; /* from 1 */
};

void call_tree_deinit(struct call_tree *tree)
{
    array_deinit(&tree->nodes);
    array_deinit(&tree->names);
    table_deinit(&tree->name_numbers);
    texts_deinit(&tree->texts);
    free(tree->slots);
    *tree = (struct call_tree){0};
}

/* That of the node, or the free one where it belongs. A node that is known to be new spares the looks at the others. */
static uint32_t *slot_of(const struct call_tree *tree, struct call_node wanted, bool is_new)
{
    size_t index = (size_t)(((uint64_t)wanted.parent << 32 | wanted.name) * 0x9e3779b97f4a7c15U >> 32);
    for (;; index++) {
        uint32_t *slot = &tree->slots[index & (tree->slot_count - 1)];
        if (!*slot || (!is_new && call_tree_node(tree, *slot).parent == wanted.parent &&
                       call_tree_node(tree, *slot).name == wanted.name))
            return slot;
    }
}

static bool make_room(struct call_tree *tree)
{
    if (tree->nodes.count < tree->slot_count / 4 * 3)
        return true;
    size_t count = tree->slot_count ? 2 * tree->slot_count : FIRST_SLOT_COUNT;
    uint32_t *slots = count <= UINT32_MAX ? calloc(count, sizeof(*slots)) : NULL;
    if (!slots)
        return false;
    free(tree->slots);
    tree->slots = slots;
    tree->slot_count = count;
    for (uint32_t node = 1; node < call_tree_size(tree); node++)
        *slot_of(tree, call_tree_node(tree, node), true) = node;
    return true;
}

/* NULL when out of memory */
static const struct numbered_name *number_name(struct call_tree *tree, struct call_name name)
{
    struct numbered_name *known = name.text ? TABLE_OBTAIN(&tree->name_numbers, struct numbered_name, &name) : NULL;
    struct call_name *listed = known && !known->number ? array_append(&tree->names, sizeof(*listed)) : NULL;
    if (listed) {
        *listed = name;
        known->number = (uint32_t)tree->names.count;
    }
    return known && known->number ? known : NULL;
}

uint32_t call_tree_add_built(struct call_tree *tree, uint32_t parent, bool is_kernel)
{
    const struct numbered_name *name = number_name(tree, (struct call_name){texts_take(&tree->texts), is_kernel});
    bool has_no_child = parent == tree->nodes.count;
    uint32_t *slot =
        name && make_room(tree) ? slot_of(tree, (struct call_node){parent, name->number - 1}, has_no_child) : NULL;
    struct call_node *node = slot && !*slot ? array_append(&tree->nodes, sizeof(*node)) : NULL;
    if (node) {
        *node = (struct call_node){parent, name->number - 1};
        *slot = (uint32_t)tree->nodes.count;
    }
    tree->out_of_memory |= !slot || !*slot;
    return slot && *slot ? *slot : parent;
}

static uint32_t find_child(const struct call_tree *tree, uint32_t parent, struct call_name name)
{
    const struct numbered_name *known = table_find(&tree->name_numbers, &name);
    return known && tree->slots ? *slot_of(tree, (struct call_node){parent, known->number - 1}, false) : CALL_TREE_ROOT;
}

uint32_t call_tree_find(const struct call_tree *tree, const char *functions)
{
    uint32_t node = CALL_TREE_ROOT;
    for (const char *rest = functions; rest && *rest; rest += *rest == ';') {
        size_t length = strcspn(rest, ";");
        const char *text = texts_find(&tree->texts, rest, length);
        uint32_t child = find_child(tree, node, (struct call_name){text, false});
        child = child ? child : find_child(tree, node, (struct call_name){text, true});
        if (!child)
            break;
        node = child;
        rest += length;
    }
    return node;
}
