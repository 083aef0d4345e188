// Names in binaries that are built here, in made-up recordings. objdump tells where each function is in its file.
#include "programs/tools.h"
#include "support/perffile.h"
#include "support/wire.h"

#include <QDir>
#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace
{

constexpr quint64 base = 0x7f0000000000;
const QByteArray buildId(20, '\x44');
const QString withBuildId = " -Wl,--build-id=0x" + buildId.toHex();
const QString idPath = "/.build-id/44/" + buildId.mid(1).toHex();

// The file offsets of each function's instructions, without the padding behind them.
std::map<std::string, std::vector<quint64>> instructionsIn(const QString &binary)
{
    // The DWARF name of a static function has no signature.
    const QRegularExpression head(
        R"(^([0-9a-f]+) <(?:void )?(.*?)(?:\(\))?( \[clone .cold\])?> \(File Offset: 0x([0-9a-f]+)\):$)");
    const QRegularExpression instruction("^ *([0-9a-f]+):\t(?!.*nop|xchg +%ax,%ax|int3|udf)");
    std::map<std::string, std::vector<quint64>> offsets;
    std::string function;
    quint64 shift = 0;
    for (const QString &line : QString(mustRun({"objdump", "-dFC", "--no-show-raw-insn", binary})).split('\n')) {
        if (const auto start = head.match(line); start.hasMatch()) {
            function = start.captured(2).toStdString();
            shift = start.captured(4).toULongLong(nullptr, 16) - start.captured(1).toULongLong(nullptr, 16);
        } else if (const auto next = instruction.match(line); next.hasMatch()) {
            offsets[function].push_back(next.captured(1).toULongLong(nullptr, 16) + shift);
        }
    }
    return offsets;
}

struct Binaries : testing::Test {
    const QString layers = sourcePath("tests/workload/layers.c");
    PerfFile file;
    Stream stream;
    QString home = scratchPath("home");

    void SetUp() override { SKIP_WITHOUT_TOOLS("gcc", "objdump", "objcopy"); }

    void sampleAll(const QString &binary, const std::string &function)
    {
        const auto instructions = instructionsIn(binary);
        for (const quint64 offset : instructions.at(function))
            file.userSample(base + offset);
    }

    // Starts a recording with a sample at each instruction of outer().
    QString recordLayers(const QString &command, const QString &name, const QByteArray &id = {})
    {
        QString binary = compile(command, layers, name);
        file = {};
        file.map(binary, base, id);
        sampleAll(binary, "outer");
        return binary;
    }

    std::vector<Stack> stacks(const QStringList &options = {})
    {
        const QStringList parser{programPath("hotspot-perfparser"), "--hotspot-version", "1.6", "--input",
                                 file.write()};
        stream = readStream(mustRun(QStringList{"env", "-C", scratchPath(""), "HOME=" + home} + parser + options),
                            Reader::Hotspot16);
        return stream.stacks();
    }

    // One recording for all, since a wrong name may come from what was looked up before.
    void expectOutermostNames(const QString &binary, const QString &pattern, size_t count)
    {
        file = {};
        file.map(binary, base);
        std::vector<std::string> expected;
        for (const auto &[function, offsets] : instructionsIn(binary)) {
            if (!QString::fromStdString(function).contains(QRegularExpression(pattern)))
                continue;
            --count;
            for (const quint64 offset : offsets) {
                file.userSample(base + offset);
                expected.push_back(function);
            }
        }
        EXPECT_EQ(count, 0U);

        std::vector<Stack> outermost = stacks();
        for (Stack &stack : outermost)
            stack = stack.substr(0, stack.find(';'));
        EXPECT_EQ(outermost, expected);
    }

    void expectInlining(const QStringList &options = {})
    {
        EXPECT_THAT(stacks(options), AllOf(Contains("outer"), Contains("outer;between")));
        EXPECT_EQ(stream.messages, "");
    }
};

void moveTo(const QString &path, const QString &name)
{
    writeFile(name, readFile(path));
    ASSERT_TRUE(QFile::remove(path));
}

} // namespace

TEST_F(Binaries, CodeIsFoundByItsOffsetInTheFile)
{
    SKIP_WITHOUT_TOOLS("ld.lld", "ld.mold");
    for (const QString options : {"-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-fuse-ld=lld -no-pie",
                                  "-Wl,-z,noseparate-code", "-Wl,--section-start=.text=0x200000"}) {
        SCOPED_TRACE(options.toStdString());
        expectOutermostNames(compile("gcc -O2 -g " + options, layers, "linked"), "^(main|outer|inner|other)$", 4);
    }
}

TEST_F(Binaries, APltEntryHasTheNameOfItsFunction)
{
    SKIP_WITHOUT_TOOLS("ld.lld");
    if (QSysInfo::currentCpuArchitecture() != "x86_64")
        GTEST_SKIP() << "entries have names only on x86-64";
    for (const QString options : {"-Wl,-z,lazy", "-Wl,-z,now", "-fuse-ld=lld", "-fcf-protection -Wl,-z,ibtplt"}) {
        SCOPED_TRACE(options.toStdString());
        expectOutermostNames(compile("gcc -O2 " + options, sourcePath("tests/workload/workers.c"), "plt"),
                             "^(send|recv|fork)@plt$", 3);
    }
}

TEST_F(Binaries, AnImportDoesNotNameAStrippedProgram)
{
    const QString source = writeFile("import.c", "#include <stdio.h>\nint (*volatile say)(const char *);\n"
                                                 "int main(void) { say = puts; return 0; }\n");
    const QString binary = compile("gcc -O2 -fno-pie -no-pie", source, "import");
    file.map(binary, 0x400000);
    file.userSample(0x400000 + instructionsIn(binary).at("main").front());
    mustRun({"objcopy", "--strip-all", binary});
    EXPECT_THAT(stacks(), ElementsAre("?"));
}

TEST_F(Binaries, ALabelDoesNotHideItsFunction)
{
    const QString source = writeFile("label.c", R"(int main(void) { __asm__ volatile("nop\nlabel: nop"); })");
    const QString binary = compile("gcc -O2", source, "label");
    file.map(binary, base);
    sampleAll(binary, "label");
    EXPECT_THAT(stacks(), AllOf(Contains("main"), Not(Contains("label"))));
}

TEST_F(Binaries, InstancesOfATemplateKeepTheirNames)
{
    SKIP_WITHOUT_TOOLS("g++");
    const QString source = writeFile("twins.cpp", R"(#include <cstdlib>
volatile int sink;
template <int N> static __attribute__((noinline)) void twin() { if (sink == N) std::abort(); sink = N; }
int main() { twin<1>(); twin<2>(); }
)");
    expectOutermostNames(compile("g++ -O2 -g", source, "twins"), "^twin", 2);
}

TEST_F(Binaries, CopiesOfAnInlinedFunctionKeepTheirCallers)
{
    SKIP_WITHOUT_TOOLS("clang");
    const QString source = writeFile("copies.c", R"(#include <stdlib.h>
volatile int sink;
static inline void deep(void) { if (__builtin_expect(sink == 7, 0)) abort(); sink = 1; }
static inline void shallow(void) { deep(); sink = 2; }
__attribute__((noinline)) void left(void) { shallow(); sink = 3; }
__attribute__((noinline)) void right(void) { shallow(); sink = 4; }
int main(void) { left(); right(); }
)");
    expectOutermostNames(compile("clang -O2 -g", source, "copies"), "^(left|right)$", 2);
}

TEST_F(Binaries, AFunctionOfCHasNoScope)
{
    // gcc makes both an inlined and an out-of-line copy of middle().
    const QString source = writeFile("scopeless.c", R"(volatile int sink;
static inline __attribute__((always_inline)) void leaf(void) { sink = 1; }
static inline __attribute__((always_inline)) void middle(void) { leaf(); sink = 2; }
void (*volatile kept)(void) = middle;
int main(void) { __attribute__((always_inline)) inline void nested(void) { middle(); } nested(); }
)");
    const QString binary = compile("gcc -O2 -g", source, "scopeless");
    file.map(binary, base);
    sampleAll(binary, "middle");
    sampleAll(binary, "main");
    EXPECT_THAT(stacks(),
                AllOf(Contains("middle;leaf"), Contains("main;nested;middle;leaf"), Each(Not(HasSubstr(":")))));
}

TEST_F(Binaries, AnInlinedFunctionHasTheScopeOfItsDeclaration)
{
    SKIP_WITHOUT_TOOLS("g++", "clang++");
    // gcc gives none of these a linkage name.
    const QString source = writeFile("scopes.cpp", R"(#define INLINE __attribute__((always_inline))
volatile int sink;
static inline INLINE void global() { sink = 1; }
namespace space {
static inline INLINE void free() { global(); }
namespace {
struct Outer { union Inner; };
union Outer::Inner { static inline INLINE void member(); };
void Outer::Inner::member() { free(); }
}
template <typename Work> static inline INLINE void call(Work work) { work(); }
static inline INLINE void host()
{
    struct Local { static INLINE void method() { Outer::Inner::member(); } };
    call([]() INLINE { Local::method(); });
}
}
int main() { space::host(); }
)");
    for (const QString compiler : {"g++", "g++ -flto", "g++ -gdwarf-4 -fdebug-types-section", "clang++"}) {
        SCOPED_TRACE(compiler.toStdString());
        const QString binary = compile(compiler + " -O2 -g", source, "scopes");
        file = {};
        file.map(binary, base);
        sampleAll(binary, "main");
        // What only a linkage name has, and the template's argument
        const QRegularExpression detail(R"(void |<[^;]*|\(\)( const)?|\(anonymous namespace\)::|\{lambda\(\)#1\}::)");
        EXPECT_EQ(QString::fromStdString(stacks().at(0)).remove(detail).toStdString(),
                  "main;space::host;space::call;space::host::operator;space::host::Local::method;"
                  "space::Outer::Inner::member;space::free;global");
    }
}

TEST_F(Binaries, ADiscardedFunctionNamesNothing)
{
    const QByteArray unused = "void unused(void) { " + QByteArray("sink++;", 7).repeated(2000) + " }\n";
    const QByteArray used = "int main(void) { return sink; }\n";
    for (const QByteArray &functions : {unused + used, used + unused}) {
        const QString source = writeFile("discarded.c", "volatile int sink;\n" + functions);
        expectOutermostNames(compile("gcc -g -ffunction-sections -Wl,--gc-sections", source, "discarded"), "^main$", 1);
    }
}

TEST_F(Binaries, AKernelModuleStartsWithItsCode)
{
    const QString source =
        writeFile("module.c", "int one(int x) { return x + 1; }\nint two(int x) { return x + 2; }\n");
    const QString module = compile("gcc -O2 -g -nostdlib -r" + withBuildId, source, "module.ko");
    const auto instructions = instructionsIn(module);
    const quint64 start = 0xffffffffc0000000;
    file.pid = -1;
    file.kernelRecord(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
                      file.pack(-1, 0, start, 0x1000ULL, 0ULL) + module.toUtf8().leftJustified(1024, '\0'));
    file.pid = 100;
    file.sample({PERF_CONTEXT_KERNEL, start});
    file.sample({PERF_CONTEXT_KERNEL, start + instructions.at("two").front() - instructions.at("one").front()});
    EXPECT_THAT(stacks({"--kallsyms", "/dev/null"}), ElementsAre("one", "two"));
}

TEST_F(Binaries, RustsNamesAreDemangled)
{
    // The first is the example of the rustc book, in "v0 Symbol Format".
    const QString source = writeFile("rust.c", R"(
void one(void) __asm__("_RNvCs15kBYyAo9fc_7mycrate7example");
void two(void) __asm__("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE");
void three(void) __asm__("_ZN5space5plainEv");
void one(void) {}
void two(void) {}
void three(void) {}
int main(void) {}
)");
    const QString binary = compile("gcc", source, "rust");
    file.map(binary, base);
    for (const QByteArray &line : mustRun({"nm", "--numeric-sort", binary}).split('\n')) {
        if (line.contains(" T _R") || line.contains(" T _Z"))
            file.userSample(base + line.split(' ').first().toULongLong(nullptr, 16));
    }
    EXPECT_THAT(stacks(), ElementsAre("mycrate::example", "core::ptr::drop_in_place<u8>", "space::plain()"));
}

TEST_F(Binaries, SplitDwarfHasTheInlinedFunctions)
{
    SKIP_WITHOUT_TOOLS("clang");
    for (const QString command : {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5"}) {
        SCOPED_TRACE(command.toStdString());
        const QString object = compile(command + " -O2 -gsplit-dwarf -c", layers, "split/layers.o");
        const QString binary = compile("gcc", object, "split/layers");
        file = {};
        file.map(binary, base);
        sampleAll(binary, "outer");
        expectInlining();

        ASSERT_TRUE(QFile::remove(scratchPath("split/layers.dwo")));
        EXPECT_THAT(stacks(), Each("outer"));
        EXPECT_THAT(stream.messages, HasSubstr("split/layers.dwo is missing"));
    }
}

TEST_F(Binaries, DebugSectionsMayBeCompressed)
{
    if (!run({"objcopy", "--help"}).out.contains("zstd"))
        GTEST_SKIP() << "objcopy does not know zstd";
    for (const QString method : {"zlib", "zlib-gnu", "zstd"}) {
        SCOPED_TRACE(method.toStdString());
        const QString option = "--compress-debug-sections=" + method;
        const QString binary = recordLayers("gcc -O2 -g" + withBuildId, method + "/layers", buildId);
        mustRun({"objcopy", option, binary});
        expectInlining();
        splitOffDebugFile(binary, {option});
        expectInlining();
    }
}

TEST_F(Binaries, DebugSectionsThatCannotBeDecompressedGetAMessage)
{
    if (!run({"objcopy", "--help"}).out.contains("zstd"))
        GTEST_SKIP() << "objcopy does not know zstd";
    const QString binary = recordLayers("gcc -O2 -g" + withBuildId, "spoiled/layers", buildId);
    mustRun({"objcopy", "--compress-debug-sections=zstd", binary});
    const QByteArray whole = readFile(binary);
    const QByteArray frameMagic = "\x28\xb5\x2f\xfd";

    writeFile("spoiled/layers", QByteArray(whole).replace(frameMagic, "none"));
    EXPECT_THAT(stacks(), Each("outer"));
    EXPECT_THAT(stream.messages, HasSubstr("spoiled/layers cannot be read"));

    writeFile("spoiled/layers", whole);
    const QString debugFile = splitOffDebugFile(binary, {"--compress-debug-sections=zstd"});
    writeFile("spoiled/layers.debug", readFile(debugFile).replace(frameMagic, "none"));
    EXPECT_THAT(stacks(), Each("outer"));
    EXPECT_THAT(stream.messages, HasSubstr("spoiled/layers.debug cannot be read"));
}

TEST_F(Binaries, ADebugFileIsFoundByAnySpellingOfItsPath)
{
    const QString binary = recordLayers("gcc -O2 -g" + withBuildId, "spelled/layers", buildId);
    QString debugFile = splitOffDebugFile(binary);
    const QString folder = scratchPath("spelled");
    for (const QString &place : {"dbg" + idPath + ".debug", "dbg" + idPath + "/debug", QString("dbg/layers.debug"),
                                 "dbg" + folder + "/layers.debug"}) {
        moveTo(debugFile, place);
        debugFile = scratchPath(place);
        EXPECT_THAT(stacks(), Each("?"));
        for (const QString &path : QStringList{"dbg", "dbg/", "./spelled/../dbg", "none:dbg", scratchPath("dbg"),
                                               scratchPath("dbg//"), place}) {
            SCOPED_TRACE((place + " by " + path).toStdString());
            expectInlining({"--debug", path});
        }
    }
}

TEST_F(Binaries, ADebugFileIsFoundByAnySpellingOfTheSysroot)
{
    for (const QString &linking : {withBuildId, QString(" -Wl,--build-id=none")}) {
        const QString binary = compile("gcc -O2 -g" + linking, layers, "target/opt/bin/layers");
        file = {};
        file.map("/opt/bin/layers", base);
        sampleAll(binary, "outer");
        QString debugFile = splitOffDebugFile(binary);

        QStringList places{"/opt/bin/.debug/layers.debug", "/usr/lib/debug/opt/bin/layers.debug",
                           "/usr/lib/debug/layers.debug", "/opt/bin/layers.debug"};
        if (linking == withBuildId)
            places << "/usr/lib/debug" + idPath + ".debug";
        for (const QString &place : places) {
            moveTo(debugFile, "target" + place);
            debugFile = scratchPath("target" + place);
            for (const QString &root :
                 QStringList{"target", "./target/", scratchPath("target"), scratchPath("target/")}) {
                SCOPED_TRACE((place + " in " + root + linking).toStdString());
                expectInlining({"--sysroot", root});
                expectInlining({"--sysroot", root, "--debug", "elsewhere"});
            }
        }
        QFile::remove(debugFile);
    }
}

TEST_F(Binaries, TheDebugFileOfAnotherBuildIsRefusedWithAMessage)
{
    for (const QString linking : {" -Wl,--build-id", " -Wl,--build-id=none"}) {
        SCOPED_TRACE(linking.toStdString());
        splitOffDebugFile(recordLayers("gcc -O2 -g" + linking, "stale/layers"));
        expectInlining();

        moveTo(compile("gcc -O2 -g -Douter=renamed" + linking, layers, "stale/rebuilt"), "stale/layers.debug");
        EXPECT_THAT(stacks({"--app", "stale"}), Each("?"));
        EXPECT_THAT(stream.messages, HasSubstr("not the debug file of this build"));
    }
}

TEST_F(Binaries, PerfsCacheIsSearchedByBuildId)
{
    SKIP_WITHOUT_TOOLS("ld.lld");
    const QString binary = compile("gcc -O2 -g -fuse-ld=lld" + withBuildId, layers, "cached/layers");
    file.map("/only/in/a/container", base, buildId);
    sampleAll(binary, "outer");
    moveTo(splitOffDebugFile(binary), "ids" + idPath + "/debug");
    moveTo(binary, "ids" + idPath + "/elf");
    expectInlining({"--debug", "ids"});

    // The debug file alone has the names.
    writeFile("ids" + idPath + "/elf", readFile(compile("gcc -Wl,--build-id", layers, "cached/other")));
    EXPECT_THAT(stacks({"--debug", "ids"}), Contains("outer;between"));
    EXPECT_THAT(stream.messages, HasSubstr("Could not find ELF file for /only/in/a/container."));
}

TEST_F(Binaries, ADebugPathDoesNotHidePerfsCache)
{
    const QString binary = compile("gcc -O2 -g" + withBuildId, layers, "secured/layers");
    file.map("/only/in/a/container", base, buildId);
    sampleAll(binary, "outer");
    moveTo(splitOffDebugFile(binary), "symbols/layers.debug");
    moveTo(binary, "secured/.debug" + idPath + "/elf");
    home = scratchPath("secured");
    expectInlining({"--debug", "symbols"});
}

TEST_F(Binaries, TheCommandsPassOnTheDebugPath)
{
    moveTo(splitOffDebugFile(recordLayers("gcc -O2 -g", "passed/layers")), "my symbols/layers.debug");
    const QStringList command{"env", "-C", scratchPath(""), programPath("hotspot-softirq")};
    const QStringList options{file.write(), "--debug", "my symbols"};

    mustRun(command + QStringList{"convert", "--output", "passed/out"} + options);
    EXPECT_THAT(readStream(readFile(scratchPath("passed/out")), Reader::Hotspot16).stacks(), Contains("outer"));

    // hotspot gives this option of its own to the parser as --debug.
    const QByteArray arguments = mustRun(command + QStringList{"open", "--hotspot", "echo"} + options);
    EXPECT_THAT(arguments.toStdString(), HasSubstr("--debugPaths my symbols "));
}

TEST_F(Binaries, WhatIsNoLongerABinaryGetsAMessage)
{
    recordLayers("gcc -O2" + withBuildId, "gone/layers", buildId);
    writeFile("gone/layers", "#!/bin/sh\n");
    EXPECT_THAT(stacks(), Each("?"));
    EXPECT_THAT(stream.messages, HasSubstr("layers is not the build that was recorded"));

    const QByteArray whole = readFile(recordLayers("gcc -O2", "gone/layers"));
    for (const int size : {0, 40, 2000, whole.size() - 100}) {
        SCOPED_TRACE(size);
        writeFile("gone/layers", whole.left(size));
        EXPECT_THAT(stacks(), Each(testing::AnyOf("?", "outer")));
        EXPECT_THAT(stream.messages, HasSubstr("layers cannot be read"));
    }
}
