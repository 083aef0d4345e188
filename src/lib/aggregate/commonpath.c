#include "aggregate/commonpath.h"

#include <string.h>

/* The path up to the end of the function after `start`; or an empty text if it does not go on from there. */
static struct text one_further(const char *path, struct text start)
{
    size_t length = text_length(start);
    if (length && (strncmp(path, start.at, length) != 0 || path[length] != ';'))
        return text_of("");
    const char *function = path + length + (length > 0);
    return (struct text){path, function + strcspn(function, ";")};
}

static bool are_equal(struct text first, struct text second)
{
    return text_length(first) == text_length(second) && memcmp(first.at, second.at, text_length(first)) == 0;
}

/* Boyer and Moore's vote: if any has a majority, it is this. */
static struct text candidate_after(const struct array *paths, struct text start)
{
    struct text candidate = text_of("");
    double lead = 0;
    ARRAY_FOR_EACH (const struct weighted_path, each, paths) {
        const struct text next = one_further(each->path, start);
        lead += are_equal(next, candidate) ? (double)each->weight : -(double)each->weight;
        if (lead < 0) {
            candidate = next;
            lead = -lead;
        }
    }
    return candidate;
}

struct text common_path(const struct array *paths, double share)
{
    for (struct text start = text_of("");;) {
        const struct text candidate = candidate_after(paths, start);
        double weight = 0;
        double all = 0;
        ARRAY_FOR_EACH (const struct weighted_path, each, paths) {
            all += (double)each->weight;
            weight += are_equal(one_further(each->path, start), candidate) ? (double)each->weight : 0;
        }
        if (!text_length(candidate) || weight <= share * all)
            return start;
        start = candidate;
    }
}
