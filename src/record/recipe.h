/* The options and events that `record` gives to perf. */
#ifndef RECORD_RECIPE_H
#define RECORD_RECIPE_H

#include "record/budget.h"
#include "record/request.h"
#include "record/system.h"

#define MAX_DIALS 2

struct recipe {
    struct words words; /* perf's command line, without what is to be recorded */
    struct dial dials[MAX_DIALS];
    size_t dial_count;
};

/* Complains and returns false if the kernel lacks an event that was asked for. */
bool recipe_init(struct recipe *recipe, const struct request *request, const struct system *system);
void recipe_deinit(struct recipe *recipe);

#endif
