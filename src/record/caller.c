#include "record/caller.h"

#include "base/numbers.h"
#include "os/errors.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_id(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable);
    return text && parse_number(text, UINT32_MAX - 1, id);
}

bool find_caller(struct caller *caller)
{
    uint64_t user;
    uint64_t group;
    if (geteuid() != 0 || !read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group))
        return false;
    *caller = (struct caller){(uid_t)user, (gid_t)group};
    return true;
}

void give_to_caller(const char *path)
{
    struct caller caller;
    FTS *tree =
        find_caller(&caller) ? fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;
    if (!tree)
        return;
    /* A folder comes after its files, so that the caller cannot exchange one of them first. */
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D && lchown(entry->fts_path, caller.user, caller.group))
            print_failure(entry->fts_path, "Warning: it stays root's: %s", strerror(errno));
    }
    fts_close(tree);
}
