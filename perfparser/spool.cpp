#include "spool.h"

#include <QDir>

#include <cstring>
#include <stdexcept>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

Spool::Spool(int descriptor) : m_descriptor(descriptor)
{
    struct stat status = {};
    if (fstat(descriptor, &status) != 0)
        throw std::runtime_error(strerror(errno));

    if (S_ISDIR(status.st_mode)) {
        m_inner.setFileName(path() + QLatin1String("/data"));
        if (!QFileInfo(m_inner).isFile() || !m_inner.open(QIODevice::ReadOnly))
            throw std::runtime_error(
                "Is a directory, and has no readable file \"data\" as perf record --threads writes.");
        m_descriptor = m_inner.handle();
    } else if (!S_ISREG(status.st_mode)) {
        copy();
    }
}

void Spool::copy()
{
    const auto failToCopy = [this] {
        throw std::runtime_error("Cannot copy the input to " + QDir::tempPath().toStdString() + ": " +
                                 m_copy.errorString().toStdString());
    };
    if (!m_copy.open())
        failToCopy();

    std::vector<char> buffer(1 << 20);
    while (const ssize_t size = read(m_descriptor, buffer.data(), buffer.size())) {
        if (size < 0)
            throw std::runtime_error(strerror(errno));
        if (m_copy.write(buffer.data(), size) != size)
            failToCopy();

        // Foreign input may never end, as /dev/zero does not. The reader names the cause.
        const QByteArray magic = QByteArray::fromRawData(buffer.data(), 8);
        if (m_copy.pos() == size && size >= magic.size() && magic != "PERFILE2" && magic != "2ELIFREP")
            break;
    }
    if (!m_copy.flush())
        failToCopy();
    m_descriptor = m_copy.handle();
}
