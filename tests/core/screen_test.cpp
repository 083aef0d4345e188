// The layout of the one screen, whatever its opening takes.
#include "core/sums.h"

extern "C" {
#include "output/onescreen.h"
}

#include <memory>

using testing::HasSubstr;
using testing::Not;

namespace
{

size_t openingLines;

bool printFiller(page *to, const summary *)
{
    for (size_t i = 0; i < openingLines; ++i)
        fputs("filler\n", to->out);
    to->has_text = to->lacks_gloss = true;
    return true;
}

class Screen : public Sums
{
protected:
    void SetUp() override
    {
        Sums::SetUp();
        static const char names[] = "abcdefghijklmnopqrstuvwxyz";
        for (int tid = 10; tid < 30; ++tid) {
            name(tid, names + tid - 10);
            add(OWN_EVENT_TIMES, tid, 0, 9 * ms, {{OWN_NS, 2 * ms}, {OWN_RUN_QUEUE_NS, ms}});
            add(OWN_EVENT_SOFTIRQ, tid, ms, 2 * ms, {{OWN_NS, ms}, {OWN_VECTOR, static_cast<uint64_t>(tid % 10)}});
        }
        status(9 * ms, OWN_IS_LAST);
        report({}, {sizeof(offcpu_wait_query), true, false});
    }

    std::string print(size_t lines, size_t warningCount) const
    {
        std::string cause = "It is wrong.";
        for (int i = 0; i < 30; ++i)
            cause += " Really.";
        cause += " The cure.";
        const std::vector<offcpu_message> warnings(warningCount, {OFFCPU_WARNING, cause.c_str()});
        summary warned = *results();
        warned.statement.messages = warnings.data();
        warned.statement.message_count = warnings.size();

        char *bytes = nullptr;
        size_t size = 0;
        page to{};
        to.out = open_memstream(&bytes, &size);
        openingLines = lines;
        section_printer *const opening[] = {printFiller, nullptr};
        EXPECT_TRUE(print_screen(&to, &warned, opening));
        fclose(to.out);
        const std::unique_ptr<char, decltype(&free)> owner(bytes, free);
        return {bytes, size};
    }
};

size_t countOf(const std::string &text, const std::string &part)
{
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at)
        ++count;
    return count;
}

} // namespace

TEST_F(Screen, FitsAndAccountsForEveryWarning)
{
    for (size_t lines = 1; lines <= 33; ++lines) {
        for (const size_t warnings : {0U, 1U, 4U, 60U}) {
            const std::string text = print(lines, warnings);
            EXPECT_LE(countOf(text, "\n"), 45U) << text;
            const size_t shown = countOf(text, "Warning: It is wrong.");
            if (shown != warnings) {
                EXPECT_THAT(text, HasSubstr("for " + std::to_string(warnings - shown) + " more reason"));
            }
            EXPECT_EQ(countOf(text, "The cure.") + countOf(text, "... (see --full)\n"), shown) << text;
        }
    }
}

TEST_F(Screen, HasThreadsAndSoftirqsBelowTheLongestOpening)
{
    // Of the 13 lines, the gloss takes 1, the ending 3, the softirqs 4, and the threads 3 beside their rows.
    const std::string text = print(32, 1);
    EXPECT_THAT(text, HasSubstr("Warning: It is wrong."));
    EXPECT_THAT(text, testing::ContainsRegex("The busiest threads, 2 of 20.*Softirqs.*the largest 1 of 10"));
}

TEST_F(Screen, SaysWhichSectionsHadNoRoom)
{
    EXPECT_THAT(print(33, 60), HasSubstr("--full adds the threads, interrupts, "));
    EXPECT_THAT(print(2, 1), testing::AllOf(HasSubstr("The cure."), Not(HasSubstr("adds the threads"))));
}
