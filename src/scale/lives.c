#include "scale/lives.h"

#include <stdlib.h>

struct current_life {
    uint64_t key;
    struct life *life;
};

void lives_init(struct lives *lives)
{
    *lives = (struct lives){0};
    table_init(&lives->by_thread, sizeof(uint64_t), sizeof(struct current_life));
}

void lives_deinit(struct lives *lives)
{
    while (lives->newest) {
        struct life *older = lives->newest->older;
        free(lives->newest);
        lives->newest = older;
    }
    table_deinit(&lives->by_thread, NULL);
}

static struct life *begin_life(struct lives *lives, const struct step *step)
{
    struct life *life = malloc(sizeof(*life));
    if (!life)
        return NULL;
    *life = (struct life){.older = lives->newest, .is_running = true, .running_since = lives->start};
    if (step->type == STEP_THREAD_START) {
        life->first_run = step->place;
        life->running_since = step->place.time;
        lives->born_count++;
    }
    return lives->newest = life;
}

static void stop_running(struct life *life, uint64_t time)
{
    life->finished_runs_ns = life_ran_ns(life, time);
    life->is_running = false;
    life->has_switched = true;
}

static void start_running(struct life *life, const struct offcpu_place *place)
{
    /* Until its first switch, a thread was taken to be running. */
    if (!life->has_switched && life->first_run.time)
        life->first_run = *place;
    if (!life->has_switched || !life->is_running)
        life->running_since = place->time;
    life->is_running = life->has_switched = true;
}

struct life *lives_follow(struct lives *lives, const struct step *step)
{
    uint64_t time = step->place.time;
    if (!lives->start)
        lives->start = time;
    if (time > lives->end)
        lives->end = time;

    struct current_life *current = table_obtain(&lives->by_thread, &(uint64_t){thread_key(step->tid, step->place.cpu)});
    if (current && (!current->life || step->type == STEP_THREAD_START))
        current->life = begin_life(lives, step);
    struct life *life = current ? current->life : NULL;
    if (!life || life->ended_at)
        return life;

    lives->has_switch_records |= step->type == STEP_SWITCH_IN || step->type == STEP_SWITCH_OUT;
    if (step->type == STEP_SWITCH_IN) {
        start_running(life, &step->place);
    } else if (step->type == STEP_SWITCH_OUT || (step->type == STEP_SCHED_SWITCH && lives->has_switch_records)) {
        stop_running(life, time);
    } else if (step->type == STEP_THREAD_END) {
        stop_running(life, time);
        life->ended_at = time;
    }
    return life;
}

uint64_t life_ran_ns(const struct life *life, uint64_t now)
{
    return life->finished_runs_ns + (life->is_running && now > life->running_since ? now - life->running_since : 0);
}

uint64_t life_charge_start(const struct life *life, uint64_t previous, uint64_t now)
{
    uint64_t start = previous ? previous : life->first_run.time;
    return start && start <= now && now - start <= MAX_LOOKBACK_NS ? start : now;
}
