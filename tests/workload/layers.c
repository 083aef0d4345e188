/* Spins in known functions: main > outer > between (inlined) > inner, and main > other. The tests compile it. */

/* Milliseconds even at one round a cycle, so that each loop gets its samples. */
#define ROUNDS 20000000

static volatile unsigned sink;

static __attribute__((noinline)) void inner(void)
{
    for (unsigned i = 0; i < ROUNDS; i++)
        sink += i;
}

/* Without a call of its own, a function may have no frame. */
static inline __attribute__((always_inline)) void between(void)
{
    inner();
    for (unsigned i = 0; i < ROUNDS; i++)
        sink ^= i;
}

static __attribute__((noinline)) void outer(void)
{
    between();
    sink++;
}

static __attribute__((noinline)) void other(void)
{
    for (unsigned i = 0; i < ROUNDS; i++)
        sink -= i;
    inner();
    sink++;
}

int main(void)
{
    outer();
    other();
    return 0;
}
