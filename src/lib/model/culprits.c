#include "model/culprits.h"

#include <stdio.h>

static const char *frame_of(struct texts *texts, const struct culprit_key *key)
{
    static const char *const marks[] = {"behind", "held by", "woken by", "memory", "upstream"};
    char frame[1024];
    bool is_limit = key->name && key->cgroup;
    snprintf(frame, sizeof(frame), "[%s] %s%s%s", marks[key->reason],
             key->name                     ? key->name
             : key->comm                   ? key->comm
             : key->reason == BLAME_MEMORY ? "page fault or reclaim"
                                           : "?",
             is_limit ? " in " : "", is_limit ? key->cgroup : "");
    frame[whole_characters(frame, strlen(frame))] = '\0';
    texts_add_frame(texts, frame, true);
    return texts_take(texts);
}

const struct culprit *culprits_obtain(struct table *culprits, struct texts *texts, const struct culprit_key *key)
{
    struct culprit *culprit = TABLE_OBTAIN(culprits, struct culprit, key);
    if (culprit && !culprit->frame && (culprit_is_known(key) || key->reason == BLAME_MEMORY))
        culprit->frame = frame_of(texts, key);
    return culprit;
}
