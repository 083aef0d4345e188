/* Two functions that hold one mutex, and the waiting that each has caused. */
#include "holdup.h"

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

#define MAX_THREADS 64

struct hold {
    long long asked;
    long long got;
    long long released;
    bool is_long;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long long short_ns;
static long long end;
/* In order, because the mutex guards them. */
static struct hold *holds;
static size_t hold_count;

static void hold(bool is_long)
{
    long long asked = now();
    pthread_mutex_lock(&mutex);
    long long got = now();
    /* A nap costs no CPU, but cannot be short. */
    (short_ns < NS_PER_MS ? spin : nap)(is_long ? 3 * short_ns : short_ns);
    holds[hold_count++] = (struct hold){asked, got, now(), is_long};
    pthread_mutex_unlock(&mutex);
}

static OWN_FRAME void hold_long(void)
{
    hold(true);
}

static OWN_FRAME void hold_short(void)
{
    hold(false);
}

static void *take_turns(void *seed)
{
    set_name("contender");
    while (now() < end) {
        /* In a fixed order, each function would always have the same waiters. */
        (rand_r(seed) % 2 ? hold_long : hold_short)();
        /* Otherwise this thread would have the mutex again before a waiter is awake. */
        nap(short_ns / 10);
    }
    return NULL;
}

/* Each wait is shared among the holds that it overlaps. */
static void print_caused_waiting(void)
{
    long long caused_ns[2] = {0};
    long long waited_ns = 0;
    for (size_t i = 0; i < hold_count; i++) {
        long long asked = holds[i].asked;
        waited_ns += holds[i].got - asked;
        for (size_t j = i; j-- > 0 && holds[j].released > asked;)
            caused_ns[holds[j].is_long] += holds[j].released - (holds[j].got > asked ? holds[j].got : asked);
    }
    print_figure("holds", (long long)hold_count);
    print_figure("waited_ns", waited_ns);
    print_figure("long_ns", caused_ns[true]);
    print_figure("short_ns", caused_ns[false]);
}

void holders(int threads, long long hold_ns, long long ns)
{
    if (threads < 1 || threads > MAX_THREADS || hold_ns < 1)
        errx(2, "bad number of threads or length of a hold");
    short_ns = hold_ns;
    holds = calloc((size_t)(ns / hold_ns + threads + 1), sizeof(*holds));
    if (!holds)
        err(1, "calloc");
    end = now() + ns;
    pthread_t contenders[MAX_THREADS];
    unsigned seeds[MAX_THREADS];
    for (int i = 0; i < threads; i++) {
        seeds[i] = (unsigned)i;
        contenders[i] = start(take_turns, &seeds[i]);
    }
    for (int i = 0; i < threads; i++)
        pthread_join(contenders[i], NULL);
    print_caused_waiting();
    free(holds);
}
