#include "top/screen.h"

#include "output/widths.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEYS "q quit  < > sort  t p c group by thread, process, cgroup  ? help"
#define GROUP_KEYS "tpc"
#define MIN_THREAD_ROWS 3
#define MAX_DETAIL_ROWS 8

static const char help[] = BOLD "Keys" PLAIN "\n"
                                "  Sort by   a active time: all but idle    r running   s softirq   h hardirq\n"
                                "            n kernel spin   l kernel lock   u run queue   i I/O   m mutex\n"
                                "            b blocked   z sleep\n"
                                "            < > or the arrows: the column beside\n"
                                "  Group by  t thread   p process   c cgroup   g the next of these\n"
                                "  q quits. Any other key leaves this page.\n"
                                "\n"
                                "Softirq and hardirq time is net, and no part of Run. Spin and Lock are the time\n"
                                "spinning and sleeping on kernel locks. Queue is the wait for a CPU. Block is\n"
                                "sleep that holds work up, and Sleep the idle rest.\n"
                                "\n";

struct screen {
    SCREEN *terminal;
    bool shows_help;
};

static void stop_in_good_order(int number)
{
    (void)number;
    kill(getpid(), SIGTERM);
}

struct screen *screen_open(FILE *keyboard)
{
    struct screen *screen = calloc(1, sizeof(*screen));
    if (screen && (screen->terminal = newterm(NULL, stdout, keyboard)) && tigetstr("cup")) {
        signal(SIGQUIT, stop_in_good_order);
        cbreak();
        noecho();
        curs_set(0);
        keypad(stdscr, true);
        nodelay(stdscr, true);
        return screen;
    }
    screen_close(screen);
    return NULL;
}

void screen_close(struct screen *screen)
{
    if (screen && screen->terminal) {
        /* This blanks the screen. After a resize, tmux would push its lines into the user's history. */
        if (tigetstr("rmcup"))
            wrefresh(curscr);
        endwin();
        delscreen(screen->terminal);
    }
    free(screen);
}

const sigset_t *screen_signals(sigset_t *set)
{
    sigemptyset(set);
    sigaddset(set, SIGTSTP);
    sigaddset(set, SIGWINCH);
    return set;
}

static int count_lines(const char *text)
{
    int count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* The caller frees it. */
static char *render(const struct live_view *view, bool shows_help, size_t thread_rows, size_t detail_rows)
{
    char *text = NULL;
    size_t size;
    struct page page = {open_memstream(&text, &size), .has_colour = true, .max_threads = thread_rows, .width = COLS,
                        .detail_rows = detail_rows};
    if (!page.out)
        return NULL;
    bool is_printed = true;
    if (shows_help)
        fputs(help, page.out);
    if (!view->summary)
        fputs("Measuring the first interval...\n", page.out);
    else if (shows_help)
        print_live_messages(&page, view, true);
    else
        is_printed = print_live_tables(&page, view, false);
    if (fclose(page.out) == 0 && is_printed)
        return text;
    free(text);
    return NULL;
}

/* The other tables shrink until the threads have a third of the screen, or all that they need. */
static char *render_to_fit(const struct live_view *view, bool shows_help)
{
    int wanted_rows = LINES / 3 > MIN_THREAD_ROWS ? LINES / 3 : MIN_THREAD_ROWS;
    wanted_rows = (int)at_most((uint64_t)wanted_rows, view->groups.items.count);
    for (size_t detail_rows = MAX_DETAIL_ROWS;; detail_rows--) {
        char *text = render(view, shows_help, 1, detail_rows);
        if (!text)
            return NULL;
        int thread_rows = LINES - count_lines(text);
        free(text);
        if (thread_rows >= wanted_rows || detail_rows == 1)
            return render(view, shows_help, (size_t)(thread_rows > MIN_THREAD_ROWS ? thread_rows : MIN_THREAD_ROWS),
                          detail_rows);
    }
}

static void send_capability(const char *name)
{
    const char *sequence = tigetstr(name);
    if (sequence)
        putp(sequence);
}

/* The line holds printable text, and the sequences BOLD and PLAIN. */
static void put_line(int row, const char *text, const char *end)
{
    putp(tiparm(tigetstr("cup"), row, 0));
    /* On some terminals, the last cell makes the screen scroll. */
    int room = COLS - (row == LINES - 1);
    while (text < end) {
        size_t length = strcspn(text, "\033\n");
        int shown = bytes_in_width(text, length, room);
        fwrite(text, 1, (size_t)shown, stdout);
        room -= width_of_bytes(text, (size_t)shown);
        text += length;
        if (text < end) {
            send_capability(strncmp(text, BOLD, strlen(BOLD)) == 0 ? "bold" : "sgr0");
            text += strlen(BOLD);
        }
    }
    send_capability("sgr0");
    /* At the end of a full line, this would erase its last character. */
    if (room)
        send_capability("el");
}

/* curses would place characters by the locale, which may be C, and a static program may find no other. */
bool screen_draw(struct screen *screen, const struct live_view *view)
{
    char *text = render_to_fit(view, screen->shows_help);
    if (!text)
        return false;
    /* Else the next getch() would clear the screen, at the start and after a change of size. */
    refresh();
    const char *line = text;
    for (int row = 0; row < LINES - 1; row++) {
        const char *end = strchrnul(line, '\n');
        put_line(row, line, end);
        line = end + (*end == '\n');
    }
    free(text);
    send_capability("rev");
    put_line(LINES - 1, KEYS, &KEYS[strlen(KEYS)]);
    /* Where curses believes it to be */
    putp(tiparm(tigetstr("cup"), getcury(curscr), getcurx(curscr)));
    fflush(stdout);
    return true;
}

static void move_order(struct live_view *view, unsigned step)
{
    do
        view->groups.order = (view->groups.order + step) % (BY_ACTIVE_TIME + 1);
    while (view->groups.order != BY_ACTIVE_TIME && !live_view_has_column(view, view->groups.order));
}

static void take_key(struct live_view *view, int key)
{
    const char *grouping = key > ' ' && key <= '~' ? strchr(GROUP_KEYS, key) : NULL;
    if (live_order_of_key(key, &view->groups.order))
        return;
    if (grouping)
        view->groups.grouping = (enum thread_grouping)(strlen(GROUP_KEYS) - strlen(grouping));
    else if (key == 'g')
        view->groups.grouping = (view->groups.grouping + 1) % GROUPING_COUNT;
    else if (key == '>' || key == KEY_RIGHT)
        move_order(view, 1);
    else if (key == '<' || key == KEY_LEFT)
        move_order(view, BY_ACTIVE_TIME);
}

bool screen_take_keys(struct screen *screen, struct live_view *view)
{
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q')
            return false;
        if (key == KEY_RESIZE)
            continue;
        screen->shows_help = key == '?' && !screen->shows_help;
        take_key(view, key);
        if (view->summary && !thread_groups_fill(&view->groups, view->summary))
            return false;
    }
    return true;
}
