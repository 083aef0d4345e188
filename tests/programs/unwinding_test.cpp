// The recorder's stacks and names. The right ones are those of the workloads' sources.
#include "programs/standalone.h"

#include <QSysInfo>

using testing::HasSubstr;

namespace
{

const QString fromStart = "^[^;]*;_start;.*;main;";

} // namespace

TEST_F(LiveStandalone, AStackOf50KilobytesIsWhole)
{
    const QString program = build("deep");
    mustRecord({"--", program, "deep", "100"});
    EXPECT_MOSTLY(wallStacks(), fromStart + "(descend;){100}planted;");
    mustRecord({"--", program, "thread", "100"});
    EXPECT_MOSTLY(wallStacks(), "^[^[]*;in_thread;(descend;){100}planted;", "planted");
}

TEST_F(LiveStandalone, AStackThatIsCutSaysSo)
{
    mustRecord({"--", build("deeper"), "deep", "200"});
    EXPECT_MOSTLY(wallStacks(), R"(^deeper;\[stack cut\];(descend;){100,199}planted;)");
}

TEST_F(LiveStandalone, FramePointersLeadOnBeyondTheDump)
{
    mustRecord({"--call-graph", "dwarf,4096", "--", build("pointers", "-fno-omit-frame-pointer"), "deep", "50"});
    // The C library keeps none, but leaves the program's alone.
    EXPECT_MOSTLY(wallStacks(), ";main;(descend;){50}planted;");
}

TEST_F(LiveStandalone, CodeWithoutTablesIsUnwoundByFramePointers)
{
    mustRecord({"--", build("bare", "-g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer"), "deep", "5"});
    EXPECT_MOSTLY(wallStacks(), fromStart + "(descend;){5}planted;");
    mustRecord({"--", build("debugframe", "-fno-asynchronous-unwind-tables"), "deep", "5"});
    EXPECT_MOSTLY(wallStacks(), fromStart + "(descend;){5}planted;");
}

TEST_F(LiveStandalone, ASignalHandlerHasTheStackThatItInterrupted)
{
    mustRecord({"--", build("signalled"), "signal"});
    EXPECT_MOSTLY(wallStacks(), fromStart + ".*;on_signal;planted;");
}

TEST_F(LiveStandalone, ProcessesThatLiveAMillisecondHaveWholeStacks)
{
    mustRecord({"--", "/bin/sh", "-c", R"(for i in $(seq 100); do "$0" sleep 1; done)", build("brief")});
    EXPECT_MOSTLY(wallStacks(), fromStart + "planted;", R"(^brief;.*\[wait\] sleep)");
}

TEST_F(LiveStandalone, AThreadThatHasNotRunYetHasNoCallerAndIsNotCut)
{
    for (const char *compiler : {"cc", "musl-gcc"}) {
        const QString program = build("young", {}, compiler);
        for (const char *mode : {"threads", "clones"}) {
            // On one CPU, each waits for its parent.
            mustRecord({"--", "taskset", "-c", "0", program, mode, "300"});
            // With its binaries at hand. musl's clone has no symbol, and follows a memset that has no size.
            const QString stacks =
                mustRun({programPath("hotspot-softirq"), "report", "--format", "folded", "--wall", path()});
            EXPECT_MOSTLY(stacks, R"(^young;(_*clone3?|\[unknown\]);ret_from_fork)", "ret_from_fork.*run queue");
        }
    }
}

TEST_F(LiveStandalone, MuslHidesNoCaller)
{
    for (const char *options : {"", "-static", "-fno-omit-frame-pointer"}) {
        mustRecord({"--", build("musl", options, "musl-gcc"), "deep", "3"});
        const QString stacks = wallStacks();
        EXPECT_MOSTLY(stacks, ";main;(descend;){3}planted;");
    }
}

TEST_F(LiveStandalone, A32BitProgramIsUnwoundThroughItsVdso)
{
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "only x86-64 runs it";
    const QString program = build("narrow", "-m32 -nostdlib -static -fno-pie", "cc", "freestanding.c");
    if (run({program}).status)
        GTEST_SKIP() << "this kernel runs no 32-bit programs";
    mustRecord({"--", program});
    EXPECT_MOSTLY(wallStacks(), ";start_with;planted;call_kernel;__kernel_vsyscall;");
}

TEST_F(LiveStandalone, StrippedGoHasItsCallersAlsoAcrossACallOfC)
{
    const QString program = scratchPath("switching");
    const Outcome built = shell(R"(HOME=$1.home CGO_ENABLED=1 go build -ldflags='-s -w' -o "$1" "$2")",
                                {program, sourcePath("tests/workload/switching.go")});
    ASSERT_EQ(built.status, 0) << built.err;
    mustRecord({"--", program});
    const QString stacks = wallStacks();
    const QString fromMain = "^[^;]*;runtime.goexit;runtime.main;main.main;";
    EXPECT_MOSTLY(stacks, fromMain + "main.plantedSleeper;syscall.Nanosleep;", "syscall.Syscall");
    EXPECT_MOSTLY(stacks, fromMain + "main.plantedCaller;.*runtime.asmcgocall;", "runtime.asmcgocall");
}

TEST_F(LiveStandalone, CodeThatWasMovedKeepsItsNames)
{
    const QString program = build("moved");
    mustRecord({"--", program, "moved"});
    EXPECT_MOSTLY(wallStacks(), fromStart + "planted;");
    const Outcome attached = script("env -i " + program + R"( moved 5000 & trap "kill $!" EXIT
                                       until grep -q rwxp /proc/$!/maps; do sleep 0.01; done; "$@" -p $! -- sleep 0.2)");
    ASSERT_EQ(attached.status, 0) << attached.err;
    EXPECT_MOSTLY(wallStacks(), fromStart + "planted;");
}

TEST_F(LiveStandalone, TwoContainersWithOnePathAndInodeKeepTheirOwnNames)
{
    const QString first = build("first", "-DPLANTED=first_one -Wl,--build-id=none");
    const QString other = build("other", "-DPLANTED=other_one -Wl,--build-id=none");
    const QString contain =
        R"(unshare -m sh -c 'mount -t tmpfs none /mnt && cp "$0" /mnt/service && exec /mnt/service sleep $1' )";
    for (const char *backend : {"bpf", "perf"}) {
        mustRecord({"--backend", backend, "--", "/bin/sh", "-c",
                    contain + first + " 200 & " + contain + other + " 600; wait"});
        const QString stacks = wallStacks();
        EXPECT_NEAR(share(stacks, "main;first_one;", "_one;"), 0.25, 0.1) << stacks.toStdString();
        EXPECT_MOSTLY(stacks, "_one;", R"(^service;.*\[wait\] sleep)");
    }
}

TEST_F(LiveStandalone, AProgramThatIsOverwrittenBetweenTwoRunsHasTheNamesOfEach)
{
    const QString first = build("first", "-DPLANTED=first_one -Wl,--build-id=none");
    const QString other = build("other", "-DPLANTED=other_one -Wl,--build-id=none");
    mustRecord({"--", "/bin/sh", "-c", R"(cp "$1" "$0"; "$0" sleep 200; cp "$2" "$0"; "$0" sleep 600)",
                scratchPath("service"), first, other});
    const QString stacks = wallStacks();
    EXPECT_NEAR(share(stacks, "main;first_one;", "_one;"), 0.25, 0.1) << stacks.toStdString();
    EXPECT_MOSTLY(stacks, "_one;", R"(^service;.*\[wait\] sleep)");
}

class LiveGeneratedCode : public LiveStandalone
{
protected:
    // The process has its own /tmp, and is number 1 there.
    static void recordInContainer(const char *backend, const QString &prepare, const QString &mode)
    {
        mustRecord({"--backend", backend, "--", "unshare", "-mpf", "/bin/sh", "-c",
                    R"(exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit; )" + prepare +
                        " exec /tmp/jit " + mode,
                    build("jit")});
    }
};

TEST_F(LiveGeneratedCode, AMapThatIsWrittenAtTheEndInAContainerNamesIt)
{
    for (const char *backend : {"bpf", "perf"}) {
        recordInContainer(backend, "", "jit 400");
        EXPECT_MOSTLY(wallStacks(), ";main;(run_generated;)?generated function;planted;", "planted");
    }
}

TEST_F(LiveGeneratedCode, AnAddressThatHadTwoFunctionsHasNoName)
{
    recordInContainer("bpf", "", "jit-reused");
    EXPECT_MOSTLY(wallStacks(), R"(;main;(run_generated;)?\[unknown\];planted;)", "planted");
}

TEST_F(LiveGeneratedCode, NoLinkInAContainerIsFollowed)
{
    // Without randomization, the generated code lies in the highest 4 GB.
    QByteArray lines;
    for (uint64_t address = 0x7fff00000000; address < 0x800000000000; address += 1 << 24)
        lines += QByteArray::number(qulonglong{address}, 16) + " 1000000 leaked\n";
    const QString outside = writeFile("outside.map", lines);
    const QString script =
        R"(exec 3<"$0"; cp "$1" /mnt/outside.map; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit
                              $2 /mnt/outside.map /tmp/perf-1.map; exec setarch -R /tmp/jit jit-none)";
    for (const QString &way : QStringList{"cp", "ln -s"}) {
        mustRecord({"--", "unshare", "-mpf", "/bin/sh", "-c", "mount -t tmpfs none /mnt; " + script, build("jit"),
                    outside, way});
        EXPECT_EQ(wallStacks().contains(";leaked;planted;"), way == "cp");
    }
}

TEST_F(LiveStandalone, KernelCodeThatLoadsLateHasItsOwnNameOrNone)
{
    const QString program = build("filters", "", "cc", "filters.c");
    const QString leaf = R"( [0-9]+$)";
    for (const char *backend : {"bpf", "perf"}) {
        mustRecord({"--backend", backend, "--", program, "bpf"});
        EXPECT_GT(share(wallStacks(), ";bpf_prog_[0-9a-f]+_late_filter" + leaf, "sk_filter_trim_cap"), 0.8) << backend;
        mustRecord({"--backend", backend, "--", program, "seccomp"});
        EXPECT_GT(share(wallStacks(), R"(;\[unknown\])" + leaf, "seccomp|secure_computing"), 0.8) << backend;
    }
}

TEST_F(LiveStandalone, TopHasWholeStacksToo)
{
    const Outcome outcome = run(
        {"env", "-i", programPath("hotspot-softirq"), "top", "--format", "json", "--", build("watched"), "deep", "40"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const std::string callers = QString(R"("descend",)").repeated(40).toStdString();
    EXPECT_THAT(outcome.out.toStdString(), HasSubstr(R"("planted",)" + callers + R"("main",)"));
}
