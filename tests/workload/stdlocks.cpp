// Usage: stdlocks locks US MS
// The load of that name in holdup/main.c, with the locks of C++.
extern "C" {
#include "holdup/holdup.h"
}

#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

namespace
{

std::mutex mutex;
std::shared_mutex rwlock;

// Rounds that the keeper has begun, and that the waiter has ended.
std::mutex roundMutex;
std::condition_variable roundChanged;
long long begun;
long long ended;

void advance(long long &round)
{
    {
        const std::lock_guard guard(roundMutex);
        ++round;
    }
    roundChanged.notify_all();
}

void waitUntilPast(const long long &round, long long number)
{
    std::unique_lock guard(roundMutex);
    roundChanged.wait(guard, [&] { return round > number; });
}

template <typename Wait>
long long sleepIn(Wait wait)
{
    const long long before = sleep_clock();
    wait();
    return sleep_clock() - before;
}

void waitInTurn(long long rounds)
{
    set_name("waiter");
    long long conditionNs = 0;
    long long mutexNs = 0;
    long long rwlockNs = 0;
    for (long long round = 0; round < rounds; ++round) {
        conditionNs += sleepIn([round] { waitUntilPast(begun, round); });
        mutexNs += sleepIn([] { const std::lock_guard guard(mutex); });
        rwlockNs += sleepIn([] { const std::shared_lock guard(rwlock); });
        advance(ended);
    }
    print_figure("condition_ns", conditionNs);
    print_figure("mutex_ns", mutexNs);
    print_figure("rwlock_ns", rwlockNs);
    end_figures();
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const long long holdNs = std::stoll(argv[2]) * NS_PER_US;
    const long long rounds = std::stoll(argv[3]) * NS_PER_MS / (7 * holdNs);
    pin(0, last_cpu());
    std::thread waiter(waitInTurn, rounds);
    for (long long round = 0; round < rounds; ++round) {
        mutex.lock();
        rwlock.lock();
        nap(4 * holdNs);
        advance(begun);
        nap(2 * holdNs);
        mutex.unlock();
        nap(holdNs);
        rwlock.unlock();
        waitUntilPast(ended, round);
    }
    waiter.join();
}
