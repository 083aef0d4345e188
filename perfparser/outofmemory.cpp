#include "outofmemory.h"

#include "passes.h"

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>

#include <unistd.h>

namespace
{

using Action = struct sigaction;

// Linux's usual vm.mmap_min_addr
constexpr uintptr_t unmappedLowBytes = 65536;

volatile std::sig_atomic_t exitStatus;
Action usualOnAbort;
Action usualOnFault;

[[noreturn]] void sayAndExit()
{
    constexpr std::string_view message = "Out of memory.\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
    _exit(exitStatus);
}

void handleCrash(int number, siginfo_t *info, void * /*context*/)
{
    const bool isNullPointer = number == SIGSEGV && reinterpret_cast<uintptr_t>(info->si_addr) < unmappedLowBytes;
    if (errno == ENOMEM && (number == SIGABRT || isNullPointer))
        sayAndExit();
    sigaction(number, number == SIGABRT ? &usualOnAbort : &usualOnFault, nullptr);
    // A fault comes again by itself, with its address.
    if (info->si_code <= 0)
        std::raise(number);
}

} // namespace

void exitIfCrashedForMemory(int status)
{
    exitStatus = status;
    Action action{};
    action.sa_sigaction = handleCrash;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGABRT, &action, &usualOnAbort);
    sigaction(SIGSEGV, &action, &usualOnFault);
}

void exit_when_out_of_memory()
{
    exitIfCrashedForMemory(EXIT_FAILURE);
    // No catch can do this. Qt passes a warning on in a destructor, and a binary that could not be mapped gets one.
    static const std::terminate_handler abortAsUsual = std::set_terminate([] {
        try {
            if (std::current_exception())
                throw;
        } catch (const std::bad_alloc &) {
            sayAndExit();
        } catch (...) {
            abortAsUsual();
        }
        abortAsUsual();
    });
}
