#include "decode/recordevents.h"

#include "decode/frames.h"

#include <string.h>

void catalog_name_event(struct catalog *catalog, struct event_info *info, const char *name)
{
    static const char *const own[] = {THINNED_ENTRY,     COUNTED_ENTRY, THINNED_EXIT, CALIBRATION,
                                      SWITCH_WITH_CHAIN, BARE_SWITCH,   WAKEUP,       NULL};
    static const char *const adaptive[] = {SOFTIRQ_ENTRY, SOFTIRQ_EXIT, THREAD_EXIT, NULL};
    static const char *const trackers[] = {"dummy:*", "dummy", NULL};
    info->has_internal_name = is_one_of(name, own);
    info->has_adaptive_name = is_one_of(name, adaptive);
    info->is_dummy = is_one_of(name, trackers);
    catalog->has_internal_names |= info->has_internal_name;
    catalog->is_adaptive |= strcmp(name, THINNED_ENTRY) == 0;
}

/* An adaptive recording turns its events on and off with the rate. */
bool catalog_is_internal(const struct catalog *catalog, const struct event_info *info)
{
    return info->own || info->has_internal_name || (info->has_adaptive_name && catalog->is_adaptive) ||
           (info->is_dummy && catalog->has_internal_names);
}
