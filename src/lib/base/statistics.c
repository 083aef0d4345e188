#include "base/statistics.h"

#include "base/saturate.h"

#include <math.h>
#include <stdlib.h>

#define UNSEEN_TAIL_DEVIATIONS 2.0

void tally_add(struct tally *tally, double value)
{
    tally->count++;
    tally->sum += value;
    tally->squares += value * value;
    tally->max = fmax(tally->max, value);
}

double tally_mean(const struct tally *tally)
{
    return tally->count > 0 ? tally->sum / tally->count : 0;
}

double tally_deviation(const struct tally *tally, double draws)
{
    return sqrt(fmax(0, tally->squares - tally->sum * tally->sum / fmax(draws, 1)));
}

double tally_bound(const struct tally *tally, double draws)
{
    return Z_95 * tally_deviation(tally, draws) + UNSEEN_TAIL_DEVIATIONS * tally_mean(tally) * sqrt(tally->count) +
           tally->max;
}

bool values_add(struct array *values, double value)
{
    double *added = array_append(values, sizeof(*added));
    if (added)
        *added = value;
    return added;
}

static int compare_values(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

void values_sort(struct array *values)
{
    array_sort(values, sizeof(double), compare_values);
}

double values_quantile(const struct array *values, double fraction)
{
    if (!values->count)
        return 0;
    return ((const double *)values->items)[lround(fmin(1, fmax(0, fraction)) * (double)(values->count - 1))];
}

double error_of_fraction(double fraction, double samples)
{
    double z_squared = Z_95 * Z_95;
    double centre = (fraction * samples + z_squared / 2) / (samples + z_squared);
    double half_width = Z_95 * sqrt(fraction * (1 - fraction) * samples + z_squared / 4) / (samples + z_squared);
    return fabs(centre - fraction) + half_width;
}

double student_95(double degrees)
{
    return Z_95 + 2.4 / degrees + 8.3 / (degrees * degrees * degrees);
}

double student_99(double degrees)
{
    return 2.576 + (4.92 + (8.83 + (12.1 + 14 / degrees) / degrees) / degrees) / degrees;
}

double standard_error_between(const struct tally *first, const struct tally *second)
{
    double degrees = first->count + second->count - 2;
    double squares =
        first->squares - first->sum * tally_mean(first) + second->squares - second->sum * tally_mean(second);
    return degrees > 0 ? sqrt(fmax(0, squares) / degrees * (1 / first->count + 1 / second->count)) : NAN;
}

uint64_t error_of_borrowing(double variance, double variance_of_all, uint64_t borrowed_ns)
{
    double worth_ns = variance_of_all / fmax(1, (double)borrowed_ns);
    return saturating_round(fmin((double)borrowed_ns, Z_95 * sqrt(variance) + 3 * worth_ns));
}
