#include "support/wire.h"

#include <QDataStream>
#include <QHash>
#include <QVariant>
#include <QtEndian>

#include <gtest/gtest.h>

#include <algorithm>

namespace
{

enum RecordType : quint8 {
    ThreadStart,
    ThreadEnd,
    Command,
    LocationDefinition,
    SymbolDefinition,
    StringDefinition,
    Lost,
    Features,
    Error,
    Progress,
    TracePointFormat,
    Attributes,
    ContextSwitch,
    Sample,
    TracePointSample,
    DebugInfoDownload,
};

void require(bool condition, const std::string &what)
{
    if (!condition)
        throw std::runtime_error(what);
}

class Decoder
{
public:
    explicit Decoder(Reader reader) : m_reader(reader) {}

    void readRecord(const QByteArray &record)
    {
        QDataStream in(record);
        m_in = &in;
        const auto type = take<quint8>();
        readBody(type);
        require(in.status() == QDataStream::Ok, "bytes missing in record " + std::to_string(type));
        require(in.atEnd(), "bytes left over in record " + std::to_string(type));
        m_in = nullptr;
    }

    const Stream &result() const { return m_stream; }

private:
    struct Location {
        quint64 address;
        qint32 parent;
        std::optional<std::string> symbol;
    };

    struct Column {
        std::string name;
        quint64 defaultCost;
    };

    template <typename Value>
    Value take()
    {
        Value value{};
        *m_in >> value;
        return value;
    }

    template <typename... Values>
    void skip()
    {
        (take<Values>(), ...);
    }

    void skipRest() { m_in->device()->readAll(); }
    void takeNextId(size_t count) { require(take<qint32>() == static_cast<qint32>(count), "ids are not sequential"); }

    std::string takeString()
    {
        const auto id = take<qint32>();
        return id == -1 ? "" : m_strings.at(static_cast<size_t>(id));
    }

    Event &takeHead(Event::Type type)
    {
        Event &event = m_stream.events.emplace_back();
        event.type = type;
        event.pid = take<qint32>();
        event.tid = take<qint32>();
        event.time = take<quint64>();
        event.cpu = take<quint32>();
        require(event.cpu < 8192, "the CPU is no array index");
        return event;
    }

    void readLocation()
    {
        takeNextId(m_locations.size());
        const auto address = take<quint64>();
        takeString();
        skip<quint32, qint32, qint32>();
        m_locations.push_back({address, take<qint32>(), {}});
        if (m_reader >= Reader::Hotspot14)
            skip<quint64>();
    }

    void readSymbol()
    {
        Location &location = m_locations.at(take<quint32>());
        const std::string name = takeString();
        const std::string binary = takeString();
        m_stream.binaries[name] = binary + ' ' + takeString();
        const bool isKernel = take<bool>();
        location.symbol = !name.empty() ? name : isKernel ? "" : "?";
        if (m_reader >= Reader::Hotspot14) {
            skip<quint64, quint64>();
            takeString();
        }
        if (m_reader >= Reader::Hotspot15)
            m_stream.inlinedSymbols += take<bool>();
    }

    void readAttributes()
    {
        takeNextId(m_columns.size());
        skip<quint32, quint64>();
        const std::string name = takeString();
        const bool usesFrequency = take<bool>();
        const auto period = take<quint64>();
        m_columns.push_back({name, usesFrequency ? 0 : period});
        m_stream.columns.push_back(name);
    }

    Stack takeStack()
    {
        Stack stack;
        for (const qint32 frame : take<QVector<qint32>>()) {
            const quint64 address = m_locations.at(static_cast<size_t>(frame)).address;
            for (qint32 id = frame; id != -1; id = m_locations.at(static_cast<size_t>(id)).parent) {
                const auto &symbol = m_locations.at(static_cast<size_t>(id)).symbol;
                if (symbol)
                    stack.insert(0, (symbol->empty() ? std::to_string(address) : *symbol) + (stack.empty() ? "" : ";"));
            }
        }
        return stack;
    }

    void readSample(bool hasPayload)
    {
        Event &event = takeHead(Event::Sample);
        event.stack = takeStack();
        skip<quint8>();
        const Event sample = event;
        m_stream.events.pop_back();
        const auto costs = take<QVector<QPair<quint32, quint64>>>();
        require(!costs.isEmpty(), "no cost");
        for (const auto &[id, cost] : costs) {
            Event &counted = m_stream.events.emplace_back(sample);
            counted.isFurtherCost = &id != &costs.first().first;
            counted.column = m_columns.at(id).name;
            counted.cost = cost ? cost : m_columns.at(id).defaultCost;
        }

        m_stream.payloads += hasPayload;
        if (hasPayload && m_reader < Reader::Hotspot16) {
            skipRest();
        } else if (hasPayload) {
            require(m_formats.contains(take<qint32>()), "unknown tracepoint format");
            for (const QVariant &field : take<QHash<qint32, QVariant>>()) {
                if (field.type() == QVariant::ByteArray)
                    m_stream.payloadStrings.insert(field.toByteArray().constData());
            }
        }
    }

    void readBody(quint8 type)
    {
        switch (type) {
        case ThreadStart:
            takeHead(Event::Start);
            return skip<quint32>();
        case ThreadEnd:
            takeHead(Event::End);
            return;
        case Command:
            takeHead(Event::Other);
            takeString();
            return;
        case LocationDefinition:
            return readLocation();
        case SymbolDefinition:
            return readSymbol();
        case StringDefinition:
            takeNextId(m_strings.size());
            return m_strings.push_back(take<QByteArray>().toStdString());
        case Lost:
            takeHead(Event::Other);
            return m_reader >= Reader::Hotspot14 ? skip<quint64>() : void();
        case Features:
            skip<QByteArray>();
            m_stream.kernelRelease = take<QByteArray>().toStdString();
            skip<QByteArray, QByteArray, quint32, quint32, QByteArray, QByteArray, quint64>();
            m_stream.command = take<QList<QByteArray>>().join(' ').toStdString();
            return skipRest();
        case Error:
            skip<qint32>();
            m_stream.messages += take<QString>().toStdString() + '\n';
            return;
        case Progress:
            return m_stream.progress.push_back(take<double>());
        case TracePointFormat:
            m_formats.append(take<qint32>());
            return m_reader < Reader::Hotspot16 ? skipRest() : skip<qint32, qint32, quint32, qint32>();
        case Attributes:
            return readAttributes();
        case ContextSwitch: {
            Event &event = takeHead(Event::SwitchIn);
            event.type = take<bool>() ? Event::SwitchOut : Event::SwitchIn;
            return;
        }
        case Sample:
        case TracePointSample:
            return readSample(type == TracePointSample);
        case DebugInfoDownload:
            require(m_reader >= Reader::Hotspot14, "unknown record");
            m_stream.downloads.push_back(m_reader >= Reader::Hotspot15 ? takeString() : "");
            takeString();
            return skip<qint64, qint64>();
        default:
            require(false, "unknown record");
        }
    }

    Reader m_reader;
    Stream m_stream;
    QDataStream *m_in = nullptr;
    std::vector<std::string> m_strings;
    std::vector<Location> m_locations;
    std::vector<Column> m_columns;
    QVector<qint32> m_formats;
};

} // namespace

size_t Stream::sampleCount() const
{
    return static_cast<size_t>(
        std::count_if(events.begin(), events.end(), [](const Event &event) { return event.type == Event::Sample; }));
}

std::vector<Stack> Stream::stacks() const
{
    std::vector<Stack> stacks;
    for (const Event &event : events) {
        if (event.type == Event::Sample)
            stacks.push_back(event.stack);
    }
    return stacks;
}

Stream readStream(const QByteArray &bytes, Reader reader)
{
    const QByteArray magic("QPERFSTREAM", sizeof("QPERFSTREAM"));
    require(bytes.startsWith(magic), "no stream");

    Decoder decoder(reader);
    for (int offset = magic.size() + 4; offset < bytes.size();) {
        require(bytes.size() - offset > 4, "the stream is cut short");
        const auto size = qFromLittleEndian<qint32>(bytes.constData() + offset);
        decoder.readRecord(bytes.mid(offset + 4, size));
        offset += 4 + size;
    }
    return decoder.result();
}

Stream convert(const QString &recording, const QStringList &options)
{
    const QStringList defaults{"--hotspot-version", "1.6", "--max-frames", "1024", "--kallsyms", "/dev/null"};
    // The user's ~/.debug may have the recorded libc, with its inlined functions.
    const Outcome outcome =
        run(QStringList{programPath("hotspot-perfparser"), "--input", recording} + defaults + options,
            {{"HOME=/nowhere"}, {}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return readStream(outcome.out, Reader::Hotspot16);
}
