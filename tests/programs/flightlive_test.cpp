// `record --last` and `--when` on a live Redis, whose DEBUG SLEEP stalls it for a known time.
#include "programs/livebpf.h"
#include "programs/tools.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class LiveFlight : public LiveBpf
{
protected:
    void SetUp() override
    {
        SKIP_WITHOUT_TOOLS("ip", "redis-server", "redis-cli");
        LiveBpf::SetUp();
        QDir(folder()).removeRecursively();
        QDir().mkpath(folder());
    }

    static QString folder() { return scratchPath("flight"); }

    // It runs in the folder, with a network and mounts of its own. The recorder's lines are its standard error.
    static Outcome fly(const QString &text, const char *program = "hotspot-softirq")
    {
        const QString tools = "cd '" + folder() + "'; PROGRAM='" + programPath(program) +
                              "' PROGRAMS='" LIBRARY_DIR "' CLIENT=$PROGRAMS/client SOURCE='" SOURCE_DIR "'\n" + R"sh(
            set -e; PATH=$PATH:/usr/sbin; ip link set lo up; mkdir -p out
            trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait 2>/dev/null; cat lines >&2; eval "${undo:-}"' EXIT
            await() { local i; for ((i = 0; i < 1500; i++)); do "$@" && return; sleep 0.02; done; echo "no $*" >&2; exit 1; }
            ask() { redis-cli -s socket "$@" >/dev/null 2>&1; }
            serve() {
                env -i "$@" "$(command -v redis-server)" --port ${port:-6379} --save '' --unixsocket socket --enable-debug-command yes --logfile /dev/null &
                server=$!; await ask PING
            }
            load() { env -i "$CLIENT" redis 127.0.0.1 6379 --connections 2 --every 2 --for 60000 PING >/dev/null 2>&1 & }
            listens() { [[ $(ss -Hltn "sport = $1") ]]; }
            stall() { redis-cli DEBUG SLEEP "$1" >/dev/null; }
            record() { env -i "$PROGRAM" record -N -o out/x "$@" 2>lines & recorder=$!; await grep -qs Keeping lines; }
            has_lines() { (($(grep -c 'out/x[.:]' lines) >= $1)); }
            save() { kill -USR2 $recorder; await has_lines "$1"; }
            stop() { kill -INT $recorder; wait $recorder; }
        )sh";
        Outcome outcome = run({"unshare", "--net", "--mount", "bash", "-c", tools + text});
        EXPECT_THAT(outcome.status, testing::AnyOf(0, cannotRun)) << outcome.err;
        return outcome;
    }

    static QStringList saved()
    {
        QStringList paths;
        for (const QFileInfo &file :
             QDir(folder() + "/out").entryInfoList({"x.2?????????????"}, QDir::Files, QDir::Name))
            paths << file.filePath();
        return paths;
    }

    static QJsonObject wholeReport(const QString &path, const QStringList &options = {})
    {
        QJsonObject figures = report(path, QStringList{"-E", "0"} + options);
        EXPECT_EQ(warningsOf(figures), "") << qPrintable(path);
        for (const QJsonValue thread : figures["threads"].toArray()) {
            EXPECT_NE(thread["comm"].toString(), "") << thread["tid"].toInt();
            EXPECT_EQ(thread["unknown_ns"].toDouble(), 0) << qPrintable(thread["comm"].toString());
        }
        return figures;
    }

    static QString rangeOf(const QJsonObject &figures)
    {
        const auto seconds = [&](const char *key) { return QString::number(figures[key].toDouble() / 1e9, 'f', 9); };
        return seconds("start_ns") + "," + seconds("end_ns");
    }

    static std::string textOf(const QJsonValue &value) { return value.toString().toStdString(); }

    static std::string incidentsOf(const QString &path)
    {
        std::string texts;
        for (const QJsonValue incident : wholeReport(path)["incidents"].toArray())
            texts += textOf(incident["text"]) + "\n";
        return texts;
    }
};

TEST_F(LiveFlight, ASavedWindowIsWholeAndHasTheTotalsOfAPlainRecording)
{
    const Outcome outcome = fly(R"sh(
        # The server starts during the recording, so its names and mappings have long left the history.
        mkfifo gate
        env -i bash -c "read -r <gate; '$(command -v redis-server)' --save '' --unixsocket socket --logfile /dev/null & sleep 60" & top=$!
        env -i "$PROGRAM" record -N -o plain -p $top 2>/dev/null & plain=$!
        record --last 1s -p $top; await test -s plain
        echo >gate; await ask PING; load; sleep 3.5
        ls -A out; save 1; stop; kill -INT $plain; wait $plain; ask SHUTDOWN || true)sh");
    EXPECT_EQ(outcome.out, "") << "nothing is written before a save";
    ASSERT_EQ(saved().size(), 1);
    const QJsonObject ours = wholeReport(saved().first());
    const QJsonObject plain = report(folder() + "/plain", {"-E", "0", "--time", rangeOf(ours)});
    const double ns = ours["end_ns"].toDouble() - ours["start_ns"].toDouble();
    EXPECT_GE(ns, 1e9);
    EXPECT_LT(ns, 2e9);

    // The two recorders read the clock apart, so one request on each connection can fall to the other side of each end.
    EXPECT_NEAR(ours["requests"][0]["count"].toDouble(), plain["requests"][0]["count"].toDouble(), 4);
    EXPECT_GT(ours["requests"][0]["count"].toDouble(), 100);
    // --time takes in a sum that reaches across the start, with at most one window's requests.
    EXPECT_NEAR(figure(rowNamed(ours, "NET_RX"), "count"), figure(rowNamed(plain, "NET_RX"), "count"), 30);
    ASSERT_EQ(ours["threads"].toArray().size(), plain["threads"].toArray().size());
    for (const QJsonValue thread : ours["threads"].toArray()) {
        EXPECT_NEAR(thread["wall_ns"].toDouble(), ns, 1);
        for (const QJsonValue same : plain["threads"].toArray()) {
            for (const char *key : {"sleep_ns", "run_queue_ns"}) {
                if (same["tid"] == thread["tid"]) {
                    EXPECT_NEAR(thread[key].toDouble(), same[key].toDouble(), 0.01 * ns) << key;
                }
            }
        }
    }

    const QString program = programPath("hotspot-softirq");
    const std::string stacks =
        mustRun({program, "report", "--format", "folded", "--wall", saved().first()}).toStdString();
    EXPECT_THAT(stacks, ContainsRegex("redis-server.*;main;aeMain;"));
    EXPECT_THAT(stacks, ContainsRegex("\nsleep.*nanosleep")) << "it has slept throughout";
    for (const QStringList &command :
         {QStringList{"pack", "-o", folder() + "/pack"}, {"convert", "-o", folder() + "/stream"}}) {
        const Outcome use = run(QStringList{program} + command + saved());
        EXPECT_EQ(use.status, 0);
        EXPECT_THAT(use.err, Not(HasSubstr("arning")));
    }
    const QJsonObject last = wholeReport(folder() + "/out/x");
    EXPECT_GT(last["end_ns"].toDouble(), ours["end_ns"].toDouble());
    EXPECT_LT(last["end_ns"].toDouble() - last["start_ns"].toDouble(), 2e9);
}

TEST_F(LiveFlight, CloseStallsShareAFileWhoseLineHasTheWorstAndALongPollIsNone)
{
    const Outcome outcome = fly(R"sh(
        serve; load; record --when 150ms --last 1s -p $server
        redis-cli BLPOP jobs 1.1 >/dev/null; sleep 1.5; ls -A out
        stall 0.2; sleep 0.3; stall 0.4; sleep 0.3; stall 0.2; await has_lines 1; stop)sh");
    EXPECT_EQ(outcome.out, "");
    ASSERT_EQ(saved().size(), 1) << outcome.err;
    const QJsonArray incidents = wholeReport(saved().first())["incidents"].toArray();
    ASSERT_GE(incidents.size(), 3);
    for (int i = 0; i < 3; ++i) {
        EXPECT_GE(incidents[i]["ns"].toDouble(), i ? 200e6 : 400e6);
        EXPECT_THAT(textOf(incidents[i]["text"]), HasSubstr("debugCommand"));
    }
    EXPECT_THAT(outcome.err, HasSubstr(QFileInfo(saved().first()).fileName().toStdString() + ": " +
                                       textOf(incidents[0]["text"]) + "\n"));
}

TEST_F(LiveFlight, WhatNeverEndsIsSavedOnceWithOrWithoutTcp)
{
    const Outcome outcome = fly(R"sh(
        mkdir unix; cd unix; port=0 serve; other=$server; cd ..
        serve; load; record --when 200ms --last 1s -p $server,$other
        redis-cli -s unix/socket -r 300 -i 0.001 PING >/dev/null
        kill -STOP $other
        stall 60 & await has_lines 1
        redis-cli PING & sleep 3; ls out | wc -l)sh");
    EXPECT_EQ(outcome.out, "1\n") << outcome.err;
    ASSERT_EQ(saved().size(), 1);
    const std::string texts = incidentsOf(saved().first());
    EXPECT_THAT(texts, ContainsRegex("port 6379 waited over [^\n]*debugCommand"));
    EXPECT_THAT(texts, ContainsRegex("took over [^\n]* to get back to its input[^\n]*was stopped"));
}

TEST_F(LiveFlight, ADeadlockOfGoroutinesIsSavedButNotBytesThatNeedNoAnswer)
{
    SKIP_WITHOUT_TOOLS("go");
    const Outcome outcome = fly(R"sh(
        GOCACHE=$PROGRAMS/go-cache go build "$SOURCE/tests/workload/guarded.go"
        env -i ./guarded 80 & kept=$!; env -i ./guarded 81 & renewed=$!
        serve; await listens 80; await listens 81; record --when 300ms -p $kept,$renewed,$server
        # Redis answers no empty line, and no BLPOP.
        exec 3<>/dev/tcp/127.0.0.1/6379
        for i in {1..30}; do echo PING >&3; read -ru 3; echo >&3; sleep 0.005; done
        for i in 1 2 3; do redis-cli BLPOP jobs 0 & done
        env -i "$CLIENT" http 127.0.0.1 80 --connections 2 --every 10 --for 60000 / &
        env -i "$CLIENT" http 127.0.0.1 81 --reconnect --every 10 --for 500 / >/dev/null
        kill -USR2 $kept $renewed
        for i in 1 2 3; do sleep 0.2; env -i "$CLIENT" http 127.0.0.1 81 / & done
        await has_lines 1)sh");
    ASSERT_EQ(saved().size(), 1);
    const std::string texts = incidentsOf(saved().first());
    EXPECT_THAT(texts, ContainsRegex("2 requests to port 80 waited over [0-9.]+ s inside the program"));
    EXPECT_THAT(texts, ContainsRegex("3 requests to port 81 waited over [0-9.]+ s inside the program"));
    EXPECT_THAT(texts, Not(HasSubstr("port 6379 waited over")));
    EXPECT_THAT(outcome.err, HasSubstr("inside the program"));
}

TEST_F(LiveFlight, AnUpstreamThatHangsIsNamedWhetherItsClientsWaitOrGiveUp)
{
    SKIP_WITHOUT_TOOLS("nginx");
    const Outcome outcome = fly(R"sh(
        env -i "$PROGRAMS/threaded" 8080 & backend=$!
        echo "daemon off; master_process off; pid $PWD/pid; events {}
              http { access_log off; server { listen 80; location / { proxy_pass http://127.0.0.1:8080; } } }" >conf
        env -i "$(command -v nginx)" -e /dev/null -c "$PWD/conf" & proxy=$!
        await listens 8080; await listens 80; record --when 300ms -p $proxy
        env -i "$CLIENT" http 127.0.0.1 80 --every 5 --for 300 /
        kill -STOP $backend
        for i in 1 2; do timeout 0.4 "$CLIENT" http 127.0.0.1 80 / || true; done
        await has_lines 1
        env -i "$CLIENT" http 127.0.0.1 80 / & sleep 0.5; stop)sh");
    ASSERT_EQ(saved().size(), 1);
    const std::string blame = " while nginx waited for an answer from 127.0.0.1:8080";
    EXPECT_THAT(outcome.err, ContainsRegex("1 request to port 80 waited [0-9]+ ms in vain" + blame));
    EXPECT_THAT(incidentsOf(folder() + "/out/x"), ContainsRegex("port 80 waited over [0-9]+ ms" + blame));

    const QJsonObject figures = report(saved().first(), {"-E", "0"});
    EXPECT_EQ(figures["requests"][0]["count"], QJsonDocument::fromJson(outcome.out)["requests"]);
    int dropped = 0;
    for (const QJsonValue incident : figures["incidents"].toArray())
        dropped += incident["dropped"].toInt();
    EXPECT_EQ(dropped, 2);
}

TEST_F(LiveFlight, KeepRemovesOnlyItsOwnAndNeitherAFullDiskNorAKillCostsEarlierSaves)
{
    const Outcome outcome =
        fly(R"sh(
        mount -t tmpfs -o size=4M none out; echo earlier >out/x.20200101000000
        serve; load; record --last 200ms --keep 2 -p $server
        save 1; mine=$(ls out/x.2* | tail -1); echo mine >$mine
        save 2; save 3; save 4
        cat /dev/zero >out/filler 2>/dev/null || true
        save 5; rm out/filler; ls -A out | wc -l
        save 6; kill -KILL $recorder; cat out/x.20200101000000 $mine; rm out/x.20200101000000 $mine
        cp -r out copy; umount --lazy out; cp -rT copy out)sh",
            QFile::exists(programPath("hotspot-softirq-static")) ? "hotspot-softirq-static" : "hotspot-softirq");
    EXPECT_EQ(outcome.out, "4\nearlier\nmine\n");
    EXPECT_THAT(outcome.err, HasSubstr("out/x: No space left on device. This save is lost, and recording goes on.\n"));
    EXPECT_EQ(QDir(folder() + "/out").entryList(QDir::Files | QDir::Hidden).size(), 2);
    for (const QString &path : saved())
        EXPECT_GT(wholeReport(path).value("requests")[0]["count"].toDouble(), 0);
}

TEST_F(LiveFlight, ACgroupIsFollowedThroughARestart)
{
    const Outcome outcome = fly(R"sh(
        unit=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)/softirq-flight-$RANDOM.service
        mkdir $unit || exit 77; undo="rmdir $unit"
        start() { serve sh -c "echo 0 >$unit/cgroup.procs; exec \"\$@\"" sh; }
        start; record --when 150ms --locks -G ${unit##*/}
        kill $server; wait $server; rmdir $unit; sleep 0.2; mkdir $unit; start
        echo $server ${unit##*/}; stall 0.3; await has_lines 1; stop)sh");
    if (outcome.status == cannotRun)
        GTEST_SKIP() << "no cgroup can be made: " << outcome.err;
    ASSERT_EQ(saved().size(), 1);
    const QByteArrayList truth = outcome.out.trimmed().split(' ');
    const QJsonValue incident = report(saved().first()).value("incidents")[0];
    EXPECT_EQ(incident["tid"].toInt(), truth.first().toInt());
    EXPECT_THAT(textOf(incident["text"]), HasSubstr("debugCommand"));
    EXPECT_THAT(
        mustRun({programPath("hotspot-softirq"), "report", "--by", "cgroup", "--format", "csv", saved().first()})
            .toStdString(),
        HasSubstr(truth.last().toStdString()));
}

TEST_F(LiveFlight, ListenersThatComeAndGoDoNotUseUpThePorts)
{
    SKIP_WITHOUT_TOOLS("perl");
    fly(R"sh(env -i "$PROGRAM" record -N -o out/x --last 10s 2>lines -- "$(command -v perl)" -MIO::Socket::INET \
        -e 'IO::Socket::INET->new(Listen => 1, LocalPort => $_ % 2 * (10000 + $_)) or die for 1 .. 10000')sh");
    EXPECT_EQ(warningsOf(report(folder() + "/out/x")), "");
}

TEST(Flight, BadValuesAreRefusedBeforeTheCommandRuns)
{
    const QString mark = scratchPath("has-run");
    const std::pair<QStringList, const char *> cases[] = {
        {{"--last", "10"}, "10: --last takes a time from 100ms to 60min"},
        {{"--last", "0s"}, "--last takes"},
        {{"--last", "61min"}, "--last takes"},
        {{"--when", "-1ms"}, "--when takes"},
        {{"--when", "0"}, "--when takes"},
        {{"--when", "2s", "--last", "2s"}, "--last: It must be longer than --when"},
        {{"--last", "1m", "--keep", "0"}, "--keep takes a number of files from 1 to 10000"},
        {{"--keep", "3"}, "--keep: It counts the files that --last or --when saves"},
        {{"--when", "1s", "--backend", "perf"}, "--when: Only BPF can serve this option"},
        {{"--last", "1s", "--exact"}, "--exact: Only perf can serve this option. Leave out either it, or --last"},
        {{"--last", "1s", "-o", "-"}, "cannot write into a pipe"},
    };
    for (const auto &[options, cause] : cases) {
        const Outcome outcome =
            run(QStringList{programPath("hotspot-softirq"), "record", "-o", scratchPath("refused")} + options +
                QStringList{"--", "touch", mark});
        EXPECT_EQ(outcome.status, 2) << cause;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_FALSE(QFile::exists(mark));
    }
}
