// What leaves the checkout: an installation, the package, and the static program.
#include "support/expected.h"
#include "support/wire.h"

#include <gmock/gmock.h>

#include <QDir>

using testing::HasSubstr;

namespace
{

const QString recording = "guest/x61ic-proc-fp";

QString buildFolder()
{
    return QDir::cleanPath(programPath(".."));
}

std::string succeed(const QString &script, const QStringList &arguments, const QStringList &variables = {})
{
    const Outcome outcome = run(QStringList{"bash", "-ec", script, "bash"} + arguments, {variables, {}});
    EXPECT_EQ(outcome.status, 0) << script.toStdString() << '\n' << outcome.out.toStdString() << outcome.err;
    return outcome.out.toStdString();
}

void expectMainJob(const QString &prefix)
{
    const QString converted = scratchPath("installed.perfparser");
    succeed(R"(cd /; "$1/bin/hotspot-softirq" convert -o "$2" "$3")",
            {prefix, converted, recordingPath(recording + ".data")});
    EXPECT_EQ(total(byStack(Profile(readStream(readFile(converted), Reader::Hotspot16).events).interruptWaits)),
              Expected(recording + ".txt").offCpuNs());
}

} // namespace

TEST(Shipping, AnInstallationWorksInAnyPrefix)
{
    const QString prefix = scratchPath("moved");
    succeed(R"(cmake --install "$1" --prefix "$2.first"; mv "$2.first" "$2")", {buildFolder(), prefix});
    expectMainJob(prefix);

    const std::string exampleOutput = "NET_RX: 2500 ns, measured\n";
    EXPECT_EQ(succeed(R"(cd "$1"; cc -Wall -Wextra -Werror share/doc/hotspot-softirq/examples/pair.c \
                             $(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs offcpu)
                         LD_LIBRARY_PATH=lib ./a.out)",
                      {prefix}),
              exampleOutput);
    EXPECT_EQ(succeed(R"(cd "$1"; cmake -S share/doc/hotspot-softirq/examples -B example -DCMAKE_PREFIX_PATH="$1" >&2
                         cmake --build example >&2; example/pair)",
                      {prefix}),
              exampleOutput);
    EXPECT_EQ(succeed(R"(nm -D --defined-only "$1/lib/liboffcpu.so" | sed '/ offcpu_/d')", {prefix}), "");

    EXPECT_THAT(succeed(R"(zcat "$1/share/man/man1/hotspot-softirq-record.1.gz")", {prefix}), HasSubstr("max\\-rate"));
    EXPECT_EQ(succeed(R"(source "$1/share/bash-completion/completions/hotspot-softirq"
                         try() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _hotspot_softirq "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
                         try "$1/bin/hotspot-softirq" re; try "$1/bin/hotspot-softirq" record --max)",
                      {prefix}),
              "record report\n--max-rate\n");
}

TEST(Shipping, ThePackageWorksAndSharesNoFileWithHotspots)
{
    if (run({"dpkg-query", "--listfiles", "hotspot"}).status != 0)
        GTEST_SKIP() << "Debian's hotspot is not installed";
    const QString folder = scratchPath("package");
    succeed(R"(cpack --config "$1/CPackConfig.cmake" -B "$2"; cd "$2"; dpkg-deb --extract ./*.deb root)",
            {buildFolder(), folder});
    expectMainJob(folder + "/root/usr");
    EXPECT_EQ(
        succeed(
            R"(cd "$1/root"; comm -12 <(find . ! -type d | cut -c2- | sort) <(dpkg-query --listfiles hotspot | sort))",
            {folder}),
        "");
    EXPECT_THAT(succeed(R"(dpkg-deb --field "$1"/*.deb Depends)", {folder}), HasSubstr("libqt5core"));
    EXPECT_THAT(readFile(folder + "/root/usr/share/applications/hotspot-softirq.desktop").toStdString(),
                HasSubstr("hotspot-softirq open"));
    // The template is there, and neither a link nor a script enables it.
    EXPECT_EQ(
        succeed(
            R"(cd "$1"; find root -path '*systemd*' ! -type d; dpkg-deb --control ./*.deb; grep -rl systemctl DEBIAN || true)",
            {folder}),
        QFile::exists(programPath("hotspot-softirq-static")) ? "root/usr/lib/systemd/system/hotspot-softirq@.service\n"
                                                             : "");
}

TEST(Shipping, TheStaticProgramIsOneSmallFile)
{
    const QString program = programPath("hotspot-softirq-static");
    if (!QFile::exists(program))
        GTEST_SKIP() << "this build has no BPF collector";
    EXPECT_LE(QFile(program).size(), 5000000);
    EXPECT_THAT(succeed(R"(readelf --dynamic "$1")", {program}), HasSubstr("no dynamic section"));
    EXPECT_THAT(succeed(R"("$1" record --help)", {program}), HasSubstr("--backend"));
    EXPECT_THAT(succeed(R"("$1" top --help)", {program}), HasSubstr("--iterations"));
    EXPECT_THAT(succeed(R"("$1" pack "$2" -o - | tar --zstd -t)", {program, sourcePath("testdata/demo/bpf.data")}),
                HasSubstr("perf.data\n"));
}
