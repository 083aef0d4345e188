/* Stands in for the live view in a build that lacked the tools for BPF. */
#include "top/top.h"

#include "os/errors.h"

#include <stdlib.h>

int top_run(const struct top_options *options)
{
    (void)options;
    print_error("top", "This build has no BPF collector. docs/building.md lists what that needs.");
    print_error("top", TOP_ALTERNATIVE);
    return EXIT_FAILURE;
}
