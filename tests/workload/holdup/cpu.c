/* Tasks that compete for one CPU. */
#include "holdup.h"

#include <err.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the victim measures for its parent. */
struct turn {
    long long wall_ns;
    long long heavy_ns;
    long long light_ns;
};

static OWN_FRAME void spin_for_good(const char *name)
{
    set_name(name);
    pin(0, last_cpu());
    say_ready();
    for (;;)
        spin(NS_PER_MS);
}

static void set_policy(int policy, int priority)
{
    if (pthread_setschedparam(pthread_self(), policy, &(struct sched_param){.sched_priority = priority}))
        errx(CANNOT_RUN, "cannot change the scheduling policy");
}

void hog(const char *name, int nice)
{
    if (setpriority(PRIO_PROCESS, 0, nice))
        err(CANNOT_RUN, "nice");
    spin_for_good(name);
}

void starved(void)
{
    set_policy(SCHED_IDLE, 0);
    spin_for_good("starved");
}

static long long running_ns(pid_t pid)
{
    return pid ? schedstat_of(pid).running_ns : 0;
}

/* A hog's schedstat is up to date while its CPU runs the reader. */
static OWN_FRAME struct turn compete(long long ns, pid_t heavy, pid_t light)
{
    struct turn before = {now(), running_ns(heavy), running_ns(light)};
    spin(ns);
    return (struct turn){now() - before.wall_ns, running_ns(heavy) - before.heavy_ns,
                         running_ns(light) - before.light_ns};
}

static pid_t ended(pid_t child, int options)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT | options))
        err(1, "wait");
    if (info.si_pid && info.si_status)
        _exit(info.si_status);
    return info.si_pid;
}

static void move_until_ended(pid_t child, pid_t heavy, pid_t light, long long move_ns)
{
    if (first_cpu() == last_cpu())
        errx(CANNOT_RUN, "there is only one CPU");
    /* Otherwise the first task that arrives could keep the other two from following. */
    set_policy(SCHED_FIFO, 1);
    int moves = 0;
    for (nap(move_ns); !ended(child, WNOHANG); nap(move_ns)) {
        int cpu = moves++ % 2 ? last_cpu() : first_cpu();
        pin(heavy, cpu);
        pin(child, cpu);
        pin(light, cpu);
    }
    print_figure("moves", moves);
}

/* The victim is a child, because only a zombie's schedstat has all of its waits. */
void victim(const char *name, long long ns, pid_t heavy, pid_t light, long long move_ns)
{
    struct turn *turn = mmap(NULL, sizeof(*turn), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (turn == MAP_FAILED || child < 0)
        err(1, "cannot start the victim");
    if (!child) {
        set_name(name);
        pin(0, last_cpu());
        *turn = compete(ns, heavy, light);
        _exit(0);
    }
    if (move_ns)
        move_until_ended(child, heavy, light, move_ns);
    ended(child, 0);
    struct schedstat times = schedstat_of(child);
    waitpid(child, NULL, 0);

    print_figure("wall_ns", turn->wall_ns);
    print_figure("running_ns", times.running_ns);
    print_figure("queued_ns", times.queued_ns);
    print_figure("heavy_pid", heavy);
    print_figure("heavy_ns", turn->heavy_ns);
    print_figure("light_pid", light);
    print_figure("light_ns", turn->light_ns);
}
