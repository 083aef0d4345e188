/* The values of --charge and --fold, which every host takes. */
#include "base/cursor.h"
#include "model/kinds.h"

const char *offcpu_kind_list(void)
{
    return KIND_NAMES;
}

const char *offcpu_parse_charge(const char *value, struct offcpu_charge_options *options)
{
    options->kinds = 0;
    if (strcmp(value, "none") == 0 || parse_kinds(value, &options->kinds))
        return NULL;
    return "--charge takes a comma-separated list of " KIND_NAMES ", or none.";
}

const char *offcpu_parse_fold(const char *value, struct offcpu_charge_options *options)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    uint64_t unit_ns = 1;
    options->fold_ns = 0;
    for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++, unit_ns *= 1000) {
        struct text rest = text_of(value);
        uint64_t whole;
        if (!text_take_number(&rest, 10, OFFCPU_MAX_FOLD_NS / unit_ns, &whole))
            continue;
        uint64_t tenths_of_ns = text_skip(&rest, ".") ? text_take_fraction(&rest, 10 * unit_ns) : 0;
        options->fold_ns = whole * unit_ns + (tenths_of_ns + 5) / 10;
        if (strcmp(value, "0") == 0 ||
            (rest.at[-1] != '.' && text_equals(rest, units[i]) && options->fold_ns <= OFFCPU_MAX_FOLD_NS))
            return NULL;
    }
    return "--fold takes 0, or a time of at most 10s with its unit: ns, us, ms or s.";
}
