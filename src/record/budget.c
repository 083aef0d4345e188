#include "record/budget.h"

#include <math.h>

#define NS_PER_S 1e9

/* A burst of this much of a second's budget passes, so that a start-up does not count as a load. */
#define BURST_SHARE 0.1
#define SMALLEST_BURST 20

/* Coming back takes longer and a lower rate than dropping, so that a load at the limit does not flap. */
#define CALM_WINDOW_NS 250000000
#define CALM_SHARE 0.5

static double rate_limit(const struct dial *dial, size_t level)
{
    return dial->max_rate * pow(dial->rate_step, (double)level);
}

bool dial_is_cheapest(const struct dial *dial)
{
    return dial->level == dial->last_level;
}

static void start_window(struct dial *dial)
{
    dial->window_start = dial->time;
    dial->count_at_window_start = dial->count;
}

void dial_update(struct dial *dial, uint64_t time_ns, uint64_t count)
{
    double seconds = (double)(time_ns - dial->time) / NS_PER_S;
    double events = (double)(count - dial->count);
    dial->time = time_ns;
    dial->count = count;

    double limit = rate_limit(dial, dial->level);
    dial->debt = dial_is_cheapest(dial) ? 0 : fmax(0, dial->debt + events - limit * seconds);
    if (dial->debt > fmax(SMALLEST_BURST, BURST_SHARE * limit)) {
        dial->level++;
        dial->debt = 0;
        start_window(dial);
    } else if (time_ns - dial->window_start >= CALM_WINDOW_NS) {
        double rate = (double)(count - dial->count_at_window_start) * NS_PER_S / (double)(time_ns - dial->window_start);
        while (dial->level && rate < CALM_SHARE * rate_limit(dial, dial->level - 1))
            dial->level--;
        start_window(dial);
    }
}
