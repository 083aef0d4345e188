/*
 * Threads that are held up in known ways. Each load prints what its own clocks or schedstat measured, as JSON.
 *
 *   holdup hog NAME NICE           Spins on the last CPU. Prints "ready".
 *   holdup starved                 The same with the lowest weight that there is.
 *   holdup victim NAME MS          Spins on that CPU.
 *   holdup behind PID PID MS       The same, and also prints how long those two hogs ran meanwhile.
 *   holdup moved PID PID MS        The same, while all three are moved to another CPU every 20 ms.
 *   holdup locks US MS             One thread waits for a condition, a mutex and an rwlock in turn, for 4, 2 and 1
 *                                  times US.
 *   holdup holders THREADS US MS   hold_long() and hold_short() keep one mutex for 3 and 1 times US. Prints the
 *                                  waiting that each has caused.
 *   holdup expire MS               Waits ten times that long for a mutex, in vain, on the last CPU.
 *   holdup deadlock                Two threads wait for each other's mutex, and a third for work. Prints "ready".
 *   holdup calls MS                Sleeps that long in each kind of system call.
 *   holdup requests COUNT MS       A server sleeps that long in several ways, within its requests and between them.
 *                                  A sink reads as many, and answers none.
 *   holdup faults FILE MS          Maps FILE, and reads its pages at random.
 *
 * Those that print "ready" run until they are killed, or for a minute. The status is 77 if the machine lacks something.
 */
#include "holdup.h"

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define MOVE_NS (20 * NS_PER_MS)

static bool is_load(char **argv, const char *name, int argument_count)
{
    int count = 0;
    while (argv[count])
        count++;
    return count == argument_count + 2 && strcmp(argv[1], name) == 0;
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    /* Otherwise each nap is 50 us longer. */
    prctl(PR_SET_TIMERSLACK, 1);
    long long ns = number(argv[argc - 1]) * NS_PER_MS;
    if (is_load(argv, "hog", 2))
        hog(argv[2], number(argv[3]));
    else if (is_load(argv, "starved", 0))
        starved();
    else if (is_load(argv, "victim", 2))
        victim(argv[2], ns, 0, 0, 0);
    else if (is_load(argv, "behind", 3))
        victim("victim", ns, number(argv[2]), number(argv[3]), 0);
    else if (is_load(argv, "moved", 3))
        victim("victim", ns, number(argv[2]), number(argv[3]), MOVE_NS);
    else if (is_load(argv, "locks", 2))
        locks(number(argv[2]) * NS_PER_US, ns);
    else if (is_load(argv, "holders", 3))
        holders(number(argv[2]), number(argv[3]) * NS_PER_US, ns);
    else if (is_load(argv, "expire", 1))
        expire(ns);
    else if (is_load(argv, "deadlock", 0))
        deadlock();
    else if (is_load(argv, "calls", 1))
        calls(ns);
    else if (is_load(argv, "requests", 2))
        requests(number(argv[2]), ns);
    else if (is_load(argv, "faults", 2))
        faults(argv[2], ns);
    else
        errx(2, "usage: holdup LOAD [ARGUMENT...]");
    end_figures();
    return 0;
}
