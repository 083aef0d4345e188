#include "flight/saves.h"

#include "flight/savedfiles.h"
#include "record/caller.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define NS_PER_US 1000
#define SAVER_NICE 10

bool saves_open(struct saves *saves)
{
    return (saves->files = saved_files_new(saves->request->output, saves->request->kept_files));
}

void saves_close(struct saves *saves)
{
    saves_reap(saves, true);
    saved_files_free(saves->files);
    saves->files = NULL;
}

static void print_loss(const struct saves *saves, const char *cause)
{
    print_failure(saves->request->output, "%s. This save is lost, and recording goes on.", cause);
}

/* The service comes first, and under a limit on memory the recorder comes before us. */
static void step_back(void)
{
    /* So no BPF program outlives the recorder. */
    closefrom(STDERR_FILENO + 1);
    if (getpriority(PRIO_PROCESS, 0) < SAVER_NICE)
        setpriority(PRIO_PROCESS, 0, SAVER_NICE);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static void save(const struct saves *saves, struct keeper *keeper, const struct window *window)
{
    const struct schedule *schedule = &keeper->schedule;
    const char *draft = saved_files_draft(saves->files);
    time_t time = (time_t)((window->wall_time + (window->to - window->from)) / NS_PER_S);
    bool is_of_storm = schedule->worst.end && schedule_storm_level(schedule);
    char path[PATH_MAX];
    bool is_written = keeper_write(keeper, window, draft, &(struct window_totals){0});
    if (is_written)
        give_to_caller(draft);
    if (is_written && saved_files_add(saves->files, time, is_of_storm, path))
        saves->tell(path, &schedule->worst, schedule->since);
    else
        print_loss(saves, strerror(errno));
    unlink(draft);
}

void saves_start(struct saves *saves, struct keeper *keeper, const struct window *window)
{
    saved_files_begin(saves->files);
    pid_t child = fork();
    if (child < 0) {
        print_loss(saves, strerror(errno));
    } else if (child) {
        saves->child = child;
    } else {
        step_back();
        save(saves, keeper, window);
        _exit(EXIT_SUCCESS);
    }
}

uint64_t saves_reap(struct saves *saves, bool waits)
{
    int status;
    struct rusage usage;
    if (!saves->child || wait4(saves->child, &status, waits ? 0 : WNOHANG, &usage) != saves->child)
        return 0;
    saves->child = 0;
    if (status) {
        const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failed";
        char path[PATH_MAX];
        unlink(saved_files_draft(saves->files));
        if (saved_files_latest(saves->files, path))
            print_failure(path, "Saved, but the search for its incident has ended early: %s.", cause);
        else
            print_loss(saves, cause);
    }
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}
