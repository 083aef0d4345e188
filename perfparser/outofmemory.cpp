#include "passes.h"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

// No catch can do this. Qt passes a warning on in a destructor, and a binary that could not be mapped gets one.
void exit_when_out_of_memory()
{
    static const std::terminate_handler abortAsUsual = std::set_terminate([] {
        try {
            if (std::current_exception())
                throw;
        } catch (const std::bad_alloc &) {
            std::fputs("hotspot-softirq: Out of memory.\n", stderr);
            std::_Exit(EXIT_FAILURE);
        } catch (...) {
            abortAsUsual();
        }
        abortAsUsual();
    });
}
