#include "core/machine.h"

#include <algorithm>
#include <random>

namespace
{

constexpr uint32_t cpuCount = 3;
constexpr int actionCount = 500;
constexpr int32_t ksoftirqdTid = 9;

struct Frame {
    std::string event; // the prefix of its aliases
    std::string subject;
    std::string stack;
    std::string leaf;
    uint64_t ns = 0;
    bool isIntact = true;
};

struct Task {
    int32_t tid = 0;
    uint32_t cpu = 0;
    std::vector<Frame> frames;
};

struct Cpu {
    Task *running = nullptr;
    uint64_t lost = 0;
    bool isLosing = false;
};

class Machine
{
public:
    explicit Machine(const MachineSetup &setup)
        : m_setup(setup), m_random(setup.seed), m_tasks(cpuCount + 5), m_cpus(cpuCount)
    {
        for (uint32_t i = 0; i < m_tasks.size(); ++i) {
            m_tasks[i].cpu = i % cpuCount;
            m_tasks[i].tid = i < cpuCount ? 0 : ksoftirqdTid + static_cast<int32_t>(i - cpuCount);
        }
        for (uint32_t i = 0; i < cpuCount; ++i)
            m_cpus[i].running = &m_tasks[i];
        m_run.trace = "0 0 " + std::to_string(ksoftirqdTid) + " comm ksoftirqd/0\n";
    }

    MachineRun run()
    {
        for (int i = 0; i < actionCount; ++i) {
            advance();
            act(below(cpuCount));
        }
        // Every task gets to finish its interrupts.
        for (Task &task : m_tasks) {
            while (!task.frames.empty()) {
                advance();
                Task *running = m_cpus[task.cpu].running;
                if (running == &task || running->frames.size() > (isInSoftirq(*running) ? 1U : 0U) || running->tid == 0)
                    running->frames.empty() ? switchTo(task.cpu, &task) : leave(running);
                else if (m_setup.preemptsSoftirqs || running->frames.empty())
                    switchTo(task.cpu, &task);
                else
                    leave(running);
            }
        }
        return m_run;
    }

private:
    uint32_t below(size_t limit) { return static_cast<uint32_t>(m_random() % limit); }
    static bool isInSoftirq(const Task &task) { return !task.frames.empty() && task.frames[0].event.empty(); }

    void advance()
    {
        const uint64_t step = m_setup.shortestStep + (below(3) ? below(40) : 0);
        m_now += step;
        for (const Cpu &cpu : m_cpus) {
            if (!cpu.running->frames.empty())
                cpu.running->frames.back().ns += step;
        }
    }

    void write(const Task &task, const std::string &text)
    {
        Cpu &cpu = m_cpus[task.cpu];
        const std::string head =
            std::to_string(m_now) + ' ' + std::to_string(task.cpu) + ' ' + std::to_string(task.tid) + ' ';
        if (m_setup.losesRecords && below(cpu.isLosing ? 4 : 30) == 0)
            cpu.isLosing = !cpu.isLosing;
        if (cpu.isLosing) {
            ++cpu.lost;
            spoil(task.cpu);
            return;
        }
        if (cpu.lost) {
            m_run.trace += head + "lost " + std::to_string(cpu.lost) + '\n';
            cpu.lost = 0;
            spoil(task.cpu);
        }
        m_run.trace += head + text + '\n';
    }

    void spoil(uint32_t cpu)
    {
        for (Task &task : m_tasks) {
            for (Frame &frame : task.frames)
                frame.isIntact &= task.cpu != cpu;
        }
    }

    static std::string flags(const Task &task) { return isInSoftirq(task) ? " flags=0x10" : " flags=0"; }

    void enter(Task *task, Frame frame)
    {
        frame.stack = "f" + std::to_string(below(3));
        write(*task,
              frame.event + "enter " + frame.subject + " @" + frame.stack + (frame.event.empty() ? "" : flags(*task)));
        frame.isIntact = !m_cpus[task->cpu].isLosing;
        task->frames.push_back(frame);
    }

    void leave(Task *task)
    {
        const Frame &frame = task->frames.back();
        write(*task, frame.event + "leave " + frame.subject + " @" + frame.stack + flags(*task));
        const Stack stack = frame.stack + ';' + frame.leaf;
        if (frame.ns)
            m_run.truth[stack] += frame.ns;
        if (frame.ns && frame.isIntact)
            m_run.intact[stack] += frame.ns;
        if (frame.ns && frame.isIntact && task->tid > ksoftirqdTid)
            m_run.intactPaid[stack] += frame.ns;
        task->frames.pop_back();
    }

    void switchTo(uint32_t cpu, Task *next)
    {
        const Task &previous = *m_cpus[cpu].running;
        next->cpu = cpu;
        if (m_setup.recordsSchedSwitch)
            write(previous,
                  "sched " + std::to_string(next->tid) + " @wait" + std::to_string(below(2)) + flags(previous));
        if (m_setup.recordsSwitches) {
            write(previous, "out");
            write(*next, "in");
        }
        m_cpus[cpu].running = next;
    }

    void trySwitch(uint32_t cpu)
    {
        const Task &running = *m_cpus[cpu].running;
        Task *next = &m_tasks[below(m_tasks.size())];
        const bool isPreemptible = running.frames.empty() || (m_setup.preemptsSoftirqs && running.tid != 0 &&
                                                              running.frames.size() == 1 && isInSoftirq(running));
        const bool mayMigrate = next->tid != 0 && next->frames.empty();
        if (isPreemptible && m_cpus[next->cpu].running != next && (next->cpu == cpu || mayMigrate))
            switchTo(cpu, next);
    }

    void act(uint32_t cpu)
    {
        Task *task = m_cpus[cpu].running;
        const auto isInside = [task](const std::string &event) {
            return std::any_of(task->frames.begin(), task->frames.end(),
                               [&](const Frame &frame) { return frame.event == event; });
        };
        const uint32_t choice = below(12);
        if (choice < 3 && task->frames.empty())
            enter(task, choice ? Frame{"", "3", "", "[softirq] NET_RX"} : Frame{"", "1", "", "[softirq] TIMER"});
        else if (choice == 3 && !isInside("irq_"))
            enter(task, {"irq_", "25", "", "[hardirq] eth0"});
        else if (choice == 4 && !isInside("timer_"))
            enter(task, {"timer_", "236", "", "[hardirq] local_timer"});
        else if (choice == 5)
            write(*task, below(2) ? "clock" : "raise 3");
        else if (choice >= 9)
            trySwitch(cpu);
        else if (!task->frames.empty())
            leave(task);
    }

    MachineSetup m_setup;
    std::mt19937 m_random;
    std::vector<Task> m_tasks;
    std::vector<Cpu> m_cpus;
    uint64_t m_now = 1000;
    MachineRun m_run;
};

} // namespace

MachineRun runMachine(const MachineSetup &setup)
{
    return Machine(setup).run();
}
