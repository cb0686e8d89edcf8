#include "cmd/top/view.h"

#include <curses.h>
#include <unistd.h>

#include "cmd/cli/log.h"
#include "cmd/output/sparkline.h"
#include "cmd/output/text.h"
#include "cmd/proc/process.h"

#define MAX_NAME_WIDTH 24
#define MAX_BAR_WIDTH 40
#define COUNTER_WIDTH 40
#define FIXED_WIDTH 42 /* columns of a port's line, besides the name, bars and history */
#define MAX_LINE_BYTES 2048
#define HIGHLIGHT_NS (60 * RT_SEC)

enum tone {
	PLAIN,
	GOOD,
	BAD,
	WARNING,
	SENT,
	RECEIVED
};

static SCREEN *screen;
static bool coloured;

void view_close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen);
	screen = NULL;
}

static void on_fatal_signal(int signal)
{
	if (screen)
		endwin(); /* NOLINT(bugprone-signal-handler): the process is lost in any case */
	raise(signal);
}

int view_open(void)
{
	static const int fatal[] = { SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,
				     SIGFPE,  SIGUSR1, SIGUSR2, SIGALRM };
	static const short colours[] = {
		[GOOD] = COLOR_GREEN, COLOR_RED, COLOR_YELLOW, COLOR_CYAN, COLOR_MAGENTA
	};
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");

	spark_unicode();
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail(
			"top cannot drive a terminal of type '%s'; set TERM, or use 'rdmatop watch'",
			term ? term : "");
	atexit(view_close);
	for (size_t i = 0; i < RT_COUNT(fatal); i++)
		process_set_signal(fatal[i], &(struct sigaction){ .sa_handler = on_fatal_signal,
								  .sa_flags = (int)SA_RESETHAND });
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(25);
	curs_set(0);
	coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
		   use_default_colors() == OK;
	for (short tone = GOOD; coloured && tone <= RECEIVED; tone++)
		init_pair(tone, colours[tone], -1);
	return EXIT_OK;
}

int view_key(void)
{
	return getch();
}

static attr_t attr_of(enum tone tone)
{
	return (coloured ? COLOR_PAIR(tone) : A_NORMAL) |
	       (tone == BAD || tone == WARNING ? A_BOLD : A_NORMAL);
}

/* Adds to the line, and never wraps. Every character is taken to be one column wide. */
RT_PRINTF(2, 3) static void put(attr_t attr, const char *format, ...)
{
	int room = COLS - 1 - getcurx(stdscr), length = 0;
	char text[MAX_LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	while (text[length] && ((text[length] & 0xc0) == 0x80 || room-- > 0))
		length++;
	attr_set(attr & ~A_COLOR, (short)PAIR_NUMBER(attr), NULL);
	addnstr(text, length);
}

/* Escapes `text` and replaces all but ASCII, so that its width is its length on any terminal. */
static const char *printable(char *to, const char *text)
{
	*put_text(to, text) = '\0';
	for (char *at = to; *at; at++)
		if (*at & 0x80)
			*at = '?';
	return to;
}

#define PRINTABLE(text) printable((char[RT_HOST_MAX *ESCAPE_GROWTH]){ 0 }, text)

static const char *human(char *to, double value, enum unit unit)
{
	*(value < 0 ? stpcpy(to, "-") : put_human(to, value, unit)) = '\0';
	return to;
}

#define HUMAN(value, unit) human((char[NUMBER_MAX]){ 0 }, value, unit)

struct layout {
	int name, bar, history;
};

static const char *port_name(char *to, const struct rt_port *port)
{
	sprintf(to, "%.*s/%u", RT_NAME_MAX, PRINTABLE(port->device), port->number);
	return to;
}

#define PORT_NAME(port) port_name((char[RT_NAME_MAX + 16]){ 0 }, port)

static struct layout lay_out(const struct model *model)
{
	struct layout layout = { .name = 4 };
	int spare;

	for (size_t i = 0; i < model->n_listed; i++)
		layout.name = MAX(layout.name, (int)strlen(PORT_NAME(&model->listed[i]->port)));
	layout.name = MIN(layout.name, MAX_NAME_WIDTH);
	spare = MAX(COLS - FIXED_WIDTH - layout.name, 0);
	layout.bar = MIN(spare / 3, MAX_BAR_WIDTH);
	layout.history = MIN(spare - 2 * layout.bar, HISTORY);
	return layout;
}

static void put_rate(const struct figures *now, int direction, int width)
{
	double share = now->link_gbps > 0 && now->gbps[direction] > 0 ?
			       MIN(now->gbps[direction] / now->link_gbps, 1) :
			       0;
	int filled = (int)(share * width + 0.5);

	put(A_NORMAL, " %7s ", HUMAN(now->gbps[direction], UNIT_DECIMAL));
	for (int i = 0; i < width; i++)
		put(i < filled ? attr_of(SENT + direction) : A_DIM, "%s",
		    i < filled	       ? (spark_unicode() ? "█" : "#") :
		    now->link_gbps > 0 ? (spark_unicode() ? "·" : ".") :
					 " ");
}

static bool rose_lately(const struct shown_port *shown, uint64_t rose_ns)
{
	return rose_ns && shown->meter.now - rose_ns < HIGHLIGHT_NS;
}

/* A star marks a recent rise, since a single error would otherwise show for only a second. */
static void put_class_rate(double rate, bool lately, enum tone tone)
{
	bool moving = rate > 0;

	put(moving ? attr_of(tone) | A_REVERSE :
	    lately ? attr_of(tone) :
		     A_NORMAL,
	    !moving && lately ? " %5s*" : " %6s", HUMAN(rate, UNIT_COUNT));
}

static void put_port(const struct shown_port *shown, struct layout layout, bool chosen)
{
	const struct figures *now = &shown->now;
	char history[HISTORY * SPARK_BYTES + 1] = "", *at = history;
	double top = now->last_link_gbps;

	for (int i = HISTORY - layout.history; !(now->last_link_gbps > 0) && i < HISTORY; i++)
		top = MAX(top, shown->history[i]);
	for (int i = HISTORY - layout.history; i < HISTORY; i++)
		at = spark_put(at, shown->history[i], top);
	put(chosen ? A_REVERSE : A_NORMAL, "%c%-*.*s", chosen ? '>' : ' ', layout.name, layout.name,
	    PORT_NAME(&shown->port));
	put(attr_of(now->state && strcmp(now->state, "ACTIVE") == 0 ? GOOD : BAD), " %-6.6s",
	    now->state ? now->state : "-");
	put_rate(now, 0, layout.bar);
	put_rate(now, 1, layout.bar);
	put(A_NORMAL, " %s", history);
	put_class_rate(now->errors, rose_lately(shown, now->errors_ns), BAD);
	put_class_rate(now->congestion, rose_lately(shown, now->congestion_ns), WARNING);
}

static void put_title(const struct view *view, const struct model *model)
{
	static const char *const keys[SORT_KEYS] = { "name", "tx", "rx", "errors", "congestion" };
	time_t seconds = (time_t)(model->wall_ns / RT_SEC);
	char clock[16] = "";
	struct tm local;

	if (seconds)
		strftime(clock, sizeof(clock), "%H:%M:%S", localtime_r(&seconds, &local));
	put(A_BOLD, "rdmatop %.20s", model->count ? PRINTABLE(model->ports[0]->port.host) : "");
	put(A_NORMAL, "  %s  every %s  by %s  %zu of %zu ports", clock,
	    HUMAN((double)view->interval_ns, UNIT_NS), keys[model->sort], model->n_listed,
	    model->count);
	put(attr_of(WARNING), "%s%s%s", view->mode ? "  " : "", view->mode ? view->mode : "",
	    view->paused ? "  PAUSED" : "");
	put(attr_of(BAD), "%s", view->recording ? "  REC" : "");
}

static int put_processes(const struct rt_resource_query *query, const struct rt_port *port, int row,
			 int end)
{
	for (size_t i = 0; query && i < query->n_usages && row < end; i++) {
		const struct rt_process_usage *usage = &query->usages[i];

		if (usage->owner->kernel || strcmp(usage->device, port->device) != 0 ||
		    (usage->port >= 0 && usage->port != port->number))
			continue;
		move(row++, 0);
		if (usage->owner->pid < 0)
			put(A_BOLD, " a process that is hidden from here");
		else
			put(A_BOLD, " %lld %s (%s)", (long long)usage->owner->pid,
			    PRINTABLE(usage->owner->comm), PRINTABLE(usage->owner->user));
		put(A_NORMAL, "  %llu%s QPs, %s registered", (unsigned long long)usage->qps,
		    usage->more_qps ? " or more" : "", HUMAN((double)usage->mr_bytes, UNIT_BYTES));
	}
	return row;
}

/* Lists the counters that are rising, in columns. The classes that mean trouble come first. */
static void put_detail(const struct view *view, const struct shown_port *shown, int row)
{
	const struct rt_port *port = &shown->port;
	int place = 0, end = LINES - 1, across = MAX(COLS / COUNTER_WIDTH, 1), hidden = 0;

	move(row++, 0);
	put(A_REVERSE, " %s  %s  %s Gb/s  %s ", PORT_NAME(port), PRINTABLE(port->link_layer),
	    HUMAN(shown->now.link_gbps > 0 ? shown->now.link_gbps : UNKNOWN_RATE, UNIT_PLAIN),
	    PRINTABLE(port->netdev));
	row = put_processes(view->query, port, row, row + (end - row) / 2);
	for (int pass = 0; pass < 2; pass++) {
		for (size_t id = 0; id < port->n_counters; id++) {
			bool trouble = rt_class_has_sum(port->counters[id].class);

			if (trouble != (pass == 0) ||
			    !(shown->now.rates[id] > 0 || shown->now.saturated[id]))
				continue;
			if (row + place / across >= end) {
				hidden++;
				continue;
			}
			move(row + place / across, place % across * COUNTER_WIDTH);
			put(trouble ? attr_of(WARNING) : A_NORMAL, " %-28.28s %7s%s",
			    PRINTABLE(port->counters[id].name),
			    shown->now.saturated[id] ? "saturated" :
						       HUMAN(shown->now.rates[id], UNIT_COUNT),
			    shown->now.saturated[id] ? "" : "/s");
			place++;
		}
	}
	if (hidden && move(end - 1, (across - 1) * COUNTER_WIDTH) == OK)
		put(A_DIM, " and %d more, in a taller window%-8s", hidden + 1, "");
}

static void put_help(void)
{
	static const char *const text[] = {
		"Up Down j k    choose a port; also PgUp, PgDn, Home and End",
		"Enter d        show or hide its moving counters and its processes",
		"s              sort by name, tx, rx, errors or congestion",
		"/              filter by name; Enter keeps it, and Esc clears it",
		"Space p        pause",
		"+ -            a longer or a shorter interval",
		"r              start or stop a recording, in the current folder",
		"? h            this help",
		"q              quit",
		"",
		"Bars and history are against the link's rate. A dash is unknown, and never 0.",
		"A star marks errors or congestion that moved within the last minute.",
	};

	for (int i = 0; i < (int)RT_COUNT(text) && move(2 + i, 1) == OK; i++)
		put(A_NORMAL, "%s", text[i]);
}

static void put_ports(struct view *view, const struct model *model)
{
	struct layout layout = lay_out(model);
	size_t room = (size_t)MAX(LINES - 3, 1);

	view->page = view->detail ? MAX(MIN(model->n_listed, room / 3), 1) : room;
	view->first = MIN(view->first,
			  MIN(view->cursor, model->n_listed - MIN(model->n_listed, view->page)));
	view->first = MAX(view->first + view->page, view->cursor + 1) - view->page;
	if (move(1, 0) == OK)
		put(A_BOLD, " %-*s STATE  TX Gb/s %*s RX Gb/s %*s %-*.*s  ERR/s CONG/s",
		    layout.name, "PORT", layout.bar, "", layout.bar, "", layout.history,
		    layout.history, "HISTORY");
	for (size_t i = 0;
	     i < view->page && view->first + i < model->n_listed && move(2 + (int)i, 0) == OK; i++)
		put_port(model->listed[view->first + i], layout, view->first + i == view->cursor);
	if (view->detail && model->n_listed && (int)view->page + 5 < LINES)
		put_detail(view, model->listed[view->cursor], 3 + (int)view->page);
}

void view_draw(struct view *view, const struct model *model)
{
	view->cursor = MIN(view->cursor, MAX(model->n_listed, 1) - 1);
	erase();
	put_title(view, model);
	if (view->help)
		put_help();
	else
		put_ports(view, model);
	move(LINES - 1, 0);
	clrtoeol();
	if (view->typing || model->filter[0])
		put(A_BOLD, "/%s%s  ", model->filter, view->typing ? "_" : "");
	if (view->message[0])
		put(attr_of(WARNING), "%s", PRINTABLE(view->message));
	else
		put(A_DIM,
		    "? help  q quit  Enter detail  s sort  / filter  p pause  +- interval  r record");
	refresh();
}
