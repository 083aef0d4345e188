// An ordinary program to profile: inlined C++ and C, a shared library, threads, a fork and a deep stack.
#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" unsigned first_spin(unsigned rounds);

namespace
{

volatile unsigned sink;

[[gnu::noinline]] void sortNumbers()
{
    std::vector<unsigned> numbers(20000);
    std::generate(numbers.begin(), numbers.end(), std::minstd_rand(sink));
    std::sort(numbers.begin(), numbers.end(), [](unsigned left, unsigned right) { return left % 977 < right % 977; });
    sink = std::accumulate(numbers.begin(), numbers.end(), 0U);
}

[[gnu::noinline]] void countWords()
{
    std::map<std::string, unsigned> counts;
    for (unsigned i = 0; i < 5000; ++i)
        ++counts[std::to_string(i * i % 1009)];
    sink = static_cast<unsigned>(counts.size());
}

template <int Depth>
[[gnu::noinline]] void descend()
{
    if constexpr (Depth > 0)
        descend<Depth - 1>();
    else
        sink = first_spin(300000);
}

[[gnu::noinline]] void work(std::chrono::milliseconds duration)
{
    for (const auto end = std::chrono::steady_clock::now() + duration; std::chrono::steady_clock::now() < end;) {
        sortNumbers();
        countWords();
        descend<20>();
        for (int i = 0; i < 2000; ++i)
            getppid();
    }
}

} // namespace

int main(int argc, char **argv)
{
    const std::chrono::milliseconds duration(argc > 1 ? std::stoi(argv[1]) : 200);
    const pid_t child = fork();
    std::thread thread(work, duration);
    work(duration);
    thread.join();
    if (child > 0)
        waitpid(child, nullptr, 0);
}
