#include "aggregate/change.h"

#include "base/statistics.h"
#include "model/error.h"

#include <math.h>

struct side {
    struct tally values;
    double error; /* of their mean, from within the runs */
    bool is_lower_bound;
};

static struct side side_of(const struct rates *rates)
{
    struct side side = {0};
    for (const struct rate *rate = rates->items; rate < rates->items + rates->count; rate++) {
        tally_add(&side.values, rate->value);
        side.error = error_of_independent(side.error, rate->error / (double)rates->count);
        side.is_lower_bound |= rate->is_lower_bound;
    }
    return side;
}

struct offcpu_change change_of(const struct rates *before, const struct rates *after, double allowance)
{
    const struct side old = side_of(before);
    const struct side new = side_of(after);
    struct offcpu_change change = {old.values.sum / old.values.count, new.values.sum / new.values.count, NAN,
                                   OFFCPU_TREND_UNKNOWN};
    if (isnan(change.before) || isnan(change.after) || old.is_lower_bound || new.is_lower_bound)
        return change;
    struct error_sum error = {0};
    error_add_independent(&error, old.error);
    error_add_independent(&error, new.error);
    /* The spread includes the errors within the runs, but a few runs can agree by chance. */
    double degrees = old.values.count + new.values.count - 2;
    if (degrees > 0)
        error.independent =
            fmax(error.independent, student_95(degrees) * standard_error_between(&old.values, &new.values));
    error_add_shared(&error, allowance * fmax(change.before, change.after));
    change.error = error_bound(error);
    change.trend =
        fabs(change.after - change.before) <= change.error ? OFFCPU_TREND_WITHIN_ERROR : OFFCPU_TREND_CHANGED;
    return change;
}
