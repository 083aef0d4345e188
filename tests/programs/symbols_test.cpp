// Which file names a frame: build ids, search paths, the kernel, the vdso and debuginfod.
#include "support/perffile.h"
#include "support/wire.h"

#include <QDateTime>
#include <QDir>

#include <gmock/gmock.h>

#include <arpa/inet.h>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>
#include <utility>

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace
{

constexpr quint64 base = 0x7f0000000000;
constexpr quint64 kernelBase = 0xffffffff81000000;

quint64 offsetOf(const char *library, const std::string &function)
{
    void *handle = dlopen(library, RTLD_NOW);
    const void *address = handle ? dlsym(handle, function.c_str()) : nullptr;
    Dl_info found{};
    return address && dladdr(address, &found)
               ? static_cast<quint64>(static_cast<const char *>(address) - static_cast<const char *>(found.dli_fbase))
               : 0;
}

// One of the builds of tests/workload/library.c.
struct Library {
    Library(const std::string &name, const QByteArray &id)
        : path(QString::fromStdString(LIBRARY_DIR "/lib" + name + ".so")), buildId(id),
          address(base + offsetOf(qPrintable(path), name + "_spin"))
    {
    }

    QString copyTo(const QString &name) const { return writeFile(name, readFile(path)); }

    QString path;
    QByteArray buildId;
    quint64 address;
};

struct Symbols : testing::Test {
    const Library first{"first", QByteArray(20, '\x11')};
    const Library second{"second", QByteArray(20, '\x22')};
    const Library brief{"brief", QByteArray(8, '\x33')};
    PerfFile file;
    Stream stream;

    std::vector<Stack> stacks(const QStringList &options = {})
    {
        stream = convert(file.write(), options);
        return stream.stacks();
    }

    void recordAs(const QString &path, const Library &library)
    {
        file.map(path, base, library.buildId);
        file.userSample(library.address);
    }
};

// Serves one file to debuginfod's client, for any request.
class LoopbackServer
{
public:
    explicit LoopbackServer(const QByteArray &content) : m_socket(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
    {
        m_address.sin_family = AF_INET;
        m_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        auto *address = reinterpret_cast<sockaddr *>(&m_address);
        socklen_t size = sizeof(m_address);
        EXPECT_TRUE(bind(m_socket, address, size) == 0 && listen(m_socket, 4) == 0 &&
                    getsockname(m_socket, address, &size) == 0);
        m_thread = std::thread([this, content] { serve(content); });
    }

    ~LoopbackServer() { stop(); }
    Q_DISABLE_COPY_MOVE(LoopbackServer)

    QString url() const { return QString("http://127.0.0.1:%1").arg(ntohs(m_address.sin_port)); }

    // Returns the requests.
    std::string stop()
    {
        if (m_thread.joinable()) {
            shutdown(m_socket, SHUT_RDWR);
            m_thread.join();
            close(m_socket);
        }
        return m_requests;
    }

private:
    void serve(const QByteArray &content)
    {
        const QByteArray answer =
            "HTTP/1.0 200 OK\r\nContent-Length: " + QByteArray::number(content.size()) + "\r\n\r\n" + content;
        for (int client; (client = accept4(m_socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(client)) {
            std::string request(4096, '\0');
            m_requests.append(request, 0, static_cast<size_t>(std::max(read(client, request.data(), 4096), 0L)));
            send(client, answer.constData(), static_cast<size_t>(answer.size()), MSG_NOSIGNAL);
        }
    }

    int m_socket;
    sockaddr_in m_address{};
    std::string m_requests;
    std::thread m_thread;
};

} // namespace

TEST_F(Symbols, ARebuiltBinaryIsNotUsed)
{
    const QString path = second.copyTo("rebuilt/lib.so");
    recordAs(path, first);
    EXPECT_THAT(stacks(), ElementsAre("?"));
    EXPECT_THAT(stream.messages, HasSubstr("lib.so is not the build that was recorded"));

    first.copyTo("cache" + path + '/' + first.buildId.toHex() + "/elf");
    EXPECT_THAT(stacks({"--debug", scratchPath("cache")}), ElementsAre("first_spin"));
    EXPECT_EQ(stream.messages, "");
}

TEST_F(Symbols, AShortBuildIdInTheHeaderFindsTheCachedCopy)
{
    const QString path = second.copyTo("short/lib.so");
    file.listBuildId(path, brief.buildId);
    file.map(path, base);
    file.userSample(brief.address);
    EXPECT_THAT(stacks(), ElementsAre("?"));

    brief.copyTo("cache" + path + '/' + brief.buildId.toHex() + "/elf");
    EXPECT_THAT(stacks({"--debug", scratchPath("cache")}), ElementsAre("brief_spin"));
}

TEST_F(Symbols, ABinaryWithoutARecordedIdGetsAWarningIfItIsNewer)
{
    QFile binary(first.copyTo("newer/lib.so"));
    file.map(binary.fileName(), base);
    file.userSample(first.address);
    EXPECT_THAT(stacks(), ElementsAre("first_spin"));
    EXPECT_EQ(stream.messages, "");

    ASSERT_TRUE(binary.open(QIODevice::ReadOnly));
    ASSERT_TRUE(binary.setFileTime(QDateTime::currentDateTime().addSecs(3600), QFile::FileModificationTime));
    stacks();
    EXPECT_THAT(stream.messages, HasSubstr("lib.so is newer than the recording"));
}

TEST_F(Symbols, TheSearchPassesOverOtherBuildsAndLoops)
{
    second.copyTo("app/lib.so");
    first.copyTo("app/z/lib.so");
    ASSERT_TRUE(QFile::link(".", scratchPath("app/a")) && QFile::link(".", scratchPath("app/b")));
    recordAs("/nowhere/lib.so", first);
    EXPECT_THAT(stacks({"--app", scratchPath("app")}), ElementsAre("first_spin"));
    EXPECT_THAT(stacks({"--extra", scratchPath("app")}), ElementsAre("first_spin"));
}

TEST_F(Symbols, AnAddressFollowsItsMapping)
{
    ASSERT_EQ(first.address, second.address);
    // Without debug information, nothing but the file tells the two functions apart.
    for (const Library *library : {&first, &second, &first}) {
        const QString stripped = library->copyTo("stripped/" + library->buildId.toHex());
        ASSERT_EQ(run({"objcopy", "--strip-debug", stripped}).status, 0);
        recordAs(stripped, *library);
        file.userSample(library->address);
    }
    EXPECT_THAT(stacks(),
                ElementsAre("first_spin", "first_spin", "second_spin", "second_spin", "first_spin", "first_spin"));
}

TEST_F(Symbols, OnePathCanHoldTwoBuilds)
{
    const QString path = second.copyTo("both/lib.so");
    first.copyTo("cache" + path + '/' + first.buildId.toHex() + "/elf");
    recordAs(path, first);
    recordAs(path, second);
    EXPECT_THAT(stacks({"--debug", scratchPath("cache")}), ElementsAre("first_spin", "second_spin"));
}

TEST_F(Symbols, OutliveTheMainThreadButNotTheProcess)
{
    file.map(first.path, base);
    file.tid = 101;
    file.task(PERF_RECORD_FORK, 100);
    file.tid = 100;
    file.task(PERF_RECORD_EXIT, 1);
    file.tid = 101;
    file.userSample(first.address);
    file.task(PERF_RECORD_EXIT, 1);
    file.tid = 100;
    file.userSample(first.address);
    EXPECT_THAT(stacks(), ElementsAre("first_spin", "?"));
}

TEST_F(Symbols, ACallerIsLookedUpBeforeItsReturnAddress)
{
    writeFile("maps/perf-100.map", "1000 10 caller\n1010 10 neighbour\n2000 10 callee\n");
    file.sample({PERF_CONTEXT_USER, 0x2000, 0x1010});
    file.sample({PERF_CONTEXT_USER, 0x1010});
    EXPECT_THAT(stacks({"--perf-map-path", scratchPath("maps")}), ElementsAre("caller;callee", "neighbour"));
}

TEST_F(Symbols, TheLastLineOfAPerfMapHolds)
{
    for (const quint64 address : {0x1000, 0x1004, 0x1010, 0x1020})
        file.userSample(address);
    const std::map<QByteArray, std::vector<Stack>> cases = {
        {"1002 8 old\n1000 20 new\n", {"new", "new", "new", "?"}},
        {"1000 30 old\n1004 4 new\n", {"old", "new", "old", "old"}},
        {"1000 30 old\n1000 8 new", {"new", "new", "old", "old"}},
        {QByteArray("1000 8 old\n").repeated(40) + "1000 8 new\n1000 0 empty\n", {"new", "new", "?", "?"}},
    };
    for (const auto &[lines, expected] : cases) {
        writeFile("reused/perf-100.map", lines);
        EXPECT_EQ(stacks({"--perf-map-path", scratchPath("reused")}), expected);
        EXPECT_THAT(stream.messages, HasSubstr("perf-100.map gives sampled code several names"));
    }

    writeFile("reused/perf-100.map", "1000 30 same\n1000 30 same\n2000 8 unsampled\n2000 8 too\n");
    EXPECT_THAT(stacks({"--perf-map-path", scratchPath("reused")}), testing::Each("same"));
    EXPECT_EQ(stream.messages, "");
}

TEST_F(Symbols, EachProcessAndMappingHasItsOwnGeneratedCode)
{
    std::vector<Stack> expected;
    for (file.pid = 100; file.pid < 200; ++file.pid) {
        file.tid = file.pid;
        QString lines;
        for (const quint64 address : {base, 2 * base}) {
            file.map("//anon", address);
            file.userSample(address);
            expected.push_back("code" + std::to_string(expected.size()));
            lines += QString("%1 8 %2\n").arg(address, 0, 16).arg(expected.back().c_str());
        }
        writeFile(QString("jits/perf-%1.map").arg(file.pid), lines.toUtf8());
    }
    const Outcome outcome = run({"prlimit", "--nofile=64", programPath("hotspot-perfparser"), "--hotspot-version",
                                 "1.6", "--input", file.write(), "--perf-map-path", scratchPath("jits")});
    EXPECT_EQ(readStream(outcome.out, Reader::Hotspot16).stacks(), expected);
}

TEST_F(Symbols, APerfMapIsInTmpWhateverTmpdirIs)
{
    file.pid = file.tid = getpid();
    file.userSample(0x1000);
    QFile map(QString("/tmp/perf-%1.map").arg(file.pid));
    ASSERT_TRUE(map.open(QIODevice::WriteOnly) && map.write("1000 8 generated\n") > 0 && map.flush());
    const Outcome outcome =
        run({programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", file.write()},
            {{"TMPDIR=" + scratchPath("")}, {}});
    map.remove();
    EXPECT_THAT(readStream(outcome.out, Reader::Hotspot16).stacks(), ElementsAre("generated"));
}

TEST_F(Symbols, APathMayHoldAnyBytes)
{
    const QByteArray name = "caf\xe9\x9b\x1b[2J\n";
    const QByteArray path = scratchPath("").toUtf8() + '/' + name;
    file.kernelRecord(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
                      file.pack(100, 100, base, 1ULL << 20, 0ULL) + path.leftJustified(1024, '\0'));
    file.userSample(first.address);
    const Outcome missing = run({programPath("hotspot-perfparser"), "--input", file.write()});
    EXPECT_THAT(missing.err, HasSubstr(R"(/caf\xe9\x9b\x1b[2J\x0a. )"));

    // QProcess cannot pass such arguments.
    const QString script = R"(cd "$0"; name=$'caf\xe9\x9b\e[2J\n'; cp -p "$1" "$name"; cp "$2" "$name.data"
        "$3" --hotspot-version 1.6 --input "$name.data" --output "$name.out" && cat "$name.out"; rm "$name"*)";
    for (const QString locale : {"C", "C.UTF-8"}) {
        const Outcome outcome =
            run({"bash", "-c", script, scratchPath(""), first.path, file.write(), programPath("hotspot-perfparser")},
                {{"LC_ALL=" + locale}, {}});
        EXPECT_EQ(outcome.err, "");
        EXPECT_THAT(readStream(outcome.out, Reader::Hotspot16).stacks(), ElementsAre("first_spin"));
    }
}

TEST_F(Symbols, AFileIsMissedOnlyIfItHoldsCode)
{
    file.kernelRecord(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
                      file.pack(100, 100, base, 4096ULL, 0ULL) + QByteArray("/nowhere").leftJustified(16, '\0'));
    stacks();
    EXPECT_EQ(stream.messages, "");

    file.map("/nowhere", 2 * base);
    stacks();
    EXPECT_THAT(stream.messages, HasSubstr("Could not find ELF file for /nowhere."));
}

TEST_F(Symbols, TwoBuildsOfAPathInTheHeaderGetAWarning)
{
    file.listBuildId(first.path, second.buildId);
    file.listBuildId(first.path, first.buildId);
    recordAs(first.path, first);
    EXPECT_THAT(stacks(), ElementsAre("first_spin"));
    EXPECT_EQ(stream.messages, "");

    file.map(first.path, 2 * base);
    stacks();
    EXPECT_THAT(stream.messages, HasSubstr("several builds of"));
}

TEST_F(Symbols, AMappingWithoutANameIsNoMissingFile)
{
    file.map("", base);
    file.userSample(base);
    EXPECT_THAT(stacks(), ElementsAre("?"));
    EXPECT_EQ(stream.messages, "");
}

TEST_F(Symbols, KernelNamesMoveWithTheBoot)
{
    const QString kallsyms = writeFile("kallsyms", "ffffffff9c000000 T _text\nffffffff9c000100 T one\n"
                                                   "ffffffff9c000200 T two\nffffffff9c000300 T _etext\n"
                                                   "ffffffffc0000000 t other\t[module]\n");
    const quint64 inModule = 0xffffffffc0000010;
    file.mapKernel(kernelBase);
    for (const quint64 address : {kernelBase + 0x100, kernelBase + 0x200, kernelBase + 0x210, inModule})
        file.sample({PERF_CONTEXT_KERNEL, address});
    EXPECT_THAT(stacks({"--kallsyms", kallsyms}), ElementsAre("one", "two", "two", std::to_string(inModule)));
}

// As on arm64, whose kernel has no _text, and can start with a function.
TEST_F(Symbols, KernelNamesMoveWithStextAndAreNoMarkers)
{
    const QString kallsyms = writeFile("kallsyms", "ffff800008010000 T first\nffff800008010000 T _stext\n"
                                                   "ffff800008010000 T __irqentry_text_start\n"
                                                   "ffff800008010100 T __do_softirq\n"
                                                   "ffff800008010100 T __softirqentry_text_start\n"
                                                   "ffff800008010200 D _etext\n");
    const quint64 start = 0xffffc00008010000;
    const qint32 process = std::exchange(file.pid, -1);
    file.map("[kernel.kallsyms]_stext", start);
    file.pid = process;
    for (const quint64 address : {start + 0x10, start + 0x110})
        file.sample({PERF_CONTEXT_KERNEL, address});
    EXPECT_THAT(stacks({"--kallsyms", kallsyms}), ElementsAre("first", "__do_softirq"));
}

TEST_F(Symbols, AnArm64KernelCallerIsNotTheNextFunction)
{
    const QString kallsyms = writeFile("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T exit_group\n"
                                                   "ffffffff81000200 T next\nffffffff81000300 T do_exit\n"
                                                   "ffffffff81000400 t el1h_64_irq\nffffffff81000500 T _etext\n");
    file.mapKernel(kernelBase);
    file.sample({PERF_CONTEXT_KERNEL, kernelBase + 0x300, kernelBase + 0x200});
    file.sample({PERF_CONTEXT_KERNEL, kernelBase + 0x410, kernelBase + 0x200});
    EXPECT_THAT(stacks({"--kallsyms", kallsyms, "--arch", "aarch64"}),
                ElementsAre("exit_group;do_exit", "next;el1h_64_irq"));
}

TEST_F(Symbols, KernelCodeThatIsMarkedUnknownHasNoName)
{
    const QString kallsyms = writeFile("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T one\n"
                                                   "ffffffff81000200 t [unknown]\nffffffff81000300 T two\n"
                                                   "ffffffff81000300 t [unknown]\n");
    file.mapKernel(kernelBase);
    for (const quint64 offset : {0x1ff, 0x210, 0x310})
        file.sample({PERF_CONTEXT_KERNEL, kernelBase + offset});
    EXPECT_THAT(stacks({"--kallsyms", kallsyms}), ElementsAre("one", std::to_string(kernelBase + 0x210), "two"));
}

// As after a recorder was killed
TEST_F(Symbols, ACutStackSaysSoInARecordingWithoutNames)
{
    const quint64 cut = 0xc07; // docs/format.md
    file.map(first.path, base, first.buildId);
    file.sample({PERF_CONTEXT_USER, first.address, cut});
    file.userSample(cut);
    EXPECT_THAT(stacks(), ElementsAre("[stack cut];first_spin", "[stack cut]"));
    EXPECT_EQ(stream.binaries["[stack cut]"], " ");
}

TEST_F(Symbols, AnEndlessFileIsNoListOfKernelSymbols)
{
    file.mapKernel(kernelBase);
    file.sample({PERF_CONTEXT_KERNEL, kernelBase + 0x1000});
    for (const char *path : {"/dev/zero", "/dev/urandom"}) {
        const Outcome outcome = run({programPath("hotspot-perfparser"), "--kallsyms", path, "--input", file.write()});
        EXPECT_EQ(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr("Failed to parse kernel symbol mapping file"));
    }
}

TEST_F(Symbols, TheRunningKernelDoesNotNameAnother)
{
    if (!QFile::exists("/sys/kernel/notes"))
        GTEST_SKIP() << "this kernel does not show its build id";
    file.mapKernel(kernelBase, first.buildId);
    file.sample({PERF_CONTEXT_KERNEL, kernelBase + 0x1000});
    const Outcome outcome =
        run({programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", file.write()});
    EXPECT_THAT(readStream(outcome.out, Reader::Hotspot16).stacks(), ElementsAre(std::to_string(kernelBase + 0x1000)));
    EXPECT_THAT(outcome.err, HasSubstr("not from the running kernel"));
}

TEST_F(Symbols, TheVdsoOfThisKernelHasNames)
{
    const quint64 offset = offsetOf("linux-vdso.so.1", "__vdso_clock_gettime");
    QFile notes("/sys/kernel/notes");
    if (!offset || !notes.open(QIODevice::ReadOnly))
        GTEST_SKIP() << "this kernel has no such vdso, or does not show its build id";
    const QByteArray bytes = notes.readAll();
    const QByteArray noteHeader = file.pack(4U, 20U, 3U) + QByteArray("GNU", 4);
    const QByteArray kernelId = bytes.mid(bytes.indexOf(noteHeader) + noteHeader.size(), 20);

    for (const QByteArray &id : {kernelId, first.buildId}) {
        file = {};
        file.mapKernel(kernelBase, id);
        file.map("[vdso]", base);
        file.userSample(base + offset);
        EXPECT_THAT(stacks(), ElementsAre(HasSubstr(id == kernelId ? "clock_gettime" : "?")));
    }
}

TEST_F(Symbols, TheVdsoComesFromTheCache)
{
    first.copyTo("cache/[vdso]/" + first.buildId.toHex() + "/vdso");
    recordAs("[vdso]", first);
    EXPECT_THAT(stacks({"--debug", scratchPath("cache")}), ElementsAre("first_spin"));
}

// The library's inlined function shows only with its debug information.
struct DebugInfo : Symbols {
    void recordStripped(const QString &name, const QString &recordedPath)
    {
        const QString link = writeFile("link/lib.debug", readFile(first.path));
        ASSERT_EQ(run({"objcopy", "--strip-debug", "--add-gnu-debuglink", link, first.copyTo(name)}).status, 0);
        file.map(recordedPath, base, first.buildId);
        for (quint64 offset = 0; offset < 64; ++offset)
            file.userSample(first.address + offset);
    }

    const testing::Matcher<std::vector<Stack>> showsInlining = Contains(testing::EndsWith("stir"));
};

TEST_F(DebugInfo, IsFoundWithoutUsrButNotFromAnotherBuild)
{
    recordStripped("root/usr/lib/usrp/lib.so", "/usr/lib/usrp/lib.so");
    const QStringList options{"--sysroot", scratchPath("root/")};
    second.copyTo("root/usr/lib/debug/lib/usrp/lib.debug");
    EXPECT_THAT(stacks(options), testing::AllOf(Contains("first_spin"), Not(Contains(HasSubstr("second")))));
    first.copyTo("root/usr/lib/debug/lib/usrp/lib.debug");
    EXPECT_THAT(stacks(options), showsInlining);
}

TEST_F(DebugInfo, IsDownloadedWithProgress)
{
    recordStripped("served/lib.so", scratchPath("served/lib.so"));
    EXPECT_THAT(stacks(), Not(showsInlining));

    LoopbackServer server(readFile(first.path));
    const Outcome outcome = run(
        {programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input", file.write()},
        {{"DEBUGINFOD_URLS=" + server.url(), "DEBUGINFOD_CACHE_PATH=" + scratchPath("downloads"), "no_proxy=*"}, {}});
    stream = readStream(outcome.out, Reader::Hotspot16);
    EXPECT_THAT(server.stop(), HasSubstr("GET /buildid/" + first.buildId.toHex().toStdString() + "/debuginfo "));
    EXPECT_THAT(stream.stacks(), showsInlining);
    EXPECT_THAT(stream.downloads, Contains("lib.so"));
}
