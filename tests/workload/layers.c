/* Spins in known functions: main > outer > between (inlined) > inner, and main > other. The tests compile it. */
#include <time.h>

/* By time, since one loop can be several times as fast as another. */
#define SPIN(change)                                                                                                   \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 80; clock() < end;)                                                  \
        for (unsigned i = 0; i < 100000; i++)                                                                          \
    sink change i

static volatile unsigned sink;

static __attribute__((noinline)) void inner(void)
{
    SPIN(+=);
}

/* Without a call of its own, a function may have no frame. */
static inline __attribute__((always_inline)) void between(void)
{
    inner();
    SPIN(^=);
}

static __attribute__((noinline)) void outer(void)
{
    between();
    sink++;
}

static __attribute__((noinline)) void other(void)
{
    SPIN(-=);
    inner();
    sink++;
}

int main(void)
{
    outer();
    other();
    return 0;
}
