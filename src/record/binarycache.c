#include "record/binarycache.h"

#include "os/errors.h"
#include "os/output.h"
#include "record/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_build(const char *path, const struct binary *binary)
{
    struct stat status;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    struct build_id id;
    bool matches = read_build_id(descriptor, &id) && strcmp(id.text, binary->id.text) == 0;
    close(descriptor);
    return matches;
}

static bool is_at_its_path(const struct binary *binary)
{
    struct stat here;
    return *binary->id.text ? has_build(binary->path, binary)
                            : stat(binary->path, &here) == 0 && here.st_ino == binary->inode;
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
    struct build_id now;
    errno = ESTALE;
    if (!read_build_id(binary->descriptor, &now) || strcmp(now.text, id) != 0)
        return false;
    make_folders(home, file);
    make_folders(home, link);
    if (!has_build(file, binary) && !output_copy(binary->descriptor, file, S_IRUSR | S_IWUSR))
        return false;
    unlink(link);
    return symlink(target, link) == 0 || has_build(linked_file, binary);
}

static void add_all(const char *home, const struct binaries *binaries)
{
    ARRAY_FOR_EACH (const struct binary, binary, &binaries->files) {
        if (binary->descriptor < 0)
            continue;
        bool is_here = is_at_its_path(binary);
        if (!*binary->id.text && !is_here)
            print_error(binary->path, "Warning: it has no build ID, and here that path is another file or none. Its "
                                      "functions will have wrong names or none, unless --sysroot leads to a copy.");
        /* One that is still at its path needs no copy today, and a home that is read-only is common. */
        if (*binary->id.text && !(is_here && binaries->is_whole_machine) && !add(home, binary) && !is_here)
            print_failure(binary->path,
                          "Warning: its functions will have no names, for it cannot be saved in %s/.debug: %s", home,
                          strerror(errno));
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

const char *cache_home(void)
{
    struct caller caller;
    bool has_caller = find_caller(&caller) && caller.user != 0;
    const char *home = has_caller ? NULL : getenv("HOME");
    const struct passwd *account = home && *home ? NULL : find_account(has_caller ? caller.user : geteuid());
    return home && *home ? home : account ? account->pw_dir : "/nonexistent";
}

void cache_binaries(const struct binaries *binaries)
{
    struct caller caller;
    bool has_caller = find_caller(&caller) && caller.user != 0;
    const char *home = cache_home();
    /* With root's rights, a link in the caller's home could lead anywhere. */
    gid_t group = getegid();
    if (has_caller && (setegid(caller.group) || seteuid(caller.user)))
        print_failure(home, "Warning: the binaries cannot be saved: %s", strerror(errno));
    else
        add_all(home, binaries);
    if (has_caller && (seteuid(0) || setegid(group)))
        print_error("seteuid", strerror(errno));
}
