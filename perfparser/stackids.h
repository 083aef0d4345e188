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
        if (const offcpu_stack known = m_ids.value(frames, OFFCPU_EMPTY_STACK); known != OFFCPU_EMPTY_STACK)
            return known;
        const auto id = static_cast<offcpu_stack>(m_stacks.size());
        // A list that has grown has up to half of its room to spare.
        m_stacks.append(QVector<qint32>(frames.cbegin(), frames.cend()));
        m_ids.insert(m_stacks.last(), id);
        return id;
    }

    const QVector<qint32> &framesOf(offcpu_stack id) const { return m_stacks.at(static_cast<int>(id)); }

private:
    QVector<QVector<qint32>> m_stacks = QVector<QVector<qint32>>(OFFCPU_EMPTY_STACK + 1);
    QHash<QVector<qint32>, offcpu_stack> m_ids;
};
