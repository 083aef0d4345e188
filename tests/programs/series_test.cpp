// scripts/patches, and the pin on upstream.
#include "support/programs.h"

#include <gmock/gmock.h>

#include <QDir>

using testing::HasSubstr;

TEST(Series, IsWrittenBackByteForByteAndTakesANewPatch)
{
    const QString tree = scratchPath("work-tree");
    const QString copy = scratchPath("patches");
    const QString script = sourcePath("scripts/patches");
    const Invocation onCopy{{"PATCHES_DIR=" + copy}, {}};
    const QStringList compare{"diff", "--recursive", sourcePath("patches"), copy};
    ASSERT_EQ(run({"cp", "--recursive", sourcePath("patches"), copy}).status, 0);

    ASSERT_EQ(run({script, "edit", tree}, onCopy).status, 0);
    EXPECT_THAT(run({script, "edit", tree}, onCopy).err, HasSubstr("exists"));
    for (const char *folder : {"/fixes", "/offcpu", "/hotspot", "/speed"})
        ASSERT_EQ(run({"rm", "--recursive", copy + folder}).status, 0);
    ASSERT_EQ(run({script, "save", tree}, onCopy).status, 0);
    const Outcome unchanged = run(compare);
    EXPECT_EQ(unchanged.status, 0) << unchanged.out.toStdString();

    writeFile("work-tree/app/app.pro", "changed\n");
    EXPECT_THAT(run({script, "save", tree}, onCopy).err, HasSubstr("uncommitted"));
    ASSERT_EQ(
        run({"git", "-C", tree, "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-am", "Go faster"},
            {{"GIT_CONFIG_GLOBAL=/dev/null"}, {}})
            .status,
        0);
    ASSERT_EQ(run({script, "save", tree}, onCopy).status, 0);
    EXPECT_THAT(run({"ls", copy + "/speed"}).out.toStdString(), HasSubstr("-Go-faster.patch"));
}

TEST(Series, TheMainFixesApplyAloneAndHaveATest)
{
    const QString tree = scratchPath("pristine");
    ASSERT_EQ(run({sourcePath("perfparser/unpack-upstream"), tree}).status, 0);
    const QFileInfoList fixes = QDir(sourcePath("patches/fixes")).entryInfoList({"*.patch"}).mid(1, 11);
    ASSERT_EQ(fixes.size(), 11);
    for (const QFileInfo &fix : fixes) {
        const Outcome outcome = run({"git", "-C", tree, "apply", "--check", fix.filePath()});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_TRUE(readFile(fix.filePath()).contains("+++ b/tests/auto/")) << fix.fileName().toStdString();
    }
}

TEST(Series, RefusesAnotherTarball)
{
    const Outcome outcome = run({sourcePath("perfparser/unpack-upstream"), scratchPath("unpacked")},
                                {{"QTCREATOR_TARBALL=" + writeFile("other.tar.xz", "other")}, {}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("SHA-256"));
}
