#include "support/profile.h"

#include <algorithm>
#include <ostream>
#include <tuple>

namespace
{

constexpr size_t longestSearch = 256;

struct Thread {
    std::optional<Stack> waitStack;
    size_t eventsSinceWaitStack = 0;
    std::optional<uint64_t> outSince;
    bool isInRealWait = false;
    bool gapBeganInRealWait = false;
    bool hasEnded = false;
    std::optional<size_t> latestWait; // among the scheduler's
};

bool hasOurLeaf(const Stack &stack)
{
    const std::string leaf = stack.substr(stack.rfind(';') + 1);
    return leaf.rfind("[softirq] ", 0) == 0 || leaf.rfind("[hardirq] ", 0) == 0 || leaf.rfind("[lock] ", 0) == 0;
}

bool isOurSample(const Event &event)
{
    return event.column == softirqColumn || event.column == hardirqColumn || event.column == lockColumn ||
           event.column == spikeColumn || event.column == heldUpColumn || (event.column == waitColumn && !event.cost);
}

class Reader
{
public:
    Reader(Profile *profile, const std::vector<Event> &events)
        : m_profile(profile), m_hasSwitchesOfOurs(std::any_of(events.begin(), events.end(), [](const Event &event) {
              return event.column == waitColumn && !event.cost;
          }))
    {
    }

    void read(const Event &event)
    {
        // A forced stack sample may be a few nanoseconds ahead.
        if (event.time < m_now)
            fault("time goes backwards", event);
        if (!isOurSample(event))
            m_now = event.time;

        const std::pair key(event.pid, event.tid);
        if (event.type == Event::Start)
            m_threads[key] = {};
        else if (event.type == Event::Sample)
            readSample(&m_threads[key], event);
        else if (const auto known = m_threads.find(key); known != m_threads.end())
            readOther(&known->second, event);
    }

private:
    void fault(const std::string &what, const Event &event)
    {
        m_profile->faults.push_back(what + " at " + std::to_string(event.time) + ", tid " + std::to_string(event.tid));
    }

    void readSample(Thread *thread, const Event &event)
    {
        if (event.cost)
            m_profile->columns[event.column][event.stack] += event.cost;
        ++m_profile->sampleCounts[event.column];

        const auto [last, isFirst] = m_lastSampleTimes.emplace(event.cpu, event.time);
        if (!isFirst && !event.isFurtherCost && event.time <= last->second &&
            (isOurSample(event) || m_lastSampleWasOurs[event.cpu]))
            ++m_profile->tiedSamples;
        last->second = event.time;
        m_lastSampleWasOurs[event.cpu] = isOurSample(event);

        ++thread->eventsSinceWaitStack;
        if (event.column == waitColumn) {
            thread->waitStack = event.stack;
            thread->eventsSinceWaitStack = 0;
            thread->isInRealWait |= event.cost != 0;
            if (event.cost)
                thread->latestWait.reset();
        }
    }

    void readOther(Thread *thread, const Event &event)
    {
        if (event.type == Event::End) {
            thread->hasEnded = true;
        } else if (event.type == Event::SwitchOut) {
            thread->gapBeganInRealWait = thread->outSince || thread->isInRealWait;
            thread->outSince = event.time;
        } else if (event.type == Event::SwitchIn) {
            if (thread->outSince)
                finishWait(thread, event, *thread->outSince);
            thread->outSince.reset();
            thread->isInRealWait = false;
        }
    }

    void addSchedulerWait(Thread *thread, Wait wait)
    {
        m_profile->waitsByReason[wait.stack] += wait.ns;
        const bool isInQueue = wait.stack.find("[wait] run queue") != Stack::npos;
        if (const size_t leaf = wait.stack.find("[wait] "); leaf != Stack::npos)
            wait.stack.resize(leaf ? leaf - 1 : 0);

        std::vector<Wait> &waits = m_profile->schedulerWaits;
        Wait *latest = thread->latestWait ? &waits[*thread->latestWait] : nullptr;
        if (isInQueue && latest && latest->start + latest->ns == wait.start && latest->stack == wait.stack) {
            latest->ns += wait.ns;
            return;
        }
        thread->latestWait = waits.size();
        waits.push_back(wait);
    }

    void finishWait(Thread *thread, const Event &event, uint64_t start)
    {
        if (m_hasSwitchesOfOurs && thread->eventsSinceWaitStack++ >= longestSearch)
            fault("long search for the wait's stack", event);

        const Wait wait{event.tid, start, event.time - start, thread->waitStack.value_or("")};
        if (!hasOurLeaf(wait.stack)) {
            addSchedulerWait(thread, wait);
            return;
        }
        m_profile->interruptWaits.push_back(wait);
        m_profile->gapsInsideWaits += thread->gapBeganInRealWait;
        if (thread->hasEnded)
            fault("gap past the thread's end", event);
    }

    Profile *m_profile;
    bool m_hasSwitchesOfOurs;
    uint64_t m_now = 0;
    std::map<std::pair<int32_t, int32_t>, Thread> m_threads;
    std::map<uint32_t, uint64_t> m_lastSampleTimes;
    std::map<uint32_t, bool> m_lastSampleWasOurs;
};

} // namespace

const std::string &columnOfKind(const std::string &kind)
{
    if (kind == "lock")
        return lockColumn;
    return kind == "softirq" ? softirqColumn : hardirqColumn;
}

bool Wait::operator==(const Wait &other) const
{
    return std::tie(tid, start, ns, stack) == std::tie(other.tid, other.start, other.ns, other.stack);
}

std::ostream &operator<<(std::ostream &out, const Wait &wait)
{
    return out << "tid " << wait.tid << " at " << wait.start << " for " << wait.ns << " in " << wait.stack;
}

Profile::Profile(const std::vector<Event> &events)
{
    Reader reader(this, events);
    for (const Event &event : events)
        reader.read(event);
}

CostByStack Profile::column(const std::string &name) const
{
    const auto found = columns.find(name);
    return found == columns.end() ? CostByStack() : found->second;
}

CostByStack byStack(const std::vector<Wait> &waits)
{
    CostByStack costs;
    for (const Wait &wait : waits)
        costs[wait.stack] += wait.ns;
    return costs;
}

uint64_t under(const CostByStack &costs, const std::string &frames)
{
    uint64_t sum = 0;
    for (const auto &[stack, cost] : costs) {
        if ((';' + stack + ';').find(';' + frames + ';') != std::string::npos)
            sum += cost;
    }
    return sum;
}

uint64_t total(const CostByStack &costs)
{
    uint64_t sum = 0;
    for (const auto &entry : costs)
        sum += entry.second;
    return sum;
}
