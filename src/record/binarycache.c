#include "record/binarycache.h"

#include "os/errors.h"
#include "os/output.h"
#include "record/caller.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_build(const char *path, const struct binary *binary)
{
    struct elf_file file = elf_file_open(open_below("", "%s", path));
    bool matches = is_same_build(&file.id, &binary->id);
    elf_file_close(&file);
    return matches;
}

/* Makes the folders below the home that lead to the path's last part. */
static void make_folders(const char *home, char *path)
{
    for (char *slash = path + strlen(home); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* The file is CACHE/PATH/ID/elf, and CACHE/.build-id/I/D is a link to its folder. Sets errno on failure. */
static bool add(const char *home, const struct binary *binary)
{
    const char *id = binary->id.text;
    char link[PATH_MAX];
    char target[PATH_MAX];
    char file[PATH_MAX];
    char linked_file[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(link, PATH_MAX, "%s/.debug/.build-id/%.2s/%s", home, id, id + 2) >= PATH_MAX ||
        snprintf(target, PATH_MAX, "../..%s/%s", binary->path, id) >= PATH_MAX ||
        snprintf(file, PATH_MAX, "%s/.debug%s/%s/elf", home, binary->path, id) >= PATH_MAX ||
        snprintf(linked_file, PATH_MAX, "%s/elf", link) >= PATH_MAX)
        return false;
    if (has_build(linked_file, binary))
        return true;

    /* It may have been overwritten since it ran. */
    errno = ESTALE;
    if (!binary_is_unchanged(binary))
        return false;
    make_folders(home, file);
    make_folders(home, link);
    if (!has_build(file, binary) && !output_copy(binary->descriptor, file, S_IRUSR | S_IWUSR))
        return false;
    unlink(link);
    return symlink(target, link) == 0 || has_build(linked_file, binary);
}

static void add_all(const char *home, const struct binaries *binaries, bool is_whole_machine)
{
    for (size_t i = 0; i < binaries->all.count; i++) {
        const struct binary *binary = binaries_at(binaries, i);
        if (binary->descriptor < 0 || !*binary->id.text || *binary->path != '/')
            continue;
        /* One that is still at its path needs no copy today, and a home that is read-only is common. */
        bool is_here = has_build(binary->path, binary);
        if (!(is_here && is_whole_machine) && !add(home, binary) && !is_here)
            print_failure(
                binary->path,
                "Warning: it will have no lines and no inlined functions, for it cannot be saved in %s/.debug: %s",
                home, strerror(errno));
    }
}

/* A static program cannot ask the name services, and then knows only the local accounts. */
static const struct passwd *find_account(uid_t user)
{
#ifdef IS_STATIC
    FILE *accounts = fopen("/etc/passwd", "re");
    const struct passwd *account = NULL;
    while (accounts && (account = fgetpwent(accounts)) && account->pw_uid != user)
        continue;
    if (accounts)
        fclose(accounts);
    return account;
#else
    return getpwuid(user);
#endif
}

/* Ours, or that of sudo's caller */
static const char *cache_home(void)
{
    struct caller caller;
    bool has_caller = find_caller(&caller) && caller.user != 0;
    const char *home = has_caller ? NULL : getenv("HOME");
    const struct passwd *account = home && *home ? NULL : find_account(has_caller ? caller.user : geteuid());
    return home && *home ? home : account ? account->pw_dir : "/nonexistent";
}

void add_cache_folders(struct arguments *folders)
{
    /* Under sudo, `record` fills the caller's cache, and perf root's. */
    arguments_add(folders, "%s/.debug", cache_home());
    const char *home = getenv("HOME");
    if (home && strcmp(home, cache_home()) != 0)
        arguments_add(folders, "%s/.debug", home);
}

void cache_binaries(const struct binaries *binaries, bool is_whole_machine)
{
    struct caller caller;
    bool has_caller = find_caller(&caller) && caller.user != 0;
    const char *home = cache_home();
    /* With root's rights, a link in the caller's home could lead anywhere. */
    gid_t group = getegid();
    if (has_caller && (setegid(caller.group) || seteuid(caller.user)))
        print_failure(home, "Warning: the binaries cannot be saved: %s", strerror(errno));
    else
        add_all(home, binaries, is_whole_machine);
    if (has_caller && (seteuid(0) || setegid(group)))
        print_error("seteuid", strerror(errno));
}
