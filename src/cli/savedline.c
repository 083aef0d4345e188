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

void print_saved_line(const char *path, const struct slowness *worst, uint64_t since)
{
    struct reading reading;
    if (reading_init(&reading, path, new_ledger_for_incidents(), &(struct pass_options){.expects_stacks = true},
                     &(struct report_filters){0})) {
        struct sentence sentence = slowness_sentence(worst);
        ARRAY_FOR_EACH (const struct listed_incident, listed, &ledger_summary(reading.ledger)->incidents.items) {
            /* The earlier ones have a file of their own. */
            if (listed->incident->end > since) {
                sentence = incident_sentence(listed);
                break;
            }
        }
        print_error(path, sentence.text);
    }
    reading_deinit(&reading);
}
