#include "symbols/jitmap.h"

#include "base/cursor.h"
#include "base/saturate.h"
#include "os/files.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_BITS 14
#define MAX_CODE_SIZE (16 << 20)
/* With 24 bytes each. From then on, no name is sure. */
#define MAX_ENTRIES (1 << 20)
#define MAX_MAP_SIZE (1 << 30)

/* A line has one for each page that it covers. */
struct jit_entry {
    uint64_t start;
    uint32_t size;
    uint32_t line;    /* its offset */
    uint32_t earlier; /* on that page, from 1 */
};

struct page {
    uint64_t number;
    uint32_t latest;
};

void jit_map_init(struct jit_map *map, const struct search *search, const struct relatives *relatives,
                  time_t recording_start)
{
    *map = (struct jit_map){
        .folder = -1, .user = geteuid(), .earliest = recording_start, .file = -1, .settled_count = SIZE_MAX};
    struct running_process process = {0};
    size_t index = 0;
    while (index < relatives->count && !find_running_process(relatives->pids[index], search->recording_end, &process))
        index++;
    if (index == relatives->count)
        process = (struct running_process){.user = (uid_t)-1};
    else if (!index)
        map->earliest = process.start - 2;
    /* The id that it had in its container has ended with it. */
    else if (process.inner_pid != relatives->pids[index])
        return;
    map->user = process.user;
    snprintf(map->name, sizeof(map->name), "perf-%ld.map", index ? (long)*relatives->pids : process.inner_pid);
    map->folder = open_folder_below(process.root, "/tmp");
}

static void forget(struct jit_map *map)
{
    if (map->file >= 0)
        close(map->file);
    map->file = -1;
    map->read_size = 0;
    array_deinit(&map->entries);
    table_deinit(&map->pages);
}

void jit_map_deinit(struct jit_map *map)
{
    forget(map);
    if (map->folder >= 0)
        close(map->folder);
}

static bool take_hex(struct text *line, uint64_t max, uint64_t *number)
{
    text_skip(line, "0x");
    bool is_taken =
        text_take_number(line, 16, max, number) && text_length(*line) && (*line->at == ' ' || *line->at == '\t');
    text_skip_blanks(line);
    return is_taken;
}

/* Leaves the name in the line. */
static bool take_range(struct text *line, uint64_t *start, uint64_t *size)
{
    return take_hex(line, INT64_MAX, start) && take_hex(line, MAX_CODE_SIZE, size) && *size;
}

static void add_line(struct jit_map *map, struct text line, uint64_t offset)
{
    uint64_t start;
    uint64_t size;
    if (!take_range(&line, &start, &size))
        return;
    for (uint64_t number = start >> PAGE_BITS;
         number <= (start + size - 1) >> PAGE_BITS && map->entries.count < MAX_ENTRIES; number++) {
        struct page *page = TABLE_OBTAIN(&map->pages, struct page, &number);
        struct jit_entry *entry = page ? array_append(&map->entries, sizeof(*entry)) : NULL;
        if (!entry)
            return;
        *entry = (struct jit_entry){start, (uint32_t)size, (uint32_t)offset, page->latest};
        page->latest = (uint32_t)map->entries.count;
    }
}

static bool read_last_bytes(const struct jit_map *map, char *bytes)
{
    size_t size = at_most(map->read_size, sizeof(map->last_bytes));
    memset(bytes, 0, sizeof(map->last_bytes));
    return read_at(map->file, bytes, size, map->read_size - size);
}

static void read_lines(struct jit_map *map)
{
    char chunk[65536];
    for (ssize_t size;
         map->read_size < MAX_MAP_SIZE && (size = pread(map->file, chunk, sizeof(chunk), (off_t)map->read_size)) > 0;) {
        const char *at = chunk;
        for (const char *end; (end = memchr(at, '\n', (size_t)(chunk + size - at))); at = end + 1)
            add_line(map, (struct text){at, end}, map->read_size + (size_t)(at - chunk));
        /* A line that is still being written waits. One that fills the chunk is passed over. */
        if (at == chunk && size < (ssize_t)sizeof(chunk))
            break;
        map->read_size += at == chunk ? sizeof(chunk) : (size_t)(at - chunk);
    }
    read_last_bytes(map, map->last_bytes);
}

static bool is_its_own(const struct jit_map *map, const struct stat *status)
{
    return status->st_mtime >= map->earliest &&
           (map->user == (uid_t)-1 || status->st_uid == map->user || !status->st_uid);
}

bool jit_map_refresh(struct jit_map *map)
{
    struct stat named;
    struct stat held;
    char last_bytes[sizeof(map->last_bytes)];
    bool is_named = !fstatat(map->folder, map->name, &named, AT_SYMLINK_NOFOLLOW) && is_its_own(map, &named);
    if (map->file >= 0 &&
        ((is_named && !fstat(map->file, &held) && !is_same_inode(&named, &held)) || !read_last_bytes(map, last_bytes) ||
         memcmp(last_bytes, map->last_bytes, sizeof(last_bytes)) != 0)) {
        forget(map);
        map->settled_count = map->settled_count == SIZE_MAX ? SIZE_MAX : 0;
    }
    if (map->file < 0 && is_named)
        map->file = open_in_folder(map->folder, map->name);
    const uint64_t before = map->read_size;
    if (map->file >= 0 && !fstat(map->file, &held) && is_its_own(map, &held) && (uint64_t)held.st_size > before)
        read_lines(map);
    return map->read_size > before;
}

static bool read_name(const struct jit_map *map, const struct jit_entry *entry, char name[MAX_NAME_SIZE])
{
    char stored[MAX_NAME_SIZE];
    ssize_t length = pread(map->file, stored, sizeof(stored) - 1, entry->line);
    stored[length > 0 ? length : 0] = '\0';
    struct text line = {stored, stored + strcspn(stored, "\r\n")};
    uint64_t start;
    uint64_t size;
    if (!take_range(&line, &start, &size) || start != entry->start || size != entry->size)
        return false;
    snprintf(name, MAX_NAME_SIZE, "%.*s", (int)text_length(line), line.at);
    return true;
}

bool jit_map_find(const struct jit_map *map, uint64_t address, char name[MAX_NAME_SIZE])
{
    const struct jit_entry *entries = map->entries.items;
    const struct page *page = table_find(&map->pages, &(uint64_t){address >> PAGE_BITS});
    bool is_found = false;
    *name = '\0';
    if (map->entries.count >= MAX_ENTRIES || map->read_size >= MAX_MAP_SIZE)
        return false;
    for (uint32_t number = page ? page->latest : 0; number; number = entries[number - 1].earlier) {
        char other[MAX_NAME_SIZE];
        if (address - entries[number - 1].start >= entries[number - 1].size)
            continue;
        if (!read_name(map, &entries[number - 1], is_found ? other : name))
            return false;
        if (is_found && strcmp(name, other) != 0)
            *name = '\0';
        is_found = true;
        if (number <= map->settled_count || !*name)
            break;
    }
    return is_found;
}
