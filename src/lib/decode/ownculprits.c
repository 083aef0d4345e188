#include "decode/ownculprits.h"

#include "base/saturate.h"
#include "decode/ownnumbers.h"

#include <string.h>

static unsigned char *put_text(unsigned char *at, struct text text, size_t length)
{
    if (length)
        memcpy(at, text.at, length);
    return at + length;
}

unsigned char *own_culprit_append(unsigned char *end, const struct own_culprit *culprit)
{
    size_t name_length = at_most(text_length(culprit->name), OWN_MAX_CULPRIT_NAME);
    size_t cgroup_length = text_length(culprit->cgroup) <= OWN_MAX_CGROUP ? text_length(culprit->cgroup) : 0;
    end = own_put_number(end, culprit->role, 1);
    end = own_put_number(end, (uint32_t)culprit->pid, sizeof(culprit->pid));
    end = own_put_number(end, (uint32_t)culprit->tid, sizeof(culprit->tid));
    end = own_put_number(end, culprit->ns, sizeof(culprit->ns));
    end = own_put_number(end, culprit->step_us, sizeof(culprit->step_us));
    end = own_put_number(own_put_number(end, name_length, 1), cgroup_length, 1);
    return put_text(put_text(end, culprit->name, name_length), culprit->cgroup, cgroup_length);
}

bool own_culprit_take(struct text *list, struct own_culprit *culprit)
{
    struct text rest = *list;
    if (text_length(rest) < OWN_CULPRIT_NUMBERS_SIZE)
        return false;
    culprit->role = (enum own_role)own_take_number(&rest, 1);
    culprit->pid = (int32_t)own_take_number(&rest, sizeof(culprit->pid));
    culprit->tid = (int32_t)own_take_number(&rest, sizeof(culprit->tid));
    culprit->ns = own_take_number(&rest, sizeof(culprit->ns));
    culprit->step_us = (uint32_t)own_take_number(&rest, sizeof(culprit->step_us));
    size_t name_length = own_take_number(&rest, 1);
    size_t cgroup_length = own_take_number(&rest, 1);
    if (text_length(rest) < name_length + cgroup_length)
        return false;
    culprit->name = (struct text){rest.at, rest.at + name_length};
    culprit->cgroup = (struct text){culprit->name.end, culprit->name.end + cgroup_length};
    list->at = culprit->cgroup.end;
    return true;
}
