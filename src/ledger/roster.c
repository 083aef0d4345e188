#include "ledger/roster.h"

struct move {
    uint64_t time;
    text_id cgroup;
};

void roster_init(struct roster *roster, struct texts *texts)
{
    *roster = (struct roster){.texts = texts};
    table_init(&roster->members, sizeof(uint64_t), sizeof(struct member));
}

static void deinit_member(void *member)
{
    array_deinit(&((struct member *)member)->cgroups);
}

void roster_deinit(struct roster *roster)
{
    table_deinit(&roster->members, deinit_member);
}

static const struct member *find(const struct roster *roster, int32_t tid)
{
    return table_find(&roster->members, &(uint64_t){(uint32_t)tid});
}

struct member *roster_obtain(struct roster *roster, int32_t tid)
{
    if (roster->latest && roster->latest->tid == tid)
        return roster->latest;
    size_t count = roster->members.count;
    struct member *member = roster->latest = table_obtain(&roster->members, &(uint64_t){(uint32_t)tid});
    roster->out_of_memory |= !member;
    if (member && roster->members.count > count) {
        member->pid = member->tid = tid;
        member->name = tid ? NO_TEXT : texts_intern(roster->texts, "swapper");
    }
    return member;
}

static void note_cgroup(struct roster *roster, struct member *member, const struct step *step)
{
    member->cgroup_source = step->record->cgroup;
    roster->has_cgroups = true;
    text_id cgroup = texts_intern(roster->texts, step->record->cgroup);
    if (member->cgroups.count && member_cgroup(member, UINT64_MAX) == cgroup)
        return;
    struct move *move = array_append(&member->cgroups, sizeof(*move));
    if (move)
        *move = (struct move){step->place.time, cgroup};
    else
        roster->out_of_memory = true;
}

struct member *roster_step(struct roster *roster, const struct step *step)
{
    struct member *member = roster_obtain(roster, step->tid);
    if (!member || step->type == STEP_LOST)
        return member;
    if (step->place.pid > 0)
        member->pid = step->place.pid;
    if (step->record->cgroup && step->record->cgroup != member->cgroup_source)
        note_cgroup(roster, member, step);

    if (step->type == STEP_COMM && step->tid) {
        member->name = texts_intern(roster->texts, step->comm);
    } else if (step->type == STEP_THREAD_START && step->place.time && step->record->parent > 0) {
        /* Only the parent's process is known, and most threads bear their leader's name. */
        const struct member *parent = find(roster, step->record->parent);
        member->name = parent ? parent->name : NO_TEXT;
    }
    return member;
}

struct offcpu_thread roster_thread(const struct roster *roster, int32_t tid)
{
    const struct member *member = find(roster, tid);
    return (struct offcpu_thread){member ? member->pid : tid, tid,
                                  member ? texts_get(roster->texts, member->name) : NULL};
}

text_id member_cgroup(const struct member *member, uint64_t time)
{
    const struct move *moves = member->cgroups.items;
    size_t count = member->cgroups.count;
    while (count > 1 && moves[count - 1].time > time)
        count--;
    return count ? moves[count - 1].cgroup : NO_TEXT;
}
