// Writes a perf.data file by the layout in linux/perf_event.h, for what no recording at hand contains.
#pragma once

#include <QByteArray>
#include <QDataStream>
#include <QVector>

#include <linux/perf_event.h>

class PerfFile
{
public:
    static constexpr quint64 counterId = 7;
    static constexpr quint64 period = 1000;
    static constexpr quint64 defaultFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                             PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN;

    // Of the one event, a cpu-clock. Set them before the first record.
    QDataStream::ByteOrder byteOrder = QDataStream::LittleEndian;
    quint64 sampleType = defaultFields;
    quint64 branchSampleType = 0;

    // Of the next record. Each record advances the time by one.
    quint64 time = 1000;
    qint32 pid = 100;
    qint32 tid = 100;
    quint32 cpu = 0;

    template <typename... Numbers>
    QByteArray pack(const Numbers &...numbers) const
    {
        QByteArray packed;
        QDataStream out(&packed, QIODevice::WriteOnly);
        out.setByteOrder(byteOrder);
        (out << ... << numbers);
        return packed;
    }

    void append(const QByteArray &bytes) { m_records += bytes; }
    void record(quint32 type, quint16 misc, const QByteArray &body);
    // Adds the sample id.
    void kernelRecord(quint32 type, quint16 misc, const QByteArray &body);
    void finishRound();

    // The innermost frame comes first. `rest` holds the fields behind the callchain.
    void sample(const QVector<quint64> &callchain, const QByteArray &rest = {});
    void userSample(quint64 address) { sample({PERF_CONTEXT_USER, address}); }
    void map(const QString &path, quint64 address, const QByteArray &buildId = {});
    void mapKernel(quint64 address, const QByteArray &buildId = {});
    void task(perf_event_type forkOrExit, qint32 parent);

    void listBuildId(const QString &path, const QByteArray &buildId);

    const QByteArray &records() const { return m_records; }
    QByteArray bytes() const;
    // Into the scratch folder.
    QString write() const;

private:
    QByteArray where() const;

    QByteArray m_records;
    QByteArray m_buildIds;
};
