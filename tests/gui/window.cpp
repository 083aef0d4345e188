#include <atspi/atspi.h>

#include "gui/window.h"
#include "support/programs.h"

#include <QDir>
#include <QElapsedTimer>
#include <QRegularExpression>
#include <QThread>

namespace
{

using Widget = std::shared_ptr<AtspiAccessible>;

constexpr int patienceMs = 40000;
constexpr int settleMs = 300;

Widget own(AtspiAccessible *accessible)
{
    return accessible ? Widget(accessible, g_object_unref) : nullptr;
}

QString own(gchar *text)
{
    const std::unique_ptr<gchar, void (*)(gpointer)> owner(text, g_free);
    return QString::fromUtf8(text);
}

QString nameOf(const Widget &widget)
{
    return own(atspi_accessible_get_name(widget.get(), nullptr));
}

bool isShowing(const Widget &widget)
{
    const std::unique_ptr<AtspiStateSet, void (*)(gpointer)> states(atspi_accessible_get_state_set(widget.get()),
                                                                    g_object_unref);
    return atspi_state_set_contains(states.get(), ATSPI_STATE_SHOWING);
}

QRect extentOf(const Widget &widget)
{
    const std::unique_ptr<AtspiRect, void (*)(gpointer)> rect(
        atspi_component_get_extents(ATSPI_COMPONENT(widget.get()), ATSPI_COORD_TYPE_SCREEN, nullptr), g_free);
    return rect ? QRect(rect->x, rect->y, rect->width, rect->height) : QRect();
}

std::vector<Widget> childrenOf(const Widget &widget)
{
    std::vector<Widget> children;
    for (int i = 0, count = atspi_accessible_get_child_count(widget.get(), nullptr); i < count; ++i) {
        if (Widget child = own(atspi_accessible_get_child_at_index(widget.get(), i, nullptr)))
            children.push_back(child);
    }
    return children;
}

// The last match, which for a row of the timeline is the thread and not its process.
Widget find(const Widget &root, const char *role, const QRegularExpression &name)
{
    Widget found;
    for (std::vector<Widget> pending{root}; !pending.empty() && !found;) {
        const Widget widget = pending.back();
        pending.pop_back();
        if (widget != root && !isShowing(widget))
            continue;
        if (own(atspi_accessible_get_role_name(widget.get(), nullptr)) == role && name.match(nameOf(widget)).hasMatch())
            found = widget;
        const std::vector<Widget> children = childrenOf(widget);
        pending.insert(pending.end(), children.begin(), children.end());
    }
    return found;
}

Widget nearestBox(Widget widget, const QString &pattern)
{
    while ((widget = own(atspi_accessible_get_parent(widget.get(), nullptr)))) {
        if (Widget box = find(widget, "combo box", QRegularExpression(pattern)))
            return box;
    }
    throw std::runtime_error("there is no choice of cost");
}

void xdotool(const QString &actions)
{
    if (const Outcome outcome = run(QStringList{"xdotool"} + actions.split(' ')); outcome.status != 0)
        throw std::runtime_error("xdotool " + actions.toStdString() + ": " + outcome.err);
    QThread::msleep(settleMs);
}

QString moveTo(QPoint point)
{
    return QString("mousemove %1 %2").arg(point.x()).arg(point.y());
}

void click(const Widget &widget)
{
    xdotool(moveTo(extentOf(widget).center()) + " click 1");
}

} // namespace

Window::Window(const QStringList &command, const QStringList &variables, Page page)
{
    atspi_init();
    const QStringList defaults{"-u",
                               "HOTSPOT_PERFPARSER_OPTIONS",
                               "-u",
                               "HOTSPOT_PERFPARSER",
                               "DEBUGINFOD_URLS=",
                               "LC_ALL=C.UTF-8",
                               "QT_QPA_PLATFORM=xcb",
                               "QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1",
                               "XDG_CONFIG_HOME=" + scratchPath("config")};
    m_process.setStandardErrorFile(QProcess::nullDevice());

    QElapsedTimer timer;
    timer.start();
    m_process.start("env", defaults + variables + command);
    if (page == Results)
        waitFor("label", "Total Samples");
    else
        waitFor("push button", "Record Data");
    m_loadTimeMs = timer.elapsed();
    xdotool(QString("search --all --onlyvisible --pid %1 --name Hotspot windowmove 0 0 windowsize 1500 1020")
                .arg(m_process.processId()));
}

qint64 Window::peakMegabytes() const
{
    const QString status = readFile(QString("/proc/%1/status").arg(m_process.processId()));
    return QRegularExpression(R"(VmHWM:\s*(\d+) kB)").match(status).captured(1).toLongLong() / 1024;
}

Window::~Window()
{
    m_process.kill();
    m_process.waitForFinished();
}

Widget Window::findNow(const char *role, const QString &pattern)
{
    while (g_main_context_iteration(nullptr, FALSE))
        continue;
    for (const Widget &application : childrenOf(own(atspi_get_desktop(0)))) {
        if (atspi_accessible_get_process_id(application.get(), nullptr) != m_process.processId())
            continue;
        atspi_accessible_set_cache_mask(application.get(), ATSPI_CACHE_NONE);
        if (Widget found = find(application, role, QRegularExpression(pattern)))
            return found;
    }
    return nullptr;
}

Widget Window::waitFor(const char *role, const QString &pattern)
{
    QElapsedTimer timer;
    timer.start();
    while (timer.elapsed() < patienceMs && m_process.state() != QProcess::NotRunning) {
        if (Widget found = findNow(role, pattern))
            return found;
        m_process.waitForFinished(50);
    }
    saveScreenshot("failure");
    throw std::runtime_error("hotspot shows no " + std::string(role) + " \"" + pattern.toStdString() + '"');
}

uint64_t Window::summaryNs(const QString &label)
{
    const QString pattern = QRegularExpression::escape(label) + R"(:\s*(\S+))";
    return nanosecondsOf(QRegularExpression(pattern).match(nameOf(waitFor("label", pattern))).captured(1));
}

QString Window::notes()
{
    const Widget panel = findNow("panel", "^Notes$");
    return panel ? nameOf(childrenOf(panel).at(0)) : QString();
}

void Window::recordSoftirqs(const QString &program, const QString &arguments)
{
    click(waitFor("push button", "Record Data"));
    const auto fill = [this](const char *label, const QString &text) {
        const QRect beside = extentOf(waitFor("label", label));
        xdotool(moveTo({beside.right() + 200, beside.center().y()}) + " click 1");
        run({"xdotool", "type", text});
    };

    fill("^Application", program);
    xdotool("key Escape");
    fill("^Parameters", arguments);
    const QRect box = extentOf(waitFor("check box", "Softirq time"));
    xdotool(moveTo({box.left() + 6, box.center().y()}) + " click 1");
    saveScreenshot("record-page");
    click(waitFor("check box", "Start Recording"));
    const Widget results = waitFor("push button", "View Results");
    waitFor("check box", "Start Recording");
    click(results);
    waitFor("label", "Total Samples");
}

QString Window::parserErrors()
{
    const Widget panel = findNow("panel", "Parser Errors");
    QStringList lines;
    for (const Widget &row : panel ? childrenOf(childrenOf(panel).at(0)) : std::vector<Widget>())
        lines.append(nameOf(row));
    return lines.join('\n');
}

QStringList Window::columns()
{
    QStringList names;
    const QString summary = nameOf(waitFor("label", "Total Samples")).section("Total Samples", 1);
    for (auto costs = QRegularExpression(R"(\n\s*([^\n]+):\s([^:]* samples, |Sampling))").globalMatch(summary);
         costs.hasNext();)
        names.append(costs.next().captured(1).trimmed());
    return names;
}

void Window::showOnTimeline(const QString &column)
{
    const Widget box = nearestBox(waitFor("table column header", "^Events"), ".");
    click(box);
    xdotool("type " + column.section(' ', 0, 0));
    xdotool("key Return mousemove 700 2");
    if (nameOf(box) != column)
        throw std::runtime_error("the timeline shows " + nameOf(box).toStdString());
}

void Window::showFlameGraph(const QString &column)
{
    click(waitFor("page tab", "Flame Graph"));
    const Widget page = waitFor("label", "aggregated .* cost in total");
    const QString shown = nameOf(page).section("aggregated ", 1).section(" cost", 0, 0);

    // The timeline has a box with the same name, so take the nearest.
    click(nearestBox(page, QRegularExpression::escape(shown)));
    click(waitFor("list item", '^' + QRegularExpression::escape(column) + '$'));
}

uint64_t Window::flameGraphOffCpuNs()
{
    // The label shows whichever frame the pointer is over.
    xdotool("mousemove 700 2");
    return nanosecondsOf(nameOf(waitFor("label", "aggregated off-CPU Time cost in total")).section(' ', 0, 0));
}

QRect Window::timelineOf(int tid)
{
    const QRect events = extentOf(waitFor("table column header", "^Events"));
    const QString name = QString(R"(\(#%1\)$)").arg(tid);
    for (int scrolls = 0; scrolls < 200; ++scrolls) {
        const Widget header = waitFor("table column header", "^Events");
        const Widget tree = own(atspi_accessible_get_parent(header.get(), nullptr));
        const Widget cell = find(tree, "table cell", QRegularExpression(name));
        const QRect row = cell ? extentOf(cell) : QRect();
        if (cell && row.x() < events.x() && row.top() > events.bottom() && row.bottom() < extentOf(tree).bottom())
            return {events.x(), row.y(), events.width(), row.height()};
        xdotool(moveTo({events.x() - 10, events.bottom() + 10}) + " click 5");
    }
    throw std::runtime_error("the timeline has no thread " + std::to_string(tid));
}

// The accessibility bus does not show pop-up menus. Their last items are the same in all versions.
void Window::applyFilter(int itemsFromEnd)
{
    const QString before = nameOf(waitFor("label", "cost in total"));
    xdotool("key" + QString(" Up").repeated(itemsFromEnd) + " Return mousemove 700 2");
    waitFor("label", "^(?!" + QRegularExpression::escape(before) + ").*cost in total");
}

void Window::filterToThread(int tid)
{
    xdotool(moveTo(timelineOf(tid).center()) + " click 3");
    applyFilter(4); // Filter In On Thread
}

void Window::filterToTimeRange(int tid, double from, double to)
{
    const QRect row = timelineOf(tid);
    const auto at = [&row](double fraction) {
        return moveTo({row.x() + static_cast<int>(fraction * row.width()), row.center().y()});
    };
    xdotool(at(from) + " mousedown 1");
    xdotool(at(to));
    xdotool("mouseup 1");
    applyFilter(1); // Filter In On Selection
}

void Window::saveScreenshot(const QString &name)
{
    const QString folder = qEnvironmentVariable("SCREENSHOT_DIR");
    if (!folder.isEmpty())
        run({"import", "-window", "root", QDir(folder).filePath(name + ".png")});
}

uint64_t nanosecondsOf(const QString &time)
{
    const auto match = QRegularExpression(R"(^(\d+)\.(\d+)(µs|ms|s)$)").match(time);
    if (!match.hasMatch())
        throw std::runtime_error("no time: " + time.toStdString());

    // hotspot 1.3 repeats the whole part after the point.
    const uint64_t thousandths = match.captured(1).toULongLong() * 1000 + match.captured(2).right(3).toULongLong();
    return thousandths * (match.captured(3) == "s" ? 1000000 : match.captured(3) == "ms" ? 1000 : 1);
}
