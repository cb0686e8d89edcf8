#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/proc/process.h"
#include "cmd/stream/recording_inputs.h"
#include "cmd/stream/snapshots.h"
#include "cmd/top/recording.h"
#include "cmd/top/view.h"

#define FRAME_NS (50 * RT_MS)	       /* new figures are drawn no more often than this */
#define MAX_WAIT_NS RT_SEC	       /* bounds the delay if a signal comes just before a wait */
#define QUERY_INTERVAL_NS (3 * RT_SEC) /* a query costs the card a command a queue pair */
#define MESSAGE_LIFE (5 * RT_SEC)
#define ESCAPE 27

struct top_options {
	const char *replay;
};

#define AT(member) offsetof(struct top_options, member)

static const struct option_spec own_options[] = {
	{ 0, "replay", "FILE", "play this recording instead", OPTION_INPUT, AT(replay) },
};

struct top {
	struct options options; /* a copy, since the interval changes */
	struct model model;
	struct view view;
	struct live live;
	struct inputs inputs;
	struct recording recording;
	int sampler_fd;			     /* -1 in a replay */
	struct rt_resource_query queries[2]; /* the one on show, and the one under way */
	char queried[RT_NAME_MAX];
	uint64_t next_query, next_step, next_frame, message_ends;
	bool replaying, querying, quit, dirty;
	bool shown; /* the index of the query on show */
};

/* For the messages of code that knows nothing of the screen. */
static struct top *current;

static void show_message(const char *line)
{
	RT_COPY(current->view.message, line);
	current->message_ends = rt_now() + MESSAGE_LIFE;
	current->dirty = true;
}

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	(void)context;
	return recording_cadence(NULL, counter);
}

static int go_live(struct top *top)
{
	struct live_request request = { .want = want, .wishes.optional = true };

	if (live_open(&top->live, &top->options, &request))
		return EXIT_ERROR;
	top->sampler_fd = rt_sampler_fd(top->live.sampler);
	return top->sampler_fd < 0 ? fail_with(top->sampler_fd, "cannot create a timer") : EXIT_OK;
}

static int change_interval(struct top *top, bool longer)
{
	static const uint64_t steps[] = { 10,	20,   50,   100,   200,	  500,
					  1000, 2000, 5000, 10000, 30000, 60000 };
	uint64_t old = top->options.interval;

	if (top->recording.state) {
		log_info("a recording keeps its interval; stop it first, with r");
		return EXIT_OK;
	}
	for (size_t i = 0; i < RT_COUNT(steps); i++) {
		uint64_t step = steps[longer ? RT_COUNT(steps) - 1 - i : i] * RT_MS;

		if (longer ? step > old : step < old)
			top->options.interval = step;
	}
	if (top->replaying || top->options.interval == old)
		return EXIT_OK;
	model_clear(&top->model);
	live_close(&top->live);
	top->live.allow_no_match = true;
	return go_live(top);
}

static void edit_filter(struct top *top, int key)
{
	char *filter = top->model.filter;
	size_t length = strlen(filter);

	top->view.typing = key != '\n' && key != KEY_ENTER && key != ESCAPE;
	if (key == ESCAPE)
		filter[0] = '\0';
	else if (length && (key == KEY_BACKSPACE || key == '\b' || key == 127))
		filter[length - 1] = '\0';
	else if (key >= ' ' && key < 127 && length + 1 < sizeof(top->model.filter))
		memcpy(filter + length, (char[]){ (char)key, 0 }, 2);
}

static void move_cursor(struct view *view, int key, size_t count)
{
	size_t step = key == KEY_HOME || key == KEY_END	   ? count :
		      key == KEY_PPAGE || key == KEY_NPAGE ? view->page :
							     1;

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME)
		view->cursor -= MIN(view->cursor, step);
	else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == KEY_END)
		view->cursor = MIN(view->cursor + step, MAX(count, 1) - 1);
}

static int press(struct top *top, int key)
{
	struct view *view = &top->view;

	if (view->typing || (key == ESCAPE && !view->help))
		edit_filter(top, key);
	else if (view->help && key != KEY_RESIZE)
		view->help = false;
	else if (key == 'q')
		top->quit = true;
	else if (key == '?' || key == 'h')
		view->help = true;
	else if (key == '\n' || key == KEY_ENTER || key == 'd')
		view->detail = !view->detail;
	else if (key == 's')
		top->model.sort = (top->model.sort + 1) % SORT_KEYS;
	else if (key == '/')
		view->typing = true;
	else if (key == ' ' || key == 'p')
		view->paused = !view->paused;
	else if (key == '+' || key == '=' || key == '-')
		return change_interval(top, key != '-');
	else if (key == 'r' && top->recording.state)
		top->recording.stop = true;
	else if (key == 'r' && !top->replaying)
		recording_start(&top->recording, &top->live);
	else
		move_cursor(view, key, top->model.n_listed);
	return EXIT_OK;
}

/* Asking who uses the chosen port can take long, so the query runs in the background. */
static void poll_query(struct top *top)
{
	struct rt_resource_query *shown = &top->queries[top->shown],
				 *coming = &top->queries[!top->shown];
	const char *device = top->view.cursor < top->model.n_listed ?
				     top->model.listed[top->view.cursor]->port.device :
				     NULL;

	if (top->querying && rt_resource_query_ready(coming)) {
		rt_resource_query_end(coming, RT_NEVER);
		rt_resource_query_free(shown);
		top->view.query = coming;
		top->shown = !top->shown;
		top->querying = false;
		top->dirty = true;
	} else if (!top->querying && top->view.detail && device && top->live.host.root.live &&
		   (rt_now() >= top->next_query || strcmp(device, top->queried) != 0)) {
		RT_COPY(top->queried, device);
		rt_resource_query_begin(coming, &top->live.host,
					&(struct rt_selection){ top->queried, NULL, true });
		top->querying = true;
		top->next_query = rt_now() + QUERY_INTERVAL_NS;
	}
}

static void take(void *context, const struct rt_item *item)
{
	struct top *top = context;

	model_take(&top->model, item);
	recording_take(&top->recording, item);
	if (item->type == RT_ITEM_TICK && !top->view.paused) {
		model_step(&top->model);
		top->dirty = true;
	}
}

static bool until_idle(void *context, bool idle)
{
	struct top *top = context;
	uint64_t last_tick = top->recording.last_tick;

	recording_poll(&top->recording);
	/* A new request changes what the sampler waits for, so it must be asked again. */
	return !idle || top->recording.last_tick != last_tick;
}

static bool until_recorded(void *context, bool idle)
{
	struct top *top = context;

	(void)idle;
	recording_poll(&top->recording);
	return top->recording.state;
}

static int take_live(struct top *top)
{
	int status = live_follow(&top->live, &(struct live_consumer){ take, until_idle, top });

	poll_query(top);
	return status;
}

static void finish_recording(struct top *top)
{
	top->recording.stop = true;
	if (until_recorded(top, true))
		live_follow(&top->live,
			    &(struct live_consumer){ take, until_recorded, top, LIVE_MAX_WAIT_NS });
	recording_close(&top->recording);
}

/* A step shows one interval of the recording, and takes as long. */
static int take_replayed(struct top *top)
{
	uint64_t from = top->model.wall_ns;
	struct rt_item item;
	bool more;

	if (top->view.paused || rt_now() < top->next_step)
		return EXIT_OK;
	while ((more = inputs_next(&top->inputs, &item))) {
		model_take(&top->model, &item);
		from = from ? from : top->model.wall_ns;
		if (item.type == RT_ITEM_TICK &&
		    top->model.wall_ns - from >= top->options.interval - top->options.interval / 10)
			break;
	}
	model_step(&top->model);
	top->view.mode = more ? "REPLAY" : "END";
	top->next_step = more ? rt_now() + top->options.interval : RT_NEVER;
	top->dirty = true;
	return top->inputs.status;
}

static int ms_until(uint64_t time)
{
	uint64_t now = rt_now();

	return time > now ? (int)((time - now + RT_MS - 1) / RT_MS) : 0;
}

/* Waits for a key, a signal, a sample or work that is due. Returns false if the terminal is gone.
 */
static bool await_event(const struct top *top)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { top->sampler_fd, POLLIN } };
	uint64_t until = rt_now() + (top->querying	  ? FRAME_NS :
				     top->recording.state ? LIVE_MAX_WAIT_NS :
							    MAX_WAIT_NS);

	if (top->view.message[0])
		until = MIN(until, top->message_ends);
	if (top->replaying && !top->view.paused)
		until = MIN(until, top->next_step);
	/* Only a key or a signal cuts a frame short. */
	if (poll(fds, 2, ms_until(until)) >= 0 && rt_now() < top->next_frame)
		poll(fds, 1, ms_until(top->next_frame));
	return !(fds[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void draw(struct top *top)
{
	top->view.interval_ns = top->options.interval;
	top->view.recording = top->recording.state;
	model_list(&top->model);
	view_draw(&top->view, &top->model);
	top->next_frame = rt_now() + FRAME_NS;
	top->dirty = false;
}

static int loop(struct top *top)
{
	int status = EXIT_OK, key;

	while (!status && !top->quit && !process_stopping()) {
		status = top->replaying ? take_replayed(top) : take_live(top);
		if (top->view.message[0] && rt_now() >= top->message_ends) {
			top->view.message[0] = '\0';
			top->dirty = true;
		}
		if (top->dirty && !status)
			draw(top);
		while (!status && (key = view_key()) != ERR) {
			status = press(top, key);
			top->dirty = true;
		}
		if (!status && !top->dirty && !process_stopping() && !await_event(top))
			break;
	}
	return status;
}

static bool replays(const struct options *options)
{
	return ((const struct top_options *)options->own)->replay;
}

static int top_main(const struct options *options)
{
	struct top_options *own = options->own;
	struct top top = { .options = *options,
			   .model = EMPTY_MODEL,
			   .replaying = own->replay,
			   .sampler_fd = -1,
			   .dirty = true };
	int status = EXIT_OK;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail("top needs a terminal; for a pipe or a file there is 'rdmatop watch'");
	if (options->interval < 10 * RT_MS)
		return fail("top's interval is at least 10ms; for less there is 'rdmatop record'");
	top.options.given &= ~OPT(VERBOSE); /* until the screen is gone */
	process_catch_stop();
	inputs_open(&top.inputs, options, (struct texts){ &own->replay, 1 });
	if (!top.replaying)
		status = go_live(&top) ? EXIT_ERROR : live_require_traffic(&top.live, true);
	if (!status)
		status = view_open();
	if (!status) {
		current = &top;
		log_redirect(show_message);
		status = loop(&top);
		view_close();
		log_redirect(NULL);
		current = NULL;
		if (status)
			log_info("%s", top.view.message);
		else if (GIVEN(options, VERBOSE) && top.live.sampler)
			live_explain(&top.live);
	}
	finish_recording(&top);
	if (rt_resource_query_free(&top.queries[0]) || rt_resource_query_free(&top.queries[1]))
		process_note_stuck();
	model_clear(&top.model);
	inputs_close(&top.inputs);
	live_close(&top.live);
	return top.inputs.damaged ? EXIT_ERROR : status;
}

const struct command top_command = {
	.name = "top",
	.summary = "the full-screen view, live or of a recording",
	.usage = "  rdmatop top [PORTS...] [OPTION...]\n",
	.examples = "  rdmatop top\n"
		    "  rdmatop top 'mlx5_*' -i 100ms\n"
		    "  rdmatop top --replay job.rec\n",
	.main = top_main,
	.options = OPTS_SELECT | OPTS_LIVE | OPT(INTERVAL),
	.help = { [OPT_INTERVAL] = "such as 100ms or 2s (default: 1s); at least 10ms" },
	OWN_OPTIONS(struct top_options, own_options),
	.port_hint = ". A recording goes after --replay",
	.reads_only_files = replays,
	.default_interval = RT_SEC,
};
