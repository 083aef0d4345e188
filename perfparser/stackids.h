// Gives each distinct list of perfparser's frames an id.
#pragma once

#include "offcpu.h"

#include <QHash>
#include <QVector>

class StackIds
{
public:
    offcpu_stack idOf(const QVector<qint32> &frames)
    {
        offcpu_stack &id = m_ids[frames];
        if (id == OFFCPU_EMPTY_STACK) {
            id = static_cast<offcpu_stack>(m_stacks.size());
            m_stacks.append(frames);
        }
        return id;
    }

    const QVector<qint32> &framesOf(offcpu_stack id) const { return m_stacks.at(static_cast<int>(id)); }

private:
    QVector<QVector<qint32>> m_stacks = QVector<QVector<qint32>>(OFFCPU_EMPTY_STACK + 1);
    QHash<QVector<qint32>, offcpu_stack> m_ids;
};
