// Input that can be read twice: a regular file as it is, a folder's "data", anything else through a temporary copy.
#pragma once

#include <QTemporaryFile>

class Spool
{
public:
    // Does not take the descriptor over. Throws std::runtime_error.
    explicit Spool(int descriptor);

    int descriptor() const { return m_descriptor; }
    QString path() const { return QStringLiteral("/proc/self/fd/%1").arg(m_descriptor); }

private:
    void copy();

    QFile m_inner;
    QTemporaryFile m_copy;
    int m_descriptor;
};
