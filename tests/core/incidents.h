// Makes the collector's records of a server whose thread 7 reads requests on port 80, and reads the incidents.
#pragma once

#include "sums.h"

extern "C" {
#include "output/sentences.h"
}

class Incidents : public Sums
{
protected:
    using Parts = std::map<std::string, uint64_t>; // milliseconds by cause

    // In milliseconds
    struct Request {
        uint64_t start;
        uint64_t queued;
        uint64_t held;
        uint64_t parked = 0;
        uint64_t resumed = 0;
        unsigned flags = REQUEST_IS_UNUSUAL;
        int32_t reader = 7;
        int32_t writer = 7;
    };

    void SetUp() override { begin(); }

    void begin()
    {
        clear();
        status(0, OWN_HAS_BLAME);
        add(OWN_EVENT_REQUEST_STATUS, -1, 0, 0, {});
        name(7, "server");
    }

    void request(const Request &each, uint64_t port = 80)
    {
        const uint64_t ns = (each.queued + each.held + each.parked + each.resumed) * ms;
        const auto units = [](uint64_t milliseconds) {
            return static_cast<unsigned>(milliseconds * ms >> REQUEST_UNIT_BITS);
        };
        list({origin + each.start * ms, ns, units(each.queued), units(each.held), units(each.resumed), each.flags,
              each.reader, each.writer});
        add(OWN_EVENT_REQUESTS, -1, each.start * ms + ns, each.start * ms + ns, {{OWN_COUNT, 1}, {OWN_PORT, port}});
    }

    void call(uint64_t start, uint64_t end, const char *address, int32_t sender = 7, unsigned flags = 0)
    {
        list({origin + start * ms, (end - start) * ms, 0, 0, 0, flags, sender, 0});
        add(OWN_EVENT_REQUESTS, -1, end * ms, end * ms,
            {{OWN_COUNT, 1}, {OWN_PORT, 8080}, {OWN_FLAGS, OWN_IS_UPSTREAM}}, {}, 0, address);
    }

    // All of one length
    void summed(uint64_t time, unsigned count, uint64_t ns, unsigned shift = 0, uint64_t merged = 0)
    {
        add(OWN_EVENT_REQUESTS, -1, time * ms, time * ms,
            {{OWN_COUNT, count},
             {OWN_PORT, 80},
             {OWN_NS, count * ns},
             {OWN_QUEUED_NS, count * ns / 4},
             {OWN_MIN_NS, ns},
             {OWN_MAX_NS, ns},
             {OWN_SHIFT, shift},
             {OWN_MERGED, merged}},
            {uint8_t(histogram_bucket(static_cast<unsigned>(ns >> shift))), uint8_t(count), uint8_t(count >> 8)});
    }

    // With a tick in each millisecond, unless it has no stack
    void run(uint64_t start, uint64_t end, offcpu_stack stack, int32_t tid = 7)
    {
        add(OWN_EVENT_TIMES, tid, start * ms, end * ms,
            {{OWN_RUNNING_NS, (end - start) * ms}, {OWN_FLAGS, m_threadFlags}});
        for (uint64_t time = start; stack && time < end; ++time) {
            cyclesTick(tid, time * ms + ms / 2, ms, nullptr);
            setStack(stack);
        }
    }

    void wait(uint64_t start, uint64_t end, sleep_call call, Values values = {}, int32_t tid = 7,
              offcpu_stack stack = heartbeat)
    {
        values[OWN_NS] = (end - start) * ms;
        values[OWN_FLAGS] |= uint64_t(call) << OWN_CALL_SHIFT | m_threadFlags;
        add(OWN_EVENT_WAIT, tid, start * ms, end * ms, values, {}, stack);
    }

    void waitForCpu(uint64_t start, uint64_t end, const char *holder, int32_t tid = 7)
    {
        blame(OWN_HELD_CPU, holder, 99, (end - start) * ms);
        wait(start, end, CALL_UNKNOWN, {{OWN_RUN_QUEUE_NS, (end - start) * ms}}, tid);
    }

    void serveNoTcp() { m_threadFlags = 0; }

    const summary &finish(uint64_t end = 2000, offcpu_query query = {})
    {
        status(end * ms, OWN_HAS_BLAME | OWN_IS_LAST);
        sortByTime();
        report(query, {sizeof(offcpu_wait_query), true, false});
        return *results();
    }

    size_t incidentCount() const { return results()->incidents.items.count; }

    const listed_incident &incidentAt(size_t index) const
    {
        if (index >= incidentCount())
            throw std::out_of_range("no such incident");
        return static_cast<const listed_incident *>(results()->incidents.items.items)[index];
    }

    Parts partsOf(size_t index) const
    {
        const listed_incident &listed = incidentAt(index);
        Parts parts;
        uint64_t sum = 0;
        for (int i = 0; i < CAUSE_COUNT; ++i) {
            const uint64_t ns = incident_cause_ns(&listed, static_cast<cause>(i));
            sum += ns;
            if (ns >= ms / 2)
                parts[cause_name(static_cast<cause>(i))] = (ns + ms / 2) / ms;
        }
        EXPECT_EQ(sum, listed.incident->end - listed.incident->start);
        return parts;
    }

    std::vector<std::string> findings() const
    {
        std::vector<std::string> texts;
        for (size_t i = 0; i < results()->finding_count; ++i)
            texts.emplace_back(finding_sentence(results(), &results()->findings[i]).text);
        return texts;
    }

    // Outermost first
    offcpu_stack under(std::initializer_list<const char *> path)
    {
        std::vector<offcpu_frame> frames;
        for (const char *function : path)
            frames.insert(frames.begin(), {function, "app", false, false});
        return stackOf(frames);
    }

private:
    uint64_t m_threadFlags = OWN_SERVES_TCP;
};
