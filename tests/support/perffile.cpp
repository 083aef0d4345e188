#include "support/perffile.h"

#include "support/programs.h"

namespace
{

constexpr quint64 mappingSize = 1 << 20;
constexpr int buildIdRoom = 20;
constexpr quint32 finishedRound = 68;

QByteArray padded(const QString &text)
{
    const QByteArray bytes = text.toUtf8();
    return bytes + QByteArray(8 - bytes.size() % 8, '\0');
}

} // namespace

void PerfFile::record(quint32 type, quint16 misc, const QByteArray &body)
{
    append(pack(type, misc, static_cast<quint16>(sizeof(perf_event_header) + body.size())) + body);
    ++time;
}

QByteArray PerfFile::where() const
{
    return pack(pid, tid) + (sampleType & PERF_SAMPLE_TIME ? pack(time) : QByteArray()) + pack(cpu, 0U);
}

void PerfFile::kernelRecord(quint32 type, quint16 misc, const QByteArray &body)
{
    record(type, misc, body + where() + pack(counterId));
}

void PerfFile::finishRound()
{
    record(finishedRound, 0, {});
}

void PerfFile::sample(const QVector<quint64> &callchain, const QByteArray &rest)
{
    QByteArray body = pack(counterId, callchain.at(1)) + where() + pack(static_cast<quint64>(callchain.size()));
    for (const quint64 entry : callchain)
        body += pack(entry);
    const bool isKernel = callchain.first() == PERF_CONTEXT_KERNEL;
    record(PERF_RECORD_SAMPLE, isKernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, body + rest);
}

void PerfFile::map(const QString &path, quint64 address, const QByteArray &buildId)
{
    const bool isKernel = pid == -1;
    const QByteArray identity =
        pack(static_cast<quint8>(buildId.size())) + QByteArray(3, '\0') + buildId.leftJustified(buildIdRoom, '\0');
    kernelRecord(PERF_RECORD_MMAP2, buildId.isEmpty() ? 0 : PERF_RECORD_MISC_MMAP_BUILD_ID,
                 pack(pid, tid, address, mappingSize, isKernel ? address : 0) + identity + pack(5U, 2U) + padded(path));
}

void PerfFile::mapKernel(quint64 address, const QByteArray &buildId)
{
    const qint32 process = std::exchange(pid, -1);
    map("[kernel.kallsyms]_text", address, buildId);
    pid = process;
}

void PerfFile::task(perf_event_type forkOrExit, qint32 parent)
{
    kernelRecord(forkOrExit, 0, pack(pid, parent, tid, parent, time));
}

void PerfFile::listBuildId(const QString &path, const QByteArray &buildId)
{
    const quint16 hasSize = 1 << 15;
    const QByteArray body = pack(-1) + buildId.leftJustified(buildIdRoom, '\0') +
                            pack(static_cast<quint8>(buildId.size())) + QByteArray(3, '\0') + padded(path);
    m_buildIds += pack(0U, hasSize, static_cast<quint16>(sizeof(perf_event_header) + body.size())) + body;
}

QByteArray PerfFile::bytes() const
{
    const int sampleIdAllBit = 18;
    const quint64 flags = 1ULL << (byteOrder == QDataStream::BigEndian ? 63 - sampleIdAllBit : sampleIdAllBit);
    const quint64 none = 0;
    const QByteArray attributes =
        pack(quint32{PERF_TYPE_SOFTWARE}, quint32{PERF_ATTR_SIZE_VER2}, quint64{PERF_COUNT_SW_CPU_CLOCK}, period,
             sampleType, none, flags, none, none, none, branchSampleType);

    const quint64 headerSize = 104;
    const quint64 word = sizeof(quint64);
    const quint64 entrySize = attributes.size() + 2 * word;
    const quint64 dataOffset = headerSize + word + entrySize;
    const quint64 dataSize = m_records.size();

    // The features build_id and hostname
    const QByteArray host = pack(8U) + padded("host");
    const quint64 features = 1 << 2 | 1 << 3;
    const quint64 idsOffset = dataOffset + dataSize + 4 * word;
    const quint64 idsSize = m_buildIds.size();

    const quint64 magic = 0x32454c4946524550; // PERFILE2
    return pack(magic, headerSize, entrySize, headerSize + word, entrySize, dataOffset, dataSize, none, none, features,
                none, none, none, counterId) +
           attributes + pack(headerSize, word) + m_records +
           pack(idsOffset, idsSize, idsOffset + idsSize, static_cast<quint64>(host.size())) + m_buildIds + host;
}

QString PerfFile::write() const
{
    return writeFile("made.data", bytes());
}
