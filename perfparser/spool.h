// Input that can be read twice: a regular file as it is, anything else through a temporary copy.
#pragma once

#include <QTemporaryFile>

class Spool
{
public:
    // Does not take the descriptor over. Throws std::runtime_error.
    explicit Spool(int descriptor);

    int descriptor() const { return m_descriptor; }

private:
    QTemporaryFile m_copy;
    int m_descriptor;
};
