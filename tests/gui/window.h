// A real hotspot, read and operated through the accessibility bus. It needs a display and a session bus.
#pragma once

#include <QProcess>
#include <QRect>

#include <memory>

using AtspiAccessible = struct _AtspiAccessible; // NOLINT(bugprone-reserved-identifier)

class Window
{
public:
    enum Page {
        Results,
        StartPage
    };

    // Starts a command that becomes hotspot, and waits for that page.
    explicit Window(const QStringList &command, const QStringList &variables = {}, Page page = Results);
    ~Window();
    Q_DISABLE_COPY_MOVE(Window)

    qint64 loadTimeMs() const { return m_loadTimeMs; }
    qint64 peakMegabytes() const;
    uint64_t summaryNs(const QString &label);
    uint64_t summaryOffCpuNs() { return summaryNs("Off CPU Time"); }
    // Empty without that panel.
    QString parserErrors();
    // The cost columns that the summary lists, with its warnings among them. It leaves out off-CPU Time.
    QStringList columns();
    void showOnTimeline(const QString &column);

    // Only hotspot with patches/kdab has these two. Recording starts on the start page, and ends on the results.
    QString notes();
    void recordSoftirqs(const QString &program, const QString &arguments);

    void showFlameGraph(const QString &column);
    void showOffCpuFlameGraph() { showFlameGraph("off-CPU Time"); }
    uint64_t flameGraphOffCpuNs();
    void filterToThread(int tid);
    // Fractions of the timeline's width.
    void filterToTimeRange(int tid, double from, double to);

    // Does nothing unless SCREENSHOT_DIR is set.
    static void saveScreenshot(const QString &name);

private:
    using Widget = std::shared_ptr<AtspiAccessible>;

    Widget findNow(const char *role, const QString &pattern);
    Widget waitFor(const char *role, const QString &pattern);
    void applyFilter(int itemsFromEnd);
    QRect timelineOf(int tid);

    QProcess m_process;
    qint64 m_loadTimeMs = 0;
};

// Of a time as hotspot prints it, such as "01.250s" or "046.46977ms".
uint64_t nanosecondsOf(const QString &time);
