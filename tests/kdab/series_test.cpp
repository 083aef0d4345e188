// The size and the form of the two series for hotspot's maintainers.
#include "support/programs.h"

#include <gmock/gmock.h>

#include <QDir>
#include <QRegularExpression>

using testing::HasSubstr;

namespace
{

struct Hunk {
    QString file;
    int firstLine = 0; // in the unpatched file
    int lastLine = 0;
};

struct Size {
    int added = 0;
    int outsideTests = 0;
    int inExistingFiles = 0;
};

QStringList patchesOf(const QString &series)
{
    QStringList paths;
    for (const QFileInfo &file : QDir(sourcePath("patches/kdab/" + series)).entryInfoList({"*.patch"}))
        paths.append(file.filePath());
    EXPECT_FALSE(paths.isEmpty());
    return paths;
}

QByteArray git(const QString &tree, const QStringList &arguments)
{
    const Outcome outcome = run(QStringList{"git", "-C", tree} + arguments, {{"GIT_CONFIG_GLOBAL=/dev/null"}, {}});
    EXPECT_EQ(outcome.status, 0) << arguments.join(' ').toStdString() << '\n' << outcome.err;
    return outcome.out;
}

// With all series applied.
QString workTree()
{
    QString tree = scratchPath(testing::UnitTest::GetInstance()->current_test_info()->name());
    EXPECT_EQ(run({sourcePath("scripts/patches"), "edit", "--kdab", tree}).status, 0);
    return tree;
}

Size sizeOf(const QString &series)
{
    Size size;
    QSet<QString> newFiles;
    for (const QString &patch : patchesOf(series)) {
        QString file;
        bool isNew = false;
        for (const QString &line : QString(readFile(patch)).split('\n')) {
            isNew = line.startsWith("--- ") ? line == "--- /dev/null" : isNew;
            if (line.startsWith("+++ b/")) {
                file = line.mid(6);
                if (isNew)
                    newFiles.insert(file);
            } else if (line.startsWith('+')) {
                const bool isTest = file.startsWith("tests/");
                ++size.added;
                size.outsideTests += !isTest;
                size.inExistingFiles += !isTest && !newFiles.contains(file);
            }
        }
    }
    return size;
}

std::vector<Hunk> hunksOf(const QByteArray &diff)
{
    std::vector<Hunk> hunks;
    QString file;
    for (const QString &line : QString(diff).split('\n')) {
        file = line.startsWith("--- ") ? line.mid(6) : file;
        if (const auto match = QRegularExpression(R"(^@@ -(\d+),(\d+) )").match(line); match.hasMatch())
            hunks.push_back(
                {file, match.captured(1).toInt(), match.captured(1).toInt() + match.captured(2).toInt() - 1});
    }
    return hunks;
}

} // namespace

TEST(KdabSeries, AreSmall)
{
    EXPECT_LE(patchesOf("perfparser").size(), 6);
    EXPECT_LE(sizeOf("perfparser").outsideTests, 900);
    EXPECT_LE(sizeOf("perfparser").inExistingFiles, 150);
    EXPECT_LE(patchesOf("hotspot").size(), 6);
    EXPECT_LE(sizeOf("hotspot").added, 400);
}

TEST(KdabSeries, AreWrittenBackByteForByte)
{
    const QString copy = scratchPath("patches");
    ASSERT_EQ(run({"cp", "--recursive", sourcePath("patches"), copy}).status, 0);
    ASSERT_EQ(run({sourcePath("scripts/patches"), "save", "--kdab", workTree()}, {{"PATCHES_DIR=" + copy}, {}}).status,
              0);
    EXPECT_EQ(run({"diff", "--recursive", sourcePath("patches"), copy}).out.toStdString(), "");
}

TEST(KdabSeries, EachPatchForTheGuiAppliesAlone)
{
    const QString tree = workTree();
    git(tree, {"checkout", "--quiet", "upstream"});
    for (const QString &patch : patchesOf("hotspot"))
        git(tree, {"apply", "--check", patch});
}

TEST(KdabSeries, KeepTheirContextInLinesThatNewerVersionsHave)
{
    std::map<QString, std::vector<std::pair<int, int>>> stable;
    for (const QString &line : QString(readFile(sourcePath("tests/kdab/stable-lines.txt"))).split('\n')) {
        const QStringList words = line.startsWith('#') ? QStringList() : line.split(' ');
        for (const QString &range : words.mid(1))
            stable[words[0]].emplace_back(range.section('-', 0, 0).toInt(), range.section('-', 1).toInt());
    }

    const QString tree = workTree();
    git(tree, {"checkout", "--quiet", "upstream"});
    git(tree, QStringList{"apply"} + patchesOf("hotspot"));
    const QByteArray guiDiff = git(tree, {"diff", "--unified=2"});
    git(tree, QStringList{"apply", "--directory=3rdparty/perfparser"} + patchesOf("perfparser"));
    const std::vector<Hunk> hunks = hunksOf(guiDiff + git(tree, {"diff", "--unified=3", "3rdparty/perfparser"}));
    for (const Hunk &hunk : hunks) {
        const auto &ranges = stable[hunk.file];
        const auto holdsHunk = [&](auto range) {
            return range.first <= hunk.firstLine && hunk.lastLine <= range.second;
        };
        EXPECT_TRUE(std::any_of(ranges.begin(), ranges.end(), holdsHunk))
            << hunk.file.toStdString() << ':' << hunk.firstLine << '-' << hunk.lastLine;
    }
    EXPECT_GT(hunks.size(), stable.size());
}

TEST(KdabSeries, NameNoVersionOfQt)
{
    const QRegularExpression version(R"(^\+.*\b(Qt|KF)[56]\b.*)", QRegularExpression::MultilineOption);
    for (const QString &patch : patchesOf("hotspot") + patchesOf("perfparser"))
        EXPECT_EQ(version.match(readFile(patch)).captured().toStdString(), "") << patch.toStdString();
}

TEST(KdabSeries, HaveConventionalSubjectsForHotspot)
{
    for (const QString &patch : patchesOf("hotspot"))
        EXPECT_THAT(readFile(patch).toStdString(),
                    testing::ContainsRegex("\nSubject: \\[PATCH] (feat|fix|build): [a-z]"));
}

TEST(KdabSeries, RefuseAnotherTarball)
{
    const Outcome outcome = run({sourcePath("scripts/patches"), "edit", "--kdab", scratchPath("other")},
                                {{"HOTSPOT_TARBALL=" + writeFile("other.tar.xz", "other")}, {}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("SHA-256"));
}
