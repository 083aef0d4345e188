// `record` loses no file, works within the usual limits, and keeps what the names need.
#include "programs/tools.h"
#include "support/record.h"
#include "support/traffic.h"

#include <gmock/gmock.h>

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>

using testing::HasSubstr;

namespace
{

// The script runs in an empty folder that is also its home. `record` is a function, and $traffic the workload.
class LiveRecordFiles : public testing::Test
{
protected:
    void SetUp() override
    {
        SKIP_WITHOUT_TRACING();
        QDir(m_folder).removeRecursively();
        QDir().mkpath(m_folder);
    }

    Outcome script(const QString &text) const
    {
        return shell(R"(cd "$1"; export HOME=$1; program=$2 perf=$3 traffic=$4
            command=(env -i PATH=/usr/bin:/bin "HOME=$HOME" "$program" record --perf "$perf")
            record() { "${command[@]}" "$@"; }
            await() { for _ in {1..2000}; do eval "$1" && return; sleep 0.01; done; exit 99; }
            )" + text,
                     {m_folder, programPath("hotspot-softirq"), testedPerf(), TRAFFIC});
    }

    QString path(const char *name) const { return m_folder + '/' + name; }
    QStringList files() const { return QDir(m_folder).entryList(QDir::AllEntries | QDir::NoDotAndDotDot); }

    std::string topCaller() const
    {
        const Outcome outcome = script(R"("$program" report --by caller --format json)");
        const QJsonObject figures = QJsonDocument::fromJson(outcome.out).object();
        return rowNamed(figures, "NET_RX").value("caller").toString().toStdString();
    }

private:
    QString m_folder = scratchPath("files");
};

} // namespace

TEST_F(LiveRecordFiles, AFolderIsNeverReplaced)
{
    const Outcome outcome = script("mkdir out; echo mine >out/file; record -o out true");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("folder"));
    EXPECT_EQ(files(), QStringList{"out"});
    EXPECT_EQ(readFile(path("out/file")), "mine\n");
}

TEST_F(LiveRecordFiles, AFailureLeavesTheEarlierRecordings)
{
    for (const char *failure : {"no-such-program", "--no-such-option -- true"}) {
        EXPECT_NE(script(QString("echo new >perf.data; echo old >perf.data.old; record ") + failure).status, 0);
        EXPECT_EQ(files(), QStringList({"perf.data", "perf.data.old"}));
        EXPECT_EQ(readFile(path("perf.data")) + readFile(path("perf.data.old")), "new\nold\n");
    }
}

TEST_F(LiveRecordFiles, ASecondRecordIntoOneFileIsRefused)
{
    const Outcome outcome = script(R"(
        record -- sh -c 'touch begun; until [ -e done ]; do sleep 0.01; done' & await '[ -e begun ]'
        record true; echo $?; touch done; wait $!)");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "1\n");
    EXPECT_THAT(outcome.err, HasSubstr("Another `record`"));
}

TEST_F(LiveRecordFiles, APerfThatDiesIsNamedAndReplacesNothing)
{
    const Outcome outcome = script(R"(
        echo earlier >perf.data
        printf '#!/bin/sh\necho $$ >pid; exec "%s" "$@"\n' "$perf" >wrapper; chmod +x wrapper
        record --perf ./wrapper -- sh -c 'kill -KILL $(cat pid)')");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("ended by a signal"));
    EXPECT_EQ(readFile(path("perf.data")), "earlier\n");
}

TEST_F(LiveRecordFiles, AHangUpThatIsIgnoredStopsNothing)
{
    const Outcome outcome =
        script(R"(trap '' HUP; record -- sh -c 'kill -HUP $PPID $$; exec "$0" 250:300' "$traffic")");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GE(figure(rowNamed(report(path("perf.data")), "NET_RX"), "count"), Traffic({}, outcome.out).softirqs());
}

TEST_F(LiveRecordFiles, FewDescriptorsGiveAllEventsOrTheCause)
{
    const Outcome raised = script(R"(ulimit -Sn 24; record -- "$traffic" 250:100)");
    ASSERT_EQ(raised.status, 0) << raised.err;
    EXPECT_GE(figure(rowNamed(report(path("perf.data")), "NET_RX"), "count"), Traffic({}, raised.out).softirqs());

    const Outcome refused = script(R"(ulimit -n 24; setpriv --bounding-set=-sys_resource "${command[@]}" -- echo ran)");
    EXPECT_EQ(refused.status, 1);
    EXPECT_EQ(refused.out, "");
    EXPECT_THAT(refused.err, HasSubstr("ulimit -n"));
}

TEST_F(LiveRecordFiles, LittleLockedMemoryGivesSmallerRings)
{
    const Outcome outcome = script(R"(ulimit -l 64; setpriv --bounding-set=-ipc_lock "${command[@]}" -- true)");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(files().contains("perf.data"));
}

TEST_F(LiveRecordFiles, AnOldPerfGetsNoOptionThatItLacks)
{
    const Outcome outcome = script(R"(
        printf '#!/bin/sh\n"%s" "$@" | sed s/--synth//\n' "$perf" >old; chmod +x old
        printf '#!/bin/sh\ncase $* in *--synth*) exit 129;; *--list-opts*) exec ./old "$@";; esac; exec "%s" "$@"\n' \
            "$perf" >wrapper; chmod +x wrapper
        record --perf ./wrapper true)");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(LiveRecordFiles, AllThatPerfWritesGoesToTheCallerOfSudo)
{
    for (const char *option : {"--threads", "--timestamp-filename"}) {
        const Outcome outcome = script(QString(R"(rm -rf perf.data*
            env -i PATH=/usr/bin SUDO_UID=4321 SUDO_GID=8765 "$program" record --perf "$perf" -N %1 -- true || exit
            find perf.data* -printf '%U:%G\n' | sort -u)")
                                           .arg(option));
        EXPECT_EQ(outcome.out, "4321:8765\n") << option << outcome.err;
    }
}

TEST_F(LiveRecordFiles, ACallerKeepsItsNameAfterAnUpgrade)
{
    ASSERT_EQ(script(R"(cp "$traffic" app; record -- ./app 250:300 && rm app && cp /bin/true app)").status, 0);
    EXPECT_EQ(topCaller(), "pass");
}

TEST_F(LiveRecordFiles, ACallerInAContainerThatIsGoneHasItsName)
{
    if (run({"unshare", "--mount", "true"}).status != 0)
        GTEST_SKIP() << "mount namespaces are not permitted";
    const Outcome outcome = script(R"(mkdir root
        record -- unshare --mount sh -c 'mount -t tmpfs none root && cp "$0" root/app && exec root/app 250:700' "$traffic")");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(topCaller(), "pass");
}

TEST_F(LiveRecordFiles, AServiceThatSleepsAtBothEndsHasThatTime)
{
    const Outcome outcome = script(R"(
        env -i bash -c 'mkfifo wake; exec 3<>wake; read -r <&3; read -r <&3' & sleeper=$!; await '[ -p wake ]'
        record -p $sleeper -- sh -c 'sleep 0.3; echo >wake; sleep 0.3'; kill $sleeper)");
    const QJsonObject thread = report(path("perf.data")).value("threads").toArray().at(0).toObject();
    EXPECT_GE(figure(thread, "wall_ns"), 600000000U) << outcome.err;
}
