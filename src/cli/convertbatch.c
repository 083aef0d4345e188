#include "cli/convertbatch.h"

#include "os/errors.h"
#include "os/signals.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct batch {
    size_t job_count;
    size_t finished_count;
    size_t failed_count;
    struct job *running[MAX_PARALLEL];
    size_t running_count;
    int shown_percent; /* -1 while the terminal's line is empty */
};

static void clear_progress(struct batch *batch)
{
    if (batch->shown_percent >= 0)
        fputs("\r\033[K", stderr);
    batch->shown_percent = -1;
}

static void update_progress(struct batch *batch)
{
    double done = (double)batch->finished_count;
    for (size_t i = 0; i < batch->running_count; i++)
        done += batch->running[i]->progress.fraction;
    int percent = (int)(100 * done / (double)batch->job_count);
    if (percent != batch->shown_percent && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rConverting: %d%%", percent);
        batch->shown_percent = percent;
    }
}

static void finish(struct batch *batch, struct job *job)
{
    clear_progress(batch);
    bool is_written = job_finish(job);
    batch->finished_count++;
    batch->failed_count += !is_written;

    char news[64];
    snprintf(news, sizeof(news), "%s (%zu of %zu).", is_written ? "Written" : "Not converted", batch->finished_count,
             batch->job_count);
    print_error(is_written ? job->output : job->input, news);
}

/* Returns a signal's number, or 0. */
static int advance(struct batch *batch, const struct signals *signals)
{
    struct pollfd news[MAX_PARALLEL + 1] = {{signals->descriptor, POLLIN, 0}};
    for (size_t i = 0; i < batch->running_count; i++)
        news[i + 1] = (struct pollfd){batch->running[i]->stream, POLLIN, 0};
    poll(news, batch->running_count + 1, -1);

    const struct stop_request request = news[0].revents ? signals_take(signals) : (struct stop_request){0};
    if (request.signal && !request.is_ignored)
        return request.signal;
    for (size_t i = batch->running_count; i-- > 0;) {
        if (news[i + 1].revents && !job_copy(batch->running[i])) {
            finish(batch, batch->running[i]);
            batch->running[i] = batch->running[--batch->running_count];
        }
    }
    return 0;
}

int run_batch(struct job *jobs, size_t job_count, size_t parallel, const struct arguments *parser_command)
{
    struct batch batch = {.job_count = job_count, .shown_percent = -1};
    struct signals signals;
    signals_hold(&signals);
    int signal = 0;
    for (struct job *next = jobs; !signal && batch.finished_count < job_count;) {
        if (next == jobs + job_count || batch.running_count == parallel) {
            update_progress(&batch);
            signal = advance(&batch, &signals);
        } else if (job_start(next, parser_command)) {
            batch.running[batch.running_count++] = next++;
        } else {
            finish(&batch, next++);
        }
    }

    for (size_t i = 0; i < batch.running_count; i++) {
        batch.running[i]->error = EINTR;
        finish(&batch, batch.running[i]);
    }
    signals_release(&signals);
    if (signal)
        return STATUS_SIGNALLED + signal;
    return batch.failed_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
