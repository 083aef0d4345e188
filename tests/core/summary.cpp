#include "core/summary.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <iomanip>
#include <set>
#include <sstream>

namespace
{

constexpr uint64_t textStart = 0xffffffff81000000;
constexpr uint64_t functionSize = 0x1000;
constexpr uint64_t frameOffset = 0x20;

struct Piece {
    std::string text;
    std::string event;
    std::vector<uint64_t> frames;
    const char *cgroup = nullptr;
    uint64_t period = 0;
};

struct Kernel {
    std::deque<std::string> functions;
    std::map<uint64_t, std::string> symbols;
    std::set<std::string> cgroups;

    uint64_t frameIn(const std::string &function)
    {
        auto known = std::find(functions.begin(), functions.end(), function);
        const uint64_t address = textStart + functionSize * static_cast<uint64_t>(known - functions.begin());
        if (known == functions.end())
            symbols[address] = functions.emplace_back(function);
        return address + frameOffset;
    }

    static const char *find(void *context, uint64_t address, uint64_t *offset)
    {
        const auto &symbols = static_cast<Kernel *>(context)->symbols;
        auto next = symbols.upper_bound(address);
        if (next == symbols.begin())
            return nullptr;
        if (offset)
            *offset = address - std::prev(next)->first;
        return std::prev(next)->second.c_str();
    }
};

std::string cutSuffix(std::string *line, const char *mark)
{
    const size_t position = line->find(mark);
    std::string suffix = position == std::string::npos ? "" : line->substr(position + 2);
    line->resize(std::min(position, line->size()));
    return suffix;
}

Piece expand(std::string line, Kernel *kernel)
{
    Piece piece;
    if (const std::string cgroup = cutSuffix(&line, " %"); !cgroup.empty())
        piece.cgroup = kernel->cgroups.insert(cgroup).first->c_str();
    std::istringstream frames(cutSuffix(&line, " @"));
    for (std::string frame; std::getline(frames, frame, ',');)
        piece.frames.push_back(kernel->frameIn(frame));

    std::istringstream words(line);
    uint64_t time = 0;
    int cpu = 0;
    int tid = 0;
    char context = 0;
    std::string fields;
    if (!(words >> time >> cpu >> tid >> context >> piece.event)) {
        piece.text = line + '\n';
        return piece;
    }
    std::getline(words, fields);
    piece.period = std::strtoull(fields.c_str(), nullptr, 10);
    time += traceStart;
    std::ostringstream text;
    text << 't' << tid << '-' << tid << " [00" << cpu << "] .." << context << ". " << time / traceStart << '.'
         << std::setw(9) << std::setfill('0') << time % traceStart << ": " << piece.event << fields << '\n';
    piece.text = text.str();
    return piece;
}

using Feed = std::function<int(const offcpu_record *)>;

struct Relay {
    Feed feed;
    const Piece *piece;
    offcpu_symbols symbols;
    size_t clockEvent;

    static int pass(void *context, const offcpu_record *original)
    {
        const auto *relay = static_cast<Relay *>(context);
        offcpu_record record = *original;
        if (record.type == OFFCPU_SAMPLE) {
            const std::map<std::string, offcpu_record_type> types = {
                {"out", OFFCPU_SWITCH_OUT}, {"in", OFFCPU_SWITCH_IN}, {"exit", OFFCPU_EXIT}};
            if (const auto type = types.find(relay->piece->event); type != types.end())
                record.type = type->second;
            if (relay->piece->event == "clock") {
                record.event = relay->clockEvent;
                record.period = relay->piece->period;
            }
            record.kernel_frames = relay->piece->frames.data();
            record.kernel_frame_count = relay->piece->frames.size();
            record.symbols = &relay->symbols;
            record.cgroup = relay->piece->cgroup;
        }
        return relay->feed(&record);
    }
};

std::string labelOf(offcpu_grouping grouping, const offcpu_line &line)
{
    std::ostringstream label;
    if (grouping == OFFCPU_BY_THREAD || grouping == OFFCPU_BY_CPU)
        label << line.number << ' ';
    if (grouping == OFFCPU_BY_ADDRESS)
        label << std::hex << line.number << ' ';
    label << (line.text ? line.text + std::string(" ") : "") << line.name;
    return label.str();
}

} // namespace

offcpu_query queryBy(offcpu_grouping grouping)
{
    offcpu_query query{};
    query.grouping = grouping;
    query.kinds = OFFCPU_ALL_KINDS;
    query.slowest = 2;
    return query;
}

Summary Summary::ofShortTrace(const std::string &trace, const Reading &reading)
{
    return {trace, reading, true};
}

Summary Summary::ofText(const std::string &text, const Reading &reading)
{
    return {text, reading, false};
}

Summary::Summary(const std::string &text, const Reading &reading, bool isShort)
    : m_ledger(offcpu_ledger_new(&reading.query), offcpu_ledger_free)
{
    if (reading.waits.size)
        offcpu_ledger_ask_for_waits(m_ledger.get(), &reading.waits);
    Kernel kernel{{}, reading.variables, {}};
    std::vector<Piece> pieces;
    std::istringstream lines(isShort ? text : "");
    for (std::string line; std::getline(lines >> std::ws, line);)
        pieces.push_back(expand(line, &kernel));
    for (size_t start = 0; !isShort && start < text.size(); start += reading.pieceSize)
        pieces.push_back({text.substr(start, reading.pieceSize), {}, {}, nullptr});
    pieces.emplace_back();

    const std::unique_ptr<offcpu_ftrace, void (*)(offcpu_ftrace *)> ftrace(offcpu_ftrace_new(), offcpu_ftrace_free);
    for (const Piece &piece : pieces)
        offcpu_ftrace_scan(ftrace.get(), piece.text.data(), piece.text.size());
    m_finding = offcpu_ftrace_finding(ftrace.get());

    offcpu_recording recording = *offcpu_ftrace_recording(ftrace.get());
    std::vector<offcpu_event> events(recording.events, recording.events + recording.event_count);
    const size_t clockEvent = events.size();
    if (text.find(" clock") != std::string::npos) {
        events.emplace_back().is_clock = true;
        events.back().period = reading.countsCycles ? 10000000 : 100;
        events.back().counts_cycles = events.back().uses_frequency = reading.countsCycles;
    }
    for (offcpu_event &event : events)
        event.samples_have_stack = !kernel.functions.empty();
    recording.events = events.data();
    recording.event_count = events.size();
    recording.listener = offcpu_ledger_listener(m_ledger.get());
    m_survey.reset(offcpu_survey_new(&recording), offcpu_survey_free);
    offcpu_survey_set_scope(m_survey.get(), reading.scope);
    if (reading.hasSwitchRecords)
        offcpu_survey_note_switch_records(m_survey.get());
    if (reading.extent.second)
        offcpu_survey_set_extent(m_survey.get(), traceStart + reading.extent.first, traceStart + reading.extent.second);

    const auto read = [&](const Feed &feed) {
        for (const Piece &piece : pieces) {
            Relay relay{feed, &piece, {&kernel, Kernel::find}, clockEvent};
            EXPECT_EQ(offcpu_ftrace_read(ftrace.get(), piece.text.data(), piece.text.size(), Relay::pass, &relay), 0);
        }
    };
    read([this](const offcpu_record *record) { return offcpu_survey_feed(m_survey.get(), record); });
    EXPECT_EQ(offcpu_survey_finish(m_survey.get(), reading.lostSamples), 0);
    if (offcpu_ledger_needs_stacks(m_ledger.get())) {
        std::vector<offcpu_frame> stack = reading.unwoundStack;
        const offcpu_unwinder unwinder{&stack, [](void *, size_t) { return offcpu_stack{1}; },
                                       [](void *context, offcpu_stack, size_t *count) -> const offcpu_frame * {
                                           const auto *frames = static_cast<std::vector<offcpu_frame> *>(context);
                                           *count = frames->size();
                                           return frames->data();
                                       }};
        offcpu_ledger_begin_replay(m_ledger.get(), stack.empty() ? nullptr : &unwinder);
        read([&](const offcpu_record *record) {
            if (reading.skipsRecords && offcpu_ledger_skip(m_ledger.get(), 1))
                return 0;
            m_replayedCount++;
            return offcpu_ledger_replay(m_ledger.get(), record);
        });
        EXPECT_EQ(offcpu_ledger_end_replay(m_ledger.get()), 0);
    }
    m_summary = offcpu_ledger_close(m_ledger.get());
}

std::vector<std::string> Summary::table() const
{
    std::vector<std::string> table;
    for (size_t i = 0; i < m_summary->group_count; ++i) {
        for (size_t j = 0; j < m_summary->groups[i].line_count; ++j) {
            const offcpu_line &line = m_summary->groups[i].lines[j];
            if (line.figures.count || line.figures.total_ns)
                table.push_back(labelOf(m_summary->grouping, line) + ' ' + std::to_string(line.figures.count) + ' ' +
                                std::to_string(line.figures.total_ns));
        }
    }
    return table;
}

offcpu_figures Summary::figures(const std::string &keyAndName) const
{
    for (size_t i = 0; i < m_summary->group_count; ++i) {
        for (size_t j = 0; j < m_summary->groups[i].line_count; ++j) {
            if (labelOf(m_summary->grouping, m_summary->groups[i].lines[j]) == keyAndName)
                return m_summary->groups[i].lines[j].figures;
        }
    }
    ADD_FAILURE() << "no line " << keyAndName;
    return {};
}

offcpu_budget Summary::budget(int32_t tid) const
{
    for (size_t i = 0; i < m_summary->budget_count; ++i) {
        if (m_summary->budgets[i].thread.tid == tid)
            return m_summary->budgets[i];
    }
    ADD_FAILURE() << "no budget for " << tid;
    return {};
}

std::map<std::string, uint64_t> Summary::quality() const
{
    std::map<std::string, uint64_t> counts;
    for (int reason = 0; reason < OFFCPU_REASON_COUNT; ++reason) {
        if (m_summary->quality[reason])
            counts[offcpu_reason_name(static_cast<offcpu_reason>(reason))] = m_summary->quality[reason];
    }
    return counts;
}

std::string Summary::messages() const
{
    std::string text;
    for (size_t i = 0; i < m_summary->message_count; ++i)
        text += m_summary->messages[i].text + std::string("\n");
    return text;
}

std::vector<uint64_t> usesOf(const offcpu_budget &budget)
{
    return {std::begin(budget.ns), std::end(budget.ns)};
}
