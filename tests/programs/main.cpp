// A hypervisor that stops the CPU in the middle of a live recording spoils it, so such a failure is tried again.
#include <gtest/gtest.h>

#include <chrono>
#include <fstream>

#include <sys/wait.h>
#include <unistd.h>

namespace
{

constexpr int maxAttempts = 6;
constexpr double harmlessStolenShare = 0.01;

double stolenSeconds()
{
    const int stealColumn = 8;
    std::ifstream statistics("/proc/stat");
    std::string title;
    double ticks = 0;
    statistics >> title;
    for (int column = 0; column < stealColumn; ++column)
        statistics >> ticks;
    return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

bool passesInAChild()
{
    const pid_t child = fork();
    if (child == 0)
        std::exit(RUN_ALL_TESTS());
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    if (GTEST_FLAG_GET(filter).find("Live") == std::string::npos)
        return RUN_ALL_TESTS();

    for (int attempt = 0; attempt < maxAttempts; ++attempt) {
        const auto start = std::chrono::steady_clock::now();
        const double stolenBefore = stolenSeconds();
        if (passesInAChild())
            return 0;
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        const double stolenShare = (stolenSeconds() - stolenBefore) / elapsed.count();
        if (stolenShare < harmlessStolenShare)
            break;
        std::fprintf(stderr, "The hypervisor took %.0f%% of a CPU during that attempt.\n", 100 * stolenShare);
    }
    return 1;
}
