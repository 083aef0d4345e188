/* Spins in known functions: main > outer > between (inlined) > inner, and main > other. The tests compile it. */
#include <time.h>

static volatile unsigned sink;

static __attribute__((noinline)) void inner(void)
{
    for (unsigned i = 0; i < 100000; i++)
        sink += i;
}

/* Without a call of its own, a function may have no frame. */
static inline __attribute__((always_inline)) void between(void)
{
    inner();
    for (unsigned i = 0; i < 100000; i++)
        sink ^= i;
}

static __attribute__((noinline)) void outer(void)
{
    between();
    sink++;
}

static __attribute__((noinline)) void other(void)
{
    for (unsigned i = 0; i < 100000; i++)
        sink -= i;
    inner();
    sink++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 20) {
        outer();
        other();
    }
    return 0;
}
