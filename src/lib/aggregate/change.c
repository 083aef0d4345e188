#include "aggregate/change.h"

#include "model/error.h"

#include <math.h>

struct offcpu_change change_of(const struct rate *before, const struct rate *after, double allowance)
{
    struct offcpu_change change = {before->value, after->value, NAN, OFFCPU_TREND_UNKNOWN};
    if (isnan(before->value) || isnan(after->value) || before->is_lower_bound || after->is_lower_bound)
        return change;
    struct error_sum error = {0};
    error_add_independent(&error, before->error);
    error_add_independent(&error, after->error);
    error_add_shared(&error, allowance * fmax(before->value, after->value));
    change.error = error_bound(error);
    change.trend =
        fabs(after->value - before->value) <= change.error ? OFFCPU_TREND_WITHIN_ERROR : OFFCPU_TREND_CHANGED;
    return change;
}
