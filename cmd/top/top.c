#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/proc/process.h"
#include "cmd/stream/recording_file.h"
#include "cmd/stream/recording_inputs.h"
#include "cmd/stream/snapshots.h"
#include "cmd/top/view.h"

#define FRAME (50 * RT_MS)
#define QUERY_INTERVAL_NS (3 * RT_SEC) /* it costs the card a command for each queue pair */
#define MESSAGE_LIFE (5 * RT_SEC)
#define ESCAPE 27

struct top {
	struct options options; /* a copy, since the interval changes */
	struct model model;
	struct view view;
	struct live live;
	struct inputs inputs;
	struct recording_file recording_file;
	struct rt_resource_query queries[2]; /* the one on show, and the one under way */
	char queried[RT_NAME_MAX];
	uint64_t next_query, next_step, message_ends;
	bool replaying, querying, quit, dirty;
	bool stepped; /* the model has figures */
	bool shown;   /* which of `queries` */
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
	return live_open(&top->live, &top->options,
			 &(struct live_request){ .want = want, .with_optional_counters = true });
}

static int restart_live(struct top *top)
{
	model_detach(&top->model);
	live_close(&top->live);
	top->live.allow_no_match = true;
	return go_live(top);
}

static void close_recording(struct top *top)
{
	char *name =
		xcheck(strdup(top->recording_file.out.name ? top->recording_file.out.name : ""));

	if (!recording_file_close(&top->recording_file, EXIT_OK) && top->view.recording)
		log_info("recorded to %s", name);
	top->view.recording = false;
	free(name);
}

/* A recording has a stream of its own, which begins and ends with a sample of every counter. */
static int start_recording(struct top *top)
{
	struct timespec now = rt_timespec(rt_clock(CLOCK_REALTIME));
	char name[64];
	struct tm local;
	size_t length = strftime(name, sizeof(name), "rdmatop-%%h-%Y%m%d-%H%M%S",
				 localtime_r(&now.tv_sec, &local));

	snprintf(name + length, sizeof(name) - length, ".%03u.rec",
		 (unsigned)((uint64_t)now.tv_nsec / RT_MS));
	if (recording_file_open(&top->recording_file, name, OUTPUT_NEW, top->options.interval)) {
		close_recording(top);
		return EXIT_OK;
	}
	top->view.recording = true;
	log_info("recording to %s", top->recording_file.out.name);
	return restart_live(top);
}

static int change_interval(struct top *top, bool longer)
{
	static const uint64_t steps[] = { 10,	20,   50,   100,   200,	  500,
					  1000, 2000, 5000, 10000, 30000, 60000 };
	uint64_t old = top->options.interval;

	if (top->view.recording) {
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
	top->stepped = false;
	return restart_live(top);
}

static void type(struct top *top, int key)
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

static void steer(struct view *view, int key, size_t count)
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
		type(top, key);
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
	else if (key == 'r' && view->recording)
		live_finish(&top->live);
	else if (key == 'r' && !top->replaying)
		return start_recording(top);
	else
		steer(view, key, top->model.n_listed);
	return EXIT_OK;
}

/* Asking who uses the chosen port can take long, so it goes on behind the screen. */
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
	if (top->view.recording)
		recording_file_put(&top->recording_file, item);
	/* A baseline has no rates, and would blank those on the screen. */
	if (item->type == RT_ITEM_TICK && !top->view.paused &&
	    (item->sample.tick || !top->stepped)) {
		model_step(&top->model);
		top->dirty = top->stepped = true;
	}
}

static bool until_idle(void *context, bool idle)
{
	(void)context;
	return !idle;
}

static int take_live(struct top *top)
{
	int status = live_follow(&top->live, &(struct live_consumer){ take, until_idle, top });

	top->recording_file.whole = top->live.ended && !live_check_scan(&top->live, NULL);
	if (top->view.recording)
		recording_file_flush_if_due(&top->recording_file);
	if (top->view.recording && (top->recording_file.error || top->live.ended))
		close_recording(top);
	poll_query(top);
	return top->live.ended ? restart_live(top) : status;
}

static void finish_recording(struct top *top)
{
	if (top->view.recording && top->live.sampler) {
		live_finish(&top->live);
		live_follow(&top->live, &(struct live_consumer){ take, .context = top });
		top->recording_file.whole = top->live.ended && !live_check_scan(&top->live, NULL);
	}
	close_recording(top);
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

static int loop(struct top *top)
{
	int status = EXIT_OK, key;

	while (!status && !top->quit && !process_stopping()) {
		struct pollfd keys = { .fd = STDIN_FILENO, .events = POLLIN };

		status = top->replaying ? take_replayed(top) : take_live(top);
		if (top->view.message[0] && rt_now() >= top->message_ends) {
			top->view.message[0] = '\0';
			top->dirty = true;
		}
		if (top->dirty && !status) {
			top->view.interval_ns = top->options.interval;
			model_list(&top->model);
			view_draw(&top->view, &top->model);
		}
		top->dirty = false;
		if (poll(&keys, 1, FRAME / RT_MS) > 0 &&
		    keys.revents & (POLLHUP | POLLERR | POLLNVAL))
			break;
		while (!status && (key = view_key()) != ERR) {
			status = press(top, key);
			top->dirty = true;
		}
	}
	return status;
}

static int top_main(const struct options *options)
{
	struct top top = { .options = *options, .replaying = options->replay, .dirty = true };
	int status = EXIT_OK;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail("top needs a terminal; for a pipe or a file there is 'rdmatop watch'");
	if (options->interval < 10 * RT_MS)
		return fail("top's interval is at least 10ms; for less there is 'rdmatop record'");
	top.options.given &= ~OPT(VERBOSE); /* until the screen is gone */
	process_catch_stop();
	inputs_open(&top.inputs, options, (struct texts){ &top.options.replay, 1 });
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
	.options = OPTS_SELECT | OPTS_LIVE | OPT(INTERVAL) | OPT(REPLAY),
	.default_interval = RT_SEC,
};
