// Which slow requests make an incident, and what each part of it is due to.
#include "incidents.h"

#include <random>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

TEST_F(Incidents, RequestsThatQueueBehindACommandMakeOneFindingThatNamesIt)
{
    const offcpu_stack matching = under({"main", "call", "keys", "match"});
    const offcpu_stack stepping = under({"main", "call", "keys", "step"});
    for (const uint64_t start : {100, 500, 900}) {
        run(start, start + 25, matching);
        run(start + 25, start + 50, stepping);
        request({start, 0, 50});
        for (uint64_t late = 1; late <= 4; ++late)
            request({start + late, 50 - late, 0});
    }
    summed(1000, 1000, 20000);
    finish();
    ASSERT_EQ(incidentCount(), 3U);
    EXPECT_EQ(partsOf(0), (Parts{{"running", 50}}));
    EXPECT_STREQ(incident_main_part(&incidentAt(0))->stack, "main;call;keys");
    EXPECT_THAT(findings(),
                ElementsAre(StartsWith(
                    "3 times, 15 requests to port 80 waited up to 50.0 ms while server ran keys (called by call):")));
}

TEST_F(Incidents, ThePartsFollowTheThreadFromTheArrivalToTheAnswer)
{
    waitForCpu(90, 120, "backup");
    run(120, 130, upload);
    interval(7, 122 * ms, 4 * ms, upload, 0);
    wait(130, 170, CALL_OTHER, {{OWN_IO_NS, 40 * ms}, {OWN_FLAGS, OWN_IS_BLOCKED}});
    run(170, 300, heartbeat);
    request({100, 20, 55});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"run_queue", 20}, {"running", 11}, {"softirq", 4}, {"io", 40}}));
    EXPECT_THAT(findings().at(0), HasSubstr("waited for a disk in heartbeat for 53% of that time, and for 27% waited "
                                            "for a CPU behind backup (pid 99)"));
}

TEST_F(Incidents, AParkedRequestIsNotBookedToWhatItsThreadDidForOthers)
{
    run(100, 130, upload);
    waitForCpu(130, 150, "backup");
    run(150, 160, upload);
    request({100, 0, 1, 58, 1});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"running", 2}, {"unknown", 58}}));
    EXPECT_THAT(findings().at(0), HasSubstr("60.0 ms inside the program"));
}

TEST_F(Incidents, AStopHoldsUpAParkedRequestToo)
{
    wait(100, 110, CALL_POLL);
    wait(110, 160, CALL_STOPPED, {{OWN_FLAGS, OWN_IS_BLOCKED}});
    request({100, 0, 0, 60});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"unknown", 10}, {"stopped", 50}}));
}

TEST_F(Incidents, AQueuedRequestDoesNotWaitForWhatItsReaderDidBeforeItRested)
{
    run(100, 130, upload);
    wait(130, 140, CALL_FUTEX);
    run(140, 150, heartbeat);
    request({100, 50, 0});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"unknown", 40}, {"running", 10}}));
}

TEST_F(Incidents, AWorkerThatAnswersExplainsItsOwnTime)
{
    name(8, "worker");
    run(100, 160, heartbeat);
    run(102, 160, upload, 8);
    request({100, 0, 1, 1, 58, REQUEST_IS_UNUSUAL, 7, 8});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"running", 59}, {"unknown", 1}}));
    EXPECT_THAT(findings().at(0), HasSubstr("while worker ran upload"));
}

TEST_F(Incidents, AThreadThatHasItsRequestToItselfExplainsItsPolls)
{
    blame(OWN_WOKE_BY_TASK, "holder", 9);
    wait(100, 160, CALL_POLL, {{OWN_FLAGS, OWN_IS_BLOCKED}});
    request({100, 0, 0, 60, 0, REQUEST_HAD_ITS_THREAD});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"blocked", 60}}));
    EXPECT_THAT(findings().at(0), HasSubstr("was blocked in heartbeat, until woken by holder (pid 9)"));
}

TEST_F(Incidents, ACallIsBlamedOnlyIfItFitsTheRequest)
{
    name(20, "other", 20);
    wait(100, 1000, CALL_POLL);
    request({100, 0, 0, 100});
    call(100, 130, "10.0.0.1");
    call(130, 200, "fd00::2");
    request({400, 0, 0, 90});
    call(420, 460, "10.0.0.3");
    call(390, 490, "10.0.0.4");
    call(400, 490, "10.0.0.5", 20);
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"upstream", 100}}));
    EXPECT_EQ(partsOf(1), (Parts{{"unknown", 90}}));
    EXPECT_THAT(findings().at(0), HasSubstr("an answer from [fd00::2]:8080"));
}

TEST_F(Incidents, AFloodIsNotTheFaultOfTheTaskThatItRanOn)
{
    blame(OWN_NET_RX, "", 0, 45 * ms);
    waitForCpu(100, 150, "bystander");
    request({100, 50, 0});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"softirq", 45}, {"run_queue", 5}}));
    EXPECT_THAT(findings().at(0), testing::AllOf(HasSubstr("other traffic"), Not(HasSubstr("bystander"))));
}

TEST_F(Incidents, TimeOnACpuWithoutTicksIsNotTheCodesFault)
{
    run(0, 1000, heartbeat);
    run(1000, 1040, OFFCPU_EMPTY_STACK);
    request({1000, 0, 40});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"cpu_stall", 40}}));
}

TEST_F(Incidents, TimeThatWasNotRecordedIsUnknown)
{
    run(100, 120, upload);
    request({100, 0, 60});
    lose(130 * ms);
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"running", 20}, {"unknown", 40}}));
    EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Incidents, LongPollsAreNoneAndHideNone)
{
    for (uint64_t start = 0; start < 1900; start += 50)
        request({start, 0, 0, 100, 0, 0});
    run(510, 540, upload);
    request({510, 0, 30});
    finish();
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"running", 30}}));

    begin();
    request({100, 0, 0, 1500, 0, 0});
    finish(10000);
    EXPECT_EQ(incidentCount(), 0U);
}

TEST_F(Incidents, AShortStallInsideALongOneIsItsOwn)
{
    name(8, "worker");
    wait(100, 1100, CALL_TIMER, {{OWN_FLAGS, OWN_IS_BLOCKED}}, 8);
    request({100, 0, 1000, 0, 0, 0, 8, 8});
    run(510, 540, upload);
    request({510, 0, 30});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"blocked", 1000}}));
    EXPECT_EQ(partsOf(1), (Parts{{"running", 30}}));
}

TEST_F(Incidents, WhatIsUsualForAPortIsNone)
{
    summed(50, 100, 20 * ms, 17);
    run(100, 140, upload);
    request({100, 0, 40});
    run(500, 700, upload);
    request({500, 0, 200});
    finish();
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(incidentAt(0).incident->longest_ns, 200 * ms);
}

TEST_F(Incidents, TwoCausesAreTwoFindingsAndARangeKeepsTheirNumbers)
{
    run(100, 140, upload);
    request({100, 0, 40});
    waitForCpu(500, 560, "backup");
    request({500, 60, 0});
    run(900, 912, heartbeat);
    request({900, 0, 12});
    finish();
    EXPECT_EQ(incidentCount(), 3U);
    EXPECT_THAT(findings(), ElementsAre(HasSubstr("behind backup"), HasSubstr("ran upload")));

    offcpu_query early{};
    early.to = origin + 200 * ms;
    report(early, {sizeof(offcpu_wait_query), true, false});
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(incidentAt(0).number, 2U);
}

TEST_F(Incidents, AnOpenRequestIsNotCountedAndIsAnIncidentOnlyIfItsThreadIsStuck)
{
    wait(500, 2000, CALL_FUTEX, {{OWN_FLAGS, OWN_IS_BLOCKED | OWN_IS_MUTEX | OWN_IS_OPEN}});
    request({500, 0, 1500, 0, 0, REQUEST_IS_OPEN});
    name(8, "idle");
    wait(0, 2000, CALL_POLL, {{OWN_FLAGS, OWN_IS_OPEN}}, 8);
    request({1900, 100, 0, 0, 0, REQUEST_IS_OPEN, 8, 0}, 81);
    EXPECT_EQ(finish().requests.count, 0U);
    EXPECT_THAT(findings(), ElementsAre(testing::AllOf(HasSubstr("waited over 1.50 s"), HasSubstr("deadlock"))));
}

TEST_F(Incidents, AThreadWithoutRequestsHasItsLongStretches)
{
    const auto incidentsWith = [this](sleep_call call) {
        begin();
        for (uint64_t time = 0; time < 1900; time += 10) {
            const uint64_t busy = time == 1000 ? 49 : 1;
            if (time > 1000 && time < 1050)
                continue;
            run(time, time + busy, time == 1000 ? upload : heartbeat);
            wait(time + busy, time + (time == 1000 ? 50 : 10), call);
        }
        finish();
        return incidentCount();
    };
    EXPECT_EQ(incidentsWith(CALL_SOCKET), 0U);
    serveNoTcp();
    EXPECT_EQ(incidentsWith(CALL_FUTEX), 0U);
    ASSERT_EQ(incidentsWith(CALL_SOCKET), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"running", 49}}));
    EXPECT_THAT(findings().at(0),
                testing::ContainsRegex(
                    "^server took 49.0 ms to get back to its input, where 9.. us is usual, while it ran upload"));
}

TEST_F(Incidents, TheWorstWindowHasTheFindingThatTheTotalsHide)
{
    wait(0, 30000, CALL_POLL);
    for (uint64_t time = 30000; time < 30400; time += 4) {
        waitForCpu(time, time + 3, "backup");
        run(time + 3, time + 4, upload);
    }
    wait(30400, 60000, CALL_POLL);
    finish(60000);
    EXPECT_EQ(incidentCount(), 0U);
    EXPECT_THAT(findings(),
                ElementsAre(testing::AllOf(StartsWith("In its worst 537 ms"),
                                           HasSubstr("server waited for a CPU behind backup (pid 99) for 300 ms"))));
}

TEST_F(Incidents, ThePartsOfAnyIncidentAddUpToIt)
{
    std::mt19937 random(26);
    const auto upTo = [&](uint64_t limit) { return random() % (limit + 1); };
    for (int round = 0; round < 100; ++round) {
        begin();
        for (uint64_t time = 0, length = 0; time < 900; time += length + upTo(20) / 20) {
            length = 1 + upTo(30);
            if (upTo(2) == 0)
                run(time, time + length, static_cast<offcpu_stack>(upTo(2)));
            else if (upTo(1))
                wait(time, time + length, static_cast<sleep_call>(upTo(CALL_COUNT - 1)),
                     {{OWN_RUN_QUEUE_NS, upTo(length * ms)}});
            else
                add(OWN_EVENT_TIMES, 7, time * ms, (time + length) * ms,
                    {{OWN_COUNT, 3}, {OWN_NS, length * ms / 3}, {OWN_RUNNING_NS, upTo(length * ms / 2)}});
        }
        for (int i = 0; i < 10; ++i) {
            const uint64_t start = upTo(700);
            request({start, 10 + upTo(40), upTo(40), upTo(80), upTo(10), static_cast<unsigned>(upTo(3))});
            call(start + upTo(60), start + 61 + upTo(60), "10.0.0.1");
        }
        finish();
        ASSERT_GT(incidentCount(), 0U);
        for (size_t i = 0; i < incidentCount(); ++i)
            partsOf(i);
    }
}

TEST_F(Incidents, AThreadWithoutRequestsThatIsStuckAtTheEndHasAnOpenOne)
{
    serveNoTcp();
    name(8, "rested");
    for (uint64_t time = 0; time < 1500; time += 10) {
        for (const int32_t tid : {7, 8}) {
            wait(time, time + 9, CALL_POLL, {}, tid);
            run(time + 9, time + 10, 0, tid);
        }
    }
    wait(1500, 2000, CALL_FUTEX, {{OWN_FLAGS, OWN_IS_BLOCKED | OWN_IS_MUTEX | OWN_IS_OPEN}});
    wait(1500, 2000, CALL_POLL, {{OWN_FLAGS, OWN_IS_OPEN}}, 8);
    finish();
    ASSERT_EQ(incidentCount(), 1U);
    EXPECT_EQ(partsOf(0), (Parts{{"running", 1}, {"mutex", 500}}));
    EXPECT_THAT(findings().at(0), HasSubstr("server took over 501 ms to get back to its input"));
}

TEST_F(Incidents, ARequestFromBeforeTheStartIsExplainedOnlyAsFarAsItWasRecorded)
{
    run(0, 100, upload);
    request({uint64_t(-300), 0, 400});
    finish();
    EXPECT_EQ(partsOf(0), (Parts{{"running", 100}}));
    EXPECT_THAT(findings().at(0),
                HasSubstr("waited 400 ms, and in the last 100 ms of that, which were recorded, server ran"));
}
