#include "bpf/bell.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t smallest_ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

/* By edges, since the event of a CPU that has gone stays ready. */
static bool watch(const struct bell *bell, int event)
{
    return !epoll_ctl(bell->descriptor, EPOLL_CTL_ADD, event, &(struct epoll_event){EPOLLIN | EPOLLET, {0}});
}

/* The kernel overwrites a ring that is mapped only for reading, so it never fills. */
static bool map_clock(struct bell *bell, int clock)
{
    void **page = array_append(&bell->pages, sizeof(*page));
    if (!page)
        return false;
    *page = mmap(NULL, smallest_ring_size(), PROT_READ, MAP_SHARED, clock, 0);
    bell->pages.count -= *page == MAP_FAILED;
    return *page != MAP_FAILED;
}

void bell_open(struct bell *bell, const struct ring *rings, unsigned count)
{
    bell->descriptor = epoll_create1(EPOLL_CLOEXEC);
    bell->is_open = bell->descriptor >= 0;
    for (const struct ring *ring = rings; ring < rings + count && bell->is_open; ring++) {
        if (ring->page && ring->clock >= 0 &&
            !(map_clock(bell, ring->clock) && watch(bell, ring->clock) && watch(bell, ring->owner)))
            bell_close(bell);
    }
}

void bell_close(struct bell *bell)
{
    ARRAY_FOR_EACH (void *, page, &bell->pages)
        munmap(*page, smallest_ring_size());
    array_deinit(&bell->pages);
    if (bell->is_open)
        close(bell->descriptor);
    bell->is_open = false;
}
