// `pack`, and the commands that read a pack.
#include "programs/livebpf.h"
#include "programs/tools.h"

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

namespace
{

// Runs in a folder of its own, with a home and a TMPDIR below it. `hs` is the program.
Outcome inFolder(const QString &script)
{
    static int serial = 0;
    const QString folder = scratchPath(QString("packing%1").arg(++serial));
    Outcome outcome = shell(R"(set -e; mkdir -p "$1"/{home,'a "tmp'}; cd "$1"; program=$2 demo=$3 branching=$4
hs() { env -i PATH=/usr/bin:/bin "HOME=$PWD/home" "TMPDIR=$PWD/a \"tmp" "$program" "$@"; }
pack_demo() { hs pack --sysroot "$demo" --kallsyms "$demo/proc/kallsyms" "$demo/relay.data" -o good.tar.zst 2>packed; }
)" + script,
                            {folder, programPath("hotspot-softirq"), sourcePath("testdata/demo"), BRANCHING});
    EXPECT_EQ(run({"find", folder + "/a \"tmp", "-mindepth", "1"}).out.toStdString(), "");
    return outcome;
}

void expectRefusal(const QString &making, const std::string &cause)
{
    const Outcome outcome = inFolder("pack_demo; mkdir in; tar -C in -xf good.tar.zst\n" + making + R"(
for command in report 'open --hotspot /bin/echo' convert; do hs $command bad.tar.zst && exit 1; done; [ ! -e escaped ])");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(QString::fromStdString(outcome.err).count(QString::fromStdString(cause)), 3) << outcome.err;
}

class LivePack : public LiveBpf
{
protected:
    void SetUp() override
    {
        LiveBpf::SetUp();
        if (!IsSkipped() && run({"unshare", "--mount", "--pid", "--fork", "true"}).status)
            GTEST_SKIP() << "namespaces are not permitted";
    }
};

} // namespace

TEST(Pack, GivesEachCommandWhatTheRecordingGaveWithItsFiles)
{
    const Outcome outcome = inFolder(R"(pack_demo; cat packed >&2
own=(--sysroot "$demo" --kallsyms "$demo/proc/kallsyms" "$demo/relay.data")
cmp <(hs report --format folded "${own[@]}") <(hs report --format folded good.tar.zst)
cmp <(hs report --format json "${own[@]}") <(hs report --format json - <good.tar.zst)
mkdir in; tar -C in -xf good.tar.zst; tar -C in -czf again.tgz .
hs report --format folded again.tgz
hs convert good.tar.zst; grep --count --text heartbeat good.tar.zst.perfparser
printf '#!/bin/sh\ntest -f "$7" && "$HOTSPOT_PERFPARSER" --hotspot-version 1.3 --input "$7" --debug "$2" --sysroot "$4" | grep heartbeat >/dev/null && exit 5' >viewer
chmod +x viewer; hs open --hotspot ./viewer good.tar.zst || echo "viewer $?"
stat --format %a good.tar.zst)");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out.toStdString(),
                AllOf(HasSubstr(";main;"), HasSubstr(";heartbeat;"), testing::EndsWith("viewer 5\n600\n")));
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Stack dumps")));
}

TEST(Pack, ListsWhatItCannotFind)
{
    const Outcome outcome = inFolder(R"(hs pack "$demo/relay.data" -o - | tar --zstd -xO missing.txt)");
    EXPECT_THAT(outcome.err, testing::ContainsRegex("Not found: /opt/.*relay: the binary"));
    EXPECT_THAT(outcome.out.toStdString(), testing::ContainsRegex("/opt/.*relay: the binary"));
}

TEST(Pack, AFailureLeavesEarlierFiles)
{
    const Outcome outcome =
        inFolder(R"(cp "$demo/relay.data" perf.data; echo earlier >perf.data.tar.zst; echo text >text
hs pack text -o perf.data.tar.zst || echo $?
hs pack --kallsyms none || echo $?
hs pack -o perf.data || echo $?
(ulimit -f 8; hs pack) || echo $?
cmp "$demo/relay.data" perf.data; cat perf.data.tar.zst; ls -A | wc -l)");
    EXPECT_EQ(outcome.out.toStdString(), "1\n1\n2\n1\nearlier\n5\n") << outcome.err;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("no perf.data"), HasSubstr("none cannot be read"), HasSubstr("too large")));
}

TEST(Pack, APathThatLeadsOutsideIsRefused)
{
    expectRefusal("tar -C in -Pcaf bad.tar.zst --transform 's,missing.txt,root/../../../escaped,' .", "leads outside");
    expectRefusal(
        R"(tar -C in -Pcaf bad.tar.zst --transform "s,^missing.txt,$PWD/escaped," format perf.data missing.txt)",
        "leads outside");
}

TEST(Pack, LinksAndSpecialFilesAreRefused)
{
    expectRefusal("ln -s $PWD in/out; tar -C in -caf bad.tar.zst --transform s,missing.txt,out/escaped, out format "
                  "perf.data missing.txt",
                  "a link or a special file");
    expectRefusal("ln in/format in/twin; tar -C in -caf bad.tar.zst .", "a link or a special file");
    expectRefusal("mkfifo in/fifo; tar -C in -caf bad.tar.zst .", "a link or a special file");
}

TEST(Pack, OneThatIsTooLargeIsRefusedBeforeAnythingIsWritten)
{
    expectRefusal("truncate -s 9G in/a in/b; tar -C in --sparse -caf bad.tar.zst .; ulimit -f 8", "limit of 16 GiB");
}

TEST(Pack, ACutOneALaterOneAndAnotherArchiveAreToldApart)
{
    expectRefusal("head -c -100 good.tar.zst >bad.tar.zst", "cut short");
    expectRefusal("echo hotspot-softirq pack 2 >in/format; tar -C in -caf bad.tar.zst .", "later format");
    expectRefusal("tar -C in -caf bad.tar.zst perf.data", "no pack of hotspot-softirq");
}

TEST_F(LivePack, ARunningContainerGivesItsDebugFileAndItsJitMap)
{
    const Outcome outcome = inFolder(R"SH(objcopy --only-keep-debug "$branching" app.debug
objcopy --strip-all --add-gnu-debuglink app.debug "$branching" app
env -i PATH=/usr/bin:/bin unshare --mount --pid --fork --kill-child sh -c 'exec 3<app 4<app.debug; rm app app.debug
    mount -t tmpfs none /tmp; mkdir /tmp/.debug; cat <&3 >/tmp/app; cat <&4 >/tmp/.debug/real; chmod +x /tmp/app
    ln -s /tmp/.debug/real /tmp/.debug/app.debug; exec /tmp/app 60000' & container=$!
until pid=$(pgrep -P $container -x app) && [ -s /proc/$pid/root/tmp/perf-1.map ]; do sleep 0.02; done
hs record --backend bpf -N -p $pid -- sleep 0.5; hs pack; kill -KILL $container; rm perf.data perf.data.kallsyms
hs report --format folded --wall perf.data.tar.zst)SH");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(
        outcome.out.toStdString(),
        AllOf(HasSubstr(";main;"), HasSubstr(";</script><img src=x>;wander;go_left;"), HasSubstr(";at_the_bottom;")));
    EXPECT_THAT(outcome.err, Not(HasSubstr("Not found: /tmp/app")));
}

TEST_F(LivePack, AContainerThatIsGoneGivesTheSameStacksWithEitherBackEnd)
{
    for (const QString backend : {"bpf", "perf"}) {
        const Outcome outcome = inFolder("hs record --backend " + backend + R"SH( -- unshare --mount sh -c \
    'exec 3<"$0"; mount -t tmpfs none /tmp; cat <&3 >/tmp/app; chmod +x /tmp/app; exec /tmp/app 500' "$branching"
hs report --format folded --wall >before; hs pack; rm -r home/.debug perf.data perf.data.kallsyms
hs report --format folded --wall perf.data.tar.zst | cmp - before; grep --count at_the_bottom before
tar -tf perf.data.tar.zst | grep vdso)SH");
        EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out.toStdString();
        EXPECT_THAT(outcome.err, testing::Not(HasSubstr("Not found")));
    }
}

TEST_F(LivePack, AFolderAPipeAndSplitDwarfAreWhole)
{
    SKIP_WITHOUT_TOOLS("gcc");
    for (const QString recording : {"--threads -o perf.data", "-z -o - >perf.data"}) {
        const Outcome outcome =
            inFolder("gcc -O2 -g -gsplit-dwarf -o app '" + sourcePath("tests/workload/traffic.c") + R"SH('
env -i perf record -q -N --no-bpf-event --call-graph dwarf,4096 -e irq:softirq_entry,irq:softirq_exit )SH" +
                     recording + R"SH( -- sh -c './app 500:200 >/dev/null'
# Only a pack marks the stacks that are cut, as those of an exec are.
own_stacks() { hs report --format folded "$1" | grep -E ';(upload|heartbeat);'; }
own_stacks perf.data >before; hs pack; rm -r app* perf.data
own_stacks perf.data.tar.zst | cmp - before; grep --count ';upload;' before; tar -tf perf.data.tar.zst | grep dwo)SH");
        EXPECT_EQ(outcome.status, 0) << outcome.err << outcome.out.toStdString();
    }
}
