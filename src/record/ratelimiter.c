#include "record/ratelimiter.h"

#include <math.h>

#define NS_PER_S 1e9

/* A burst of this much of a second's limit passes, so that a start-up does not count as a load. */
#define BURST_SHARE 0.1
#define SMALLEST_BURST 20

/* Coming back takes longer and a lower rate than dropping, so that a load at the limit does not flap. */
#define CALM_WINDOW_NS 250000000
#define CALM_SHARE 0.5

static double rate_limit(const struct rate_limiter *limiter, size_t level)
{
    return limiter->max_rate * pow(limiter->rate_step, (double)level);
}

bool limiter_is_cheapest(const struct rate_limiter *limiter)
{
    return limiter->level == limiter->last_level;
}

static void start_window(struct rate_limiter *limiter)
{
    limiter->window_start = limiter->time;
    limiter->count_at_window_start = limiter->count;
}

void limiter_update(struct rate_limiter *limiter, uint64_t time_ns, uint64_t count)
{
    double seconds = (double)(time_ns - limiter->time) / NS_PER_S;
    double events = (double)(count - limiter->count);
    limiter->time = time_ns;
    limiter->count = count;

    double limit = rate_limit(limiter, limiter->level);
    limiter->excess = limiter_is_cheapest(limiter) ? 0 : fmax(0, limiter->excess + events - limit * seconds);
    if (limiter->excess > fmax(SMALLEST_BURST, BURST_SHARE * limit)) {
        limiter->level++;
        limiter->excess = 0;
        start_window(limiter);
    } else if (time_ns - limiter->window_start >= CALM_WINDOW_NS) {
        double rate =
            (double)(count - limiter->count_at_window_start) * NS_PER_S / (double)(time_ns - limiter->window_start);
        while (limiter->level && rate < CALM_SHARE * rate_limit(limiter, limiter->level - 1))
            limiter->level--;
        start_window(limiter);
    }
}
