/* Stands in for perfparser/ in a build with -DWITH_QT=OFF, which records and reads ftrace text. */
#include "passes.h"

struct offcpu_survey *read_first_pass(int descriptor, const struct pass_options *options, struct failure *failure)
{
    read_second_pass(descriptor, options, NULL, failure);
    return NULL;
}

bool read_second_pass(int descriptor, const struct pass_options *options, struct offcpu_ledger *ledger,
                      struct failure *failure)
{
    (void)descriptor, (void)options, (void)ledger;
    return fail(failure, "This build cannot read perf.data, because it was made with -DWITH_QT=OFF.");
}

/* C reports each lack of memory as a failure. */
void exit_when_out_of_memory(void) {}
