#include "top/viewer.h"

#include "os/errors.h"
#include "top/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_WAITING 2
#define PATIENCE_S 1

void viewer_init(struct viewer *viewer, const struct top_options *options)
{
    *viewer = (struct viewer){
        options, .view = {.groups = {options->grouping, .order = options->order}, .slow_ns = options->request.slow_ns}};
    /* A job in the background would be stopped as soon as it touched the terminal. */
    if (options->prints_json || !isatty(STDOUT_FILENO) || tcgetpgrp(STDOUT_FILENO) != getpgrp())
        return;
    viewer->keyboard = fopen("/dev/tty", "re");
    int nothing = viewer->keyboard && isatty(STDIN_FILENO) ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
}

static bool print_interval(struct viewer *viewer, bool is_first)
{
    const struct live_view *view = &viewer->view;
    struct page page = {stdout, .max_threads = viewer->options->max_threads, .width = LINE_WIDTH,
                        .has_text = !is_first};
    bool is_printed = viewer->options->prints_json ? print_live_json(&page, view->summary, &view->groups)
                                                   : print_live_tables(&page, view, is_first);
    errno = is_printed ? errno : ENOMEM;
    return is_printed && !fflush(stdout) && !ferror(stdout);
}

/* Returns false once there will be no more. */
static bool take_interval(struct viewer *viewer)
{
    struct live_interval *interval;
    if (read(viewer->mailbox[0], &interval, sizeof(struct live_interval *)) <= 0)
        return false;
    bool is_first = !viewer->shown;
    interval_free(viewer->shown);
    viewer->shown = interval;
    if (!live_view_take(&viewer->view, interval_summarize(interval)))
        viewer->error = ENOMEM;
    else if (!viewer->screen && !viewer->has_quit && !print_interval(viewer, is_first))
        viewer->error = errno;
    viewer->has_quit |= viewer->error != 0;
    viewer->waiting_count--;
    return true;
}

static void *show_intervals(void *context)
{
    struct viewer *viewer = context;
    pthread_sigmask(SIG_UNBLOCK, screen_signals(&(sigset_t){0}), NULL);
    for (;;) {
        bool is_drawn = viewer->screen && !viewer->has_quit;
        if (is_drawn && !screen_draw(viewer->screen, &viewer->view))
            viewer->error = ENOMEM;
        struct pollfd sources[] = {{viewer->mailbox[0], POLLIN, 0},
                                   {is_drawn ? fileno(viewer->keyboard) : -1, POLLIN, 0}};
        poll(sources, 2, -1);
        if (is_drawn && (sources[1].revents & (POLLHUP | POLLERR) || !screen_take_keys(viewer->screen, &viewer->view)))
            viewer->has_quit = true;
        if (sources[0].revents && !take_interval(viewer))
            return NULL;
    }
}

bool viewer_start(struct viewer *viewer)
{
    if (pipe2(viewer->mailbox, O_CLOEXEC))
        return print_failure("top", "%s", strerror(errno));
    viewer->screen = viewer->keyboard ? screen_open(viewer->keyboard) : NULL;
    /* Only the thread that draws may get these. */
    if (viewer->screen)
        pthread_sigmask(SIG_BLOCK, screen_signals(&(sigset_t){0}), NULL);
    int error = pthread_create(&viewer->thread, NULL, show_intervals, viewer);
    if (error)
        screen_close(viewer->screen);
    return !error || print_failure("top", "%s", strerror(error));
}

/* A pipe that nobody reads must not make us deaf to signals. */
static void join(struct viewer *viewer, const struct signals *signals)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_S;
    if (!pthread_timedjoin_np(viewer->thread, NULL, &until))
        return;
    pthread_sigmask(SIG_SETMASK, &signals->original_mask, NULL);
    pthread_join(viewer->thread, NULL);
}

bool viewer_finish(struct viewer *viewer, const struct signals *signals)
{
    close(viewer->mailbox[1]);
    join(viewer, signals);
    close(viewer->mailbox[0]);
    screen_close(viewer->screen);
    /* The screen has gone, and with it the figures of a run that ended by itself. */
    if (viewer->screen && !viewer->has_quit && viewer->view.summary && !print_interval(viewer, true))
        viewer->error = errno;
    if (viewer->keyboard)
        fclose(viewer->keyboard);
    live_view_deinit(&viewer->view);
    interval_free(viewer->shown);
    return !viewer->error || viewer->error == EPIPE || print_failure("top", "%s", strerror(viewer->error));
}

bool viewer_has_room(const struct viewer *viewer)
{
    return viewer->waiting_count < MAX_WAITING;
}

void viewer_show(struct viewer *viewer, struct live_interval *interval)
{
    viewer->waiting_count++;
    if (write(viewer->mailbox[1], &interval, sizeof(struct live_interval *)) < 0)
        interval_free(interval);
}

bool viewer_has_quit(const struct viewer *viewer)
{
    return viewer->has_quit;
}
