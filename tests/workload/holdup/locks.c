/* Sleeps that are all futexes to the kernel: for a mutex, an rwlock and a condition. */
#include "holdup.h"

#include <err.h>
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#define EXPIRIES 10

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static pthread_mutex_t work_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_came = PTHREAD_COND_INITIALIZER;
static bool has_work;
static atomic_bool is_last_round;
static sem_t round_ended;
static pthread_barrier_t both_have_one;

static OWN_FRAME void wait_for_work(void)
{
    pthread_mutex_lock(&work_mutex);
    while (!has_work)
        pthread_cond_wait(&work_came, &work_mutex);
    has_work = false;
    pthread_mutex_unlock(&work_mutex);
}

static void give_work(void)
{
    pthread_mutex_lock(&work_mutex);
    has_work = true;
    pthread_mutex_unlock(&work_mutex);
    pthread_cond_signal(&work_came);
}

static OWN_FRAME void wait_for_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static OWN_FRAME void wait_for_rwlock(void)
{
    static bool writes;
    writes = !writes;
    if (writes)
        pthread_rwlock_wrlock(&rwlock);
    else
        pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
}

static long long sleep_in(void (*wait)(void))
{
    long long before = sleep_clock();
    wait();
    return sleep_clock() - before;
}

static void *wait_in_turn(void *unused)
{
    set_name("waiter");
    long long condition_ns = 0;
    long long mutex_ns = 0;
    long long rwlock_ns = 0;
    long long rounds = 0;
    for (bool is_last = false; !is_last; rounds++) {
        condition_ns += sleep_in(wait_for_work);
        is_last = is_last_round;
        mutex_ns += sleep_in(wait_for_mutex);
        rwlock_ns += sleep_in(wait_for_rwlock);
        sem_post(&round_ended);
    }
    print_figure("rounds", rounds);
    print_figure("condition_ns", condition_ns);
    print_figure("mutex_ns", mutex_ns);
    print_figure("rwlock_ns", rwlock_ns);
    return unused;
}

void locks(long long hold_ns, long long ns)
{
    set_name("keeper");
    /* Waking another CPU takes as long as a short wait, and is neither clearly sleep nor clearly not. */
    pin(0, last_cpu());
    sem_init(&round_ended, 0, 0);
    pthread_t waiter = start(wait_in_turn, NULL);
    for (long long end = now() + ns; !is_last_round; sem_wait(&round_ended)) {
        is_last_round = now() > end;
        pthread_mutex_lock(&mutex);
        pthread_rwlock_wrlock(&rwlock);
        nap(4 * hold_ns);
        give_work();
        nap(2 * hold_ns);
        pthread_mutex_unlock(&mutex);
        nap(hold_ns);
        pthread_rwlock_unlock(&rwlock);
    }
    pthread_join(waiter, NULL);
}

static OWN_FRAME void *wait_in_vain(void *ns)
{
    set_name("impatient");
    pin(0, last_cpu());
    long long before = sleep_clock();
    for (int i = 0; i < EXPIRIES; i++) {
        struct timespec limit;
        clock_gettime(CLOCK_REALTIME, &limit);
        long long limit_ns = limit.tv_nsec + *(long long *)ns;
        limit = (struct timespec){limit.tv_sec + limit_ns / (1000 * NS_PER_MS), limit_ns % (1000 * NS_PER_MS)};
        if (pthread_mutex_timedlock(&mutex, &limit) != ETIMEDOUT)
            errx(1, "the wait did not expire");
    }
    print_figure("mutex_ns", sleep_clock() - before);
    return NULL;
}

void expire(long long ns)
{
    pthread_mutex_lock(&mutex);
    pthread_join(start(wait_in_vain, &ns), NULL);
    pthread_mutex_unlock(&mutex);
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_have_one);
    pthread_mutex_lock(second);
}

static void *lock_forwards(void *unused)
{
    set_name("forwards");
    take_both(&mutex, &other_mutex);
    return unused;
}

static void *lock_backwards(void *unused)
{
    set_name("backwards");
    take_both(&other_mutex, &mutex);
    return unused;
}

static void *stay_idle(void *unused)
{
    set_name("idler");
    pthread_barrier_wait(&both_have_one);
    wait_for_work();
    return unused;
}

void deadlock(void)
{
    pthread_barrier_init(&both_have_one, NULL, 4);
    start(lock_forwards, NULL);
    start(lock_backwards, NULL);
    start(stay_idle, NULL);
    pthread_barrier_wait(&both_have_one);
    say_ready();
    pause();
}
