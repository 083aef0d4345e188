/* The user who called sudo, and who is to own what `record` leaves. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct caller {
    uid_t user;
    gid_t group;
};

/* Returns false unless we are root through sudo. */
bool find_caller(struct caller *caller);

/* A file, or a folder with all in it. Follows no link. A failure is a warning. */
void give_to_caller(const char *path);
