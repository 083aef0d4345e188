#include "cli/savedline.h"

#include "aggregate/results.h"
#include "api/ledger.h"
#include "cli/reading.h"
#include "output/sentences.h"

/* For a request that is too short for an incident, or no slower than the others */
static struct sentence slowness_sentence(const struct slowness *slow)
{
    struct sentence sentence = {""};
    const struct cell length = amount((double)(slow->end - slow->start));
    const char *bound = slow->is_open ? "over " : "";
    if (slow->port)
        say(&sentence, "A request to port %u took %s%s. ", slow->port, bound, length.text);
    else if (slow->end)
        say(&sentence, "Thread %d took %s%s to get back to its input. ", slow->tid, bound, length.text);
    say(&sentence, slow->end ? "The report finds no incident in that." : "No incident.");
    return sentence;
}

/* The worst that has no file yet. One that has been open for long comes last, since it would head every file. */
static const struct listed_incident *worst_new_incident(const struct array *incidents, uint64_t since)
{
    const struct listed_incident *lasting = NULL;
    ARRAY_FOR_EACH (const struct listed_incident, listed, incidents) {
        const struct incident *incident = listed->incident;
        if (incident->end <= since)
            continue;
        if (!incident->is_open || incident->end - incident->longest_ns + SHORTEST_LONG_POLL_NS >= since)
            return listed;
        lasting = lasting ? lasting : listed;
    }
    return lasting;
}

void print_saved_line(const char *path, const struct slowness *worst, uint64_t since)
{
    struct reading reading;
    if (reading_init(&reading, path, new_ledger_for_incidents(), &(struct pass_options){.expects_stacks = true},
                     &(struct report_filters){0})) {
        const struct listed_incident *listed =
            worst_new_incident(&ledger_summary(reading.ledger)->incidents.items, since);
        print_error(path, (listed ? incident_sentence(listed) : slowness_sentence(worst)).text);
    }
    reading_deinit(&reading);
}
