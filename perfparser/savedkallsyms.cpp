#include "savedkallsyms.h"

#include <QDateTime>
#include <QFileInfo>

bool find_saved_kallsyms(const char *recording, char path[PATH_MAX])
{
    const QFileInfo data(QFile::decodeName(recording));
    const QFileInfo copy(data.canonicalFilePath() + QLatin1String(SAVED_KALLSYMS_ENDING));
    if (!data.isFile() || !copy.isFile() || copy.lastModified() < data.lastModified())
        return false;
    qstrncpy(path, QFile::encodeName(copy.filePath()).constData(), PATH_MAX);
    return true;
}
