#include "core/trace.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <sstream>

namespace
{

constexpr uint32_t flagsOffset = 2;
constexpr uint32_t pidOffset = 4;

struct Line {
    offcpu_record record{};
    Event event;
    std::string payload;
    std::string subject;
    std::string what;
    std::vector<uint64_t> kernelFrames;
    std::vector<std::string> kernelSymbols; // by address / addressStep
};

constexpr uint64_t addressStep = 16;

void addKernelFrames(Line *line, const std::string &frames)
{
    std::istringstream names(frames);
    for (std::string name; std::getline(names, name, ';');) {
        line->kernelFrames.insert(line->kernelFrames.begin(), line->kernelSymbols.size() * addressStep + 1);
        line->kernelSymbols.push_back(name);
        line->event.stack += ';' + name;
    }
}

const char *findSymbol(void *line, uint64_t address, uint64_t * /*offset*/)
{
    return static_cast<const Line *>(line)->kernelSymbols.at(address / addressStep).c_str();
}

std::string columnOf(const EventSetup &event)
{
    return event.tracepoint == waitColumn && !event.isRenamed ? waitColumn : event.alias;
}

void putNumber(std::string *payload, uint32_t offset, uint32_t value, bool bigEndian)
{
    for (uint32_t i = 0; i < 4; ++i)
        payload->at(offset + (bigEndian ? 3 - i : i)) = static_cast<char>(value >> (8 * i));
}

void makeSample(Line *line, const TraceSetup &setup, const std::string &alias, std::map<std::string, std::string> keys)
{
    const auto event = std::find_if(setup.events.begin(), setup.events.end(),
                                    [&](const EventSetup &candidate) { return candidate.alias == alias; });
    if (event == setup.events.end())
        throw std::invalid_argument("no such event: " + alias);
    const auto number = [&](const std::string &key, int64_t fallback) {
        return static_cast<uint32_t>(keys.count(key) ? std::stoll(keys[key], nullptr, 0) : fallback);
    };

    const uint32_t nameOffset = setup.subjectOffset + 8;
    line->payload = std::string(nameOffset, '\0') + (keys.count("name") ? keys["name"] : "eth0") + '\0';
    line->payload[flagsOffset] = static_cast<char>(number("flags", 0x10));
    putNumber(&line->payload, pidOffset, number("common_pid", line->event.tid), setup.bigEndian);
    putNumber(&line->payload, setup.subjectOffset, line->subject.empty() ? 0 : std::stoul(line->subject),
              setup.bigEndian);
    putNumber(&line->payload, setup.subjectOffset + 4, number("lock", nameOffset), setup.bigEndian);
    line->payload.resize(number("size", static_cast<int64_t>(line->payload.size())));

    line->record.event = static_cast<size_t>(event - setup.events.begin());
    line->record.period = number("period", event->hasPeriod ? 1 : 0);
    line->event.type = Event::Sample;
    line->event.column = columnOf(*event);
    line->event.cost = line->record.period ? line->record.period : event->period;
    if (line->event.stack.empty())
        line->event.stack = event->hasStack ? "main" : "pc";
    addKernelFrames(line, keys["kernel"]);
}

bool isThrottle(const Line &line)
{
    return line.what == "throttle" || line.what == "unthrottle";
}

Line parseLine(const std::string &text, const TraceSetup &setup)
{
    Line line;
    std::istringstream words(text);
    std::string cpu;
    std::string &what = line.what;
    words >> line.event.time >> cpu >> line.event.tid >> what;
    line.event.pid = line.event.tid;
    line.event.cpu = cpu == "?" ? 0 : std::stoul(cpu);
    line.record.place = {line.event.time, line.event.pid, line.event.tid,
                         cpu == "?" ? OFFCPU_UNKNOWN_CPU : line.event.cpu};

    std::map<std::string, std::string> keys;
    for (std::string word; words >> word;) {
        if (word[0] == '@')
            line.event.stack = word.substr(1);
        else if (const size_t equals = word.find('='); equals != std::string::npos)
            keys[word.substr(0, equals)] = word.substr(equals + 1);
        else
            line.subject = word;
    }

    if (keys.count("pid"))
        line.record.place.pid = line.event.pid = std::stoi(keys["pid"]);

    const std::map<std::string, std::pair<offcpu_record_type, Event::Type>> others = {
        {"out", {OFFCPU_SWITCH_OUT, Event::SwitchOut}}, {"in", {OFFCPU_SWITCH_IN, Event::SwitchIn}},
        {"fork", {OFFCPU_FORK, Event::Start}},          {"exit", {OFFCPU_EXIT, Event::End}},
        {"comm", {OFFCPU_COMM, Event::Other}},          {"lost", {OFFCPU_LOST, Event::Other}},
    };
    if (const auto other = others.find(what); other != others.end())
        std::tie(line.record.type, line.event.type) = other->second;
    else if (!isThrottle(line))
        makeSample(&line, setup, what, keys);
    if (what == "lost")
        line.record.lost = std::stoull(line.subject);
    return line;
}

offcpu_record recordOf(const Line &line, const TraceSetup &setup, offcpu_symbols *symbols)
{
    *symbols = {const_cast<Line *>(&line), findSymbol};
    offcpu_record record = line.record;
    record.payload = line.payload.data();
    record.payload_size = line.payload.size();
    record.comm = line.subject.c_str();
    record.kernel_frames = line.kernelFrames.data();
    record.kernel_frame_count = line.kernelFrames.size();
    record.symbols = setup.hasKernelSymbols ? symbols : nullptr;
    return record;
}

struct Host {
    const TraceSetup *setup = nullptr;
    TraceResult *result = nullptr;
    const Line *current = nullptr;
    std::deque<Event> kept;
    std::vector<Stack> stacks = {""};

    static offcpu_stack currentStack(void *context, size_t skippedFrames)
    {
        auto *host = static_cast<Host *>(context);
        EXPECT_EQ(host->current->record.type, OFFCPU_SAMPLE);
        ++host->result->resolvedStacks;
        Stack stack = host->current->event.stack;
        for (size_t i = 0; i < skippedFrames; ++i)
            stack.erase(stack.rfind(';'));
        const auto index = std::find(host->stacks.begin(), host->stacks.end(), stack) - host->stacks.begin();
        if (static_cast<size_t>(index) == host->stacks.size())
            host->stacks.push_back(stack);
        return static_cast<offcpu_stack>(index);
    }

    static void sendKept(void *context)
    {
        auto *host = static_cast<Host *>(context);
        ASSERT_FALSE(host->kept.empty());
        host->result->output.push_back(host->kept.front());
        host->kept.pop_front();
    }

    static void sendSample(void *context, const offcpu_sample *sample)
    {
        auto *host = static_cast<Host *>(context);
        const offcpu_place &place = sample->place;
        Event event{Event::Sample, place.time,  place.pid, place.tid, place.cpu, host->stacks.at(sample->stack),
                    waitColumn,    sample->cost};
        if (sample->leaf)
            event.stack += std::string(";[") + offcpu_kind_name(sample->leaf->kind) + "] " + sample->leaf->name;
        if (sample->column == OFFCPU_COLUMN_EVENT)
            event.column = columnOf(host->setup->events.at(sample->event));
        else if (sample->column == OFFCPU_COLUMN_TIME && sample->leaf)
            event.column = columnOfKind(offcpu_kind_name(sample->leaf->kind));
        host->result->output.push_back(event);
    }

    static void sendSwitch(void *context, const offcpu_place *place, bool out)
    {
        static_cast<Host *>(context)->result->output.push_back(
            {out ? Event::SwitchOut : Event::SwitchIn, place->time, place->pid, place->tid, place->cpu, "", "", 0});
    }
};

void addMessage(TraceResult *result, const offcpu_message *message)
{
    (message->severity == OFFCPU_WARNING ? result->warnings : result->notes) += message->text + std::string("\n");
}

void runSurvey(offcpu_survey *survey, const std::vector<Line> &lines, const TraceSetup &setup, TraceResult *result)
{
    for (const Line &line : lines) {
        if (isThrottle(line)) {
            const auto event = std::find_if(setup.events.begin(), setup.events.end(), [&](const EventSetup &candidate) {
                return candidate.alias == line.subject;
            });
            const auto index = static_cast<size_t>(event - setup.events.begin());
            EXPECT_EQ(offcpu_survey_throttle(survey, &line.record.place, index, index, line.what == "throttle"), 0);
            continue;
        }
        offcpu_symbols symbols;
        const offcpu_record record = recordOf(line, setup, &symbols);
        EXPECT_EQ(offcpu_survey_feed(survey, &record), 0);
        result->input.push_back(line.event);
    }
    EXPECT_EQ(offcpu_survey_finish(survey, setup.lostSamples), 0);

    for (size_t i = 0; i < offcpu_survey_row_count(survey); ++i) {
        const offcpu_row *row = offcpu_survey_row(survey, i);
        (result->rows[row->name] = *row).name = nullptr;
        if (const char *bias = offcpu_survey_row_bias(survey, i))
            result->biases[row->name] = bias;
    }
    for (int i = 0; i < OFFCPU_REASON_COUNT; ++i) {
        const auto reason = static_cast<offcpu_reason>(i);
        if (const uint64_t count = offcpu_survey_quality(survey, reason))
            result->quality[offcpu_reason_name(reason)] = count;
    }
    for (size_t i = 0; i < offcpu_survey_message_count(survey); ++i)
        addMessage(result, offcpu_survey_message(survey, i));
}

void runCharger(offcpu_survey *survey, const std::vector<Line> &lines, const TraceSetup &setup, TraceResult *result)
{
    Host host;
    host.setup = &setup;
    host.result = result;
    const offcpu_host callbacks = {&host, Host::currentStack, Host::sendKept, Host::sendSample, Host::sendSwitch};
    const std::unique_ptr<offcpu_charger, void (*)(offcpu_charger *)> charger(
        offcpu_charger_new(survey, &setup.options, &callbacks), offcpu_charger_free);

    for (const Line &line : lines) {
        host.current = &line;
        if (isThrottle(line))
            continue;
        offcpu_symbols symbols;
        const offcpu_record record = recordOf(line, setup, &symbols);
        const int verdict = offcpu_charger_feed(charger.get(), &record);
        EXPECT_GE(verdict, 0);
        if (verdict == OFFCPU_KEEP)
            host.kept.push_back(line.event);
        result->mostHeld = std::max(result->mostHeld, host.kept.size());
    }
    EXPECT_EQ(offcpu_charger_finish(charger.get()), 0);
    EXPECT_TRUE(host.kept.empty());
    for (size_t i = 0; i < offcpu_charger_message_count(charger.get()); ++i)
        addMessage(result, offcpu_charger_message(charger.get(), i));
}

} // namespace

EventSetup &TraceSetup::event(const std::string &alias)
{
    return *std::find_if(events.begin(), events.end(), [&](const EventSetup &event) { return event.alias == alias; });
}

void TraceSetup::remove(const std::string &alias)
{
    events.erase(events.begin() + (&event(alias) - events.data()));
}

std::vector<std::string> TraceResult::table() const
{
    std::vector<std::string> lines;
    for (const auto &[name, row] : rows) {
        if (row.count)
            lines.push_back(name + ' ' + std::to_string(row.count) + ' ' + std::to_string(row.total_ns));
    }
    return lines;
}

offcpu_survey *newSurvey(const TraceSetup &setup)
{
    const uint32_t subject = setup.subjectOffset;
    const std::vector<offcpu_field> fields = {
        {"common_flags", flagsOffset, 1},
        {"common_pid", pidOffset, 4},
        {"vec", subject, 4},
        {"irq", subject, 4},
        {"vector", subject, 4},
        {"next_pid", subject, 4},
        {"name", subject + 4, 4},
        {"lock_addr", subject, 4},
        {"flags", subject + 4, 4},
    };
    std::deque<std::string> names;
    std::vector<offcpu_event> events;
    for (const EventSetup &from : setup.events) {
        offcpu_event event{};
        if (const size_t colon = from.tracepoint.find(':'); colon != std::string::npos) {
            event.system = names.emplace_back(from.tracepoint.substr(0, colon)).c_str();
            event.name = names.emplace_back(from.tracepoint.substr(colon + 1)).c_str();
            event.fields = fields.data();
            event.field_count = fields.size();
        }
        event.period = from.period;
        event.uses_frequency = from.usesFrequency;
        event.samples_have_period = from.hasPeriod;
        event.samples_have_stack = from.hasStack;
        event.group = from.group;
        event.counts_cycles = from.countsCycles;
        event.is_clock = from.tracepoint.empty();
        event.names_waits = columnOf(from) == waitColumn;
        events.push_back(event);
    }
    offcpu_recording recording{};
    recording.events = events.data();
    recording.event_count = events.size();
    recording.big_endian = setup.bigEndian;
    recording.kernel_release = setup.kernelRelease.c_str();
    recording.estimates = true;
    offcpu_survey *survey = offcpu_survey_new(&recording);
    offcpu_survey_set_scope(survey, setup.scope);
    return survey;
}

TraceResult runTrace(const std::string &text, const TraceSetup &setup)
{
    std::vector<Line> lines;
    std::istringstream input(text);
    for (std::string line; std::getline(input >> std::ws, line);)
        lines.push_back(parseLine(line, setup));

    TraceResult result;
    const std::unique_ptr<offcpu_survey, void (*)(offcpu_survey *)> survey(newSurvey(setup), offcpu_survey_free);
    runSurvey(survey.get(), lines, setup, &result);
    runCharger(survey.get(), lines, setup, &result);
    return result;
}
