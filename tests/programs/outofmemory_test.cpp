// Memory runs out. The programs must say so, and must not crash.
#include "programs/tools.h"

#include <gmock/gmock.h>

#include <random>

using testing::ContainsRegex;

namespace
{

const QString demo = sourcePath("testdata/demo/relay.data");

class OutOfMemory : public testing::Test
{
protected:
    void SetUp() override
    {
#ifdef __SANITIZE_ADDRESS__
        GTEST_SKIP() << "ASan has its own malloc(), and needs terabytes of address space";
#endif
        SKIP_WITHOUT_TOOLS("gcc");
    }

    static Outcome starved(const QString &moment, const QStringList &command)
    {
        static const QString library =
            compile("gcc -D_GNU_SOURCE -O1 -shared -fPIC", sourcePath("tests/workload/starve.c"), "starve.so");
        return run(command, {{"LD_PRELOAD=" + library, moment}, {}});
    }

    static QStringList reportCommand()
    {
        return {programPath("hotspot-softirq"), "report", "--by", "caller", demo};
    }
    static QStringList parserCommand()
    {
        return {programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", demo};
    }

    static void expectCleanFailure(const Outcome &outcome)
    {
        EXPECT_THAT(outcome.status, testing::AllOf(testing::Gt(0), testing::Lt(127))) << outcome.err;
        EXPECT_THAT(outcome.err, ContainsRegex("Out of memory|Cannot allocate memory"));
    }
};

} // namespace

// Without the sysroot, the workload's binary gets a warning, as one does that could not be mapped.
TEST_F(OutOfMemory, InsideAWarning)
{
    for (const QStringList &command : {reportCommand(), parserCommand()})
        expectCleanFailure(starved("STARVE_IN_WARNING=1", command));
}

// It does not check those of its hash tables.
TEST_F(OutOfMemory, InsideLibdw)
{
    for (int count = 0; count < 10; ++count)
        expectCleanFailure(starved(QString("STARVE_IN_LIBDW=%1").arg(count),
                                   parserCommand() + QStringList{"--sysroot", sourcePath("testdata/demo")}));
}

TEST_F(OutOfMemory, AtAnyAllocation)
{
    std::mt19937 random(1);
    for (QStringList command : {reportCommand(), parserCommand()}) {
        command += {"--sysroot", sourcePath("testdata/demo")};
        const Outcome whole = starved("STARVE_NEVER=1", command);
        const unsigned count = QString::fromStdString(whole.err).section('\n', -1).toUInt();
        ASSERT_GT(count, 1000U) << whole.err;
        for (int i = 0; i < 8; ++i) {
            const QString moment = QString("STARVE_AFTER=%1").arg(random() % count);
            SCOPED_TRACE((command.first() + ' ' + moment).toStdString());
            const Outcome outcome = starved(moment, command);
            if (outcome.status || outcome.out != whole.out)
                expectCleanFailure(outcome);
        }
    }
}

TEST_F(OutOfMemory, BeforeTheStackHasGrown)
{
    for (const QStringList &command : {reportCommand(), parserCommand()})
        expectCleanFailure(starved("STARVE_ROOM=300", command));
}
