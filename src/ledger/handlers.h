/* What softirqs spent their time on, from the clock samples inside them. */
#ifndef OFFCPU_LEDGER_HANDLERS_H
#define OFFCPU_LEDGER_HANDLERS_H

#include "ledger/subtotal.h"
#include "survey/survey.h"

struct handlers {
    struct texts *texts;
    struct table shares;
    bool has_symbols;
    bool out_of_memory;
};

void handlers_init(struct handlers *handlers, struct texts *texts);
void handlers_deinit(struct handlers *handlers);

void handlers_sample(struct handlers *handlers, const struct pairer *pairer, const struct step *step);
/* Shares a softirq's line out among its handlers, as new lines. Returns false when out of memory. */
bool handlers_split(const struct handlers *handlers, const struct offcpu_survey *survey,
                    const struct offcpu_line *whole, struct array *lines);

#endif
