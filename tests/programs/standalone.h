// Records programs that are built here, and reads the files where no binary is in reach.
#pragma once

#include "programs/livebpf.h"

#include <QRegularExpression>

class LiveStandalone : public LiveBpf
{
protected:
    // Without frame pointers, so that only the tables lead on.
    static QString build(const QString &name, const QString &options = {}, const QString &compiler = "cc",
                         const QString &source = "unusual.c")
    {
        QString program = scratchPath(name);
        const Outcome outcome =
            shell(compiler + " -O2 -g -D_GNU_SOURCE -fomit-frame-pointer -fno-optimize-sibling-calls " + options +
                      R"( -o "$1" "$2")",
                  {program, sourcePath("tests/workload/" + source)});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return program;
    }

    static void mustRecord(const QStringList &arguments)
    {
        const Outcome outcome = record(arguments);
        ASSERT_EQ(outcome.status, 0) << outcome.err;
    }

    static QString wallStacks(const QString &file = path())
    {
        const Outcome outcome = run({programPath("hotspot-softirq"), "report", "--format", "folded", "--wall",
                                     "--sysroot", "/nonexistent", "--debug", "/nonexistent", file});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.out;
    }

    // Of the time in the stacks that match `among`, the part in those that match `pattern` too.
    static double share(const QString &stacks, const QString &pattern, const QString &among = R"(\[wait\] sleep)")
    {
        double all = 0;
        double some = 0;
        for (const QString &line : stacks.split('\n').filter(QRegularExpression(among))) {
            all += line.section(' ', -1).toDouble();
            some += line.contains(QRegularExpression(pattern)) ? line.section(' ', -1).toDouble() : 0;
        }
        EXPECT_GT(all, 0) << stacks.toStdString();
        return some / all;
    }
};

#define EXPECT_MOSTLY(stacks, ...) EXPECT_GT(share(stacks, __VA_ARGS__), 0.9) << (stacks).toStdString()
