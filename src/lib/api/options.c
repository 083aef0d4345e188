/* The values of --charge and --fold, which every host takes. */
#include "base/numbers.h"
#include "model/kinds.h"

#include <string.h>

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
    if (parse_duration(value, OFFCPU_MAX_FOLD_NS, &options->fold_ns))
        return NULL;
    return "--fold takes 0, or a time of at most 10s with its unit: ns, us, ms or s.";
}
