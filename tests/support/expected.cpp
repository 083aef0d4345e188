#include "support/expected.h"

#include "support/programs.h"

Expected::Expected(const QString &sidecar)
{
    for (const QByteArray &line : readFile(sourcePath("testdata/" + sidecar)).split('\n')) {
        const QList<QByteArray> words = line.simplified().split(' ');
        const auto number = [&words](int index) { return words.at(index).toULongLong(); };
        if (words[0] == "softirq") {
            // softirq NAME on CONTEXT pairs N ns N nested hardirq ns N switched-out ns N
            Figures &figures = independent[words[1].toStdString()];
            figures.count += number(5);
            figures.grossNs += number(7);
            figures.netNs += number(7) - number(11) - number(14);
        } else if (words[0] == "net") {
            // net NAME count N total N max N off-cpu N
            perfScript[words[1].toStdString()] = {number(3), 0, number(5), number(7), number(9)};
        } else if (words[0] == "hardirq") {
            // hardirq NAME pairs N ns N
            hardirqs[words[1].toStdString()] = {number(3), number(5)};
            hardirqCount += number(3);
        } else if (words[0] == "tid") {
            tid = words.at(1).toInt();
        } else if (words[0] == "waits") {
            waitsNs = number(1);
        }
    }
}

uint64_t Expected::offCpuNs() const
{
    uint64_t sum = 0;
    for (const auto &entry : perfScript)
        sum += entry.second.offCpuNs;
    return sum;
}
