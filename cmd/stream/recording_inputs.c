#include "cmd/stream/recording_inputs.h"

#include "cmd/cli/log.h"
#include "cmd/stream/live_sampler.h"

#define MOST_SITES 20000

/* In port->user, for a port that is not selected. */
static char passed_over;

int feed_failure(const struct rt_feed *feed, const char *path, int err)
{
	if (strcmp(path, "-") == 0)
		path = "standard input";
	return err == -EBADMSG ? fail("%s: %s", path, feed->problem) :
				 fail_with(err, "cannot read %s", path);
}

int refuse_namesakes(const char *host)
{
	return fail("'%s' is the name of two machines; set RDMATOP_HOST on each", host);
}

void inputs_open(struct inputs *inputs, const struct options *options, struct texts paths)
{
	*inputs = (struct inputs){ .options = options,
				   .paths = paths,
				   .choosy = options->ports || options->exclude };
}

static void start_replay(struct inputs *inputs)
{
	must_work(rt_replay_open(&inputs->replay, &inputs->feed));
	inputs->stream = rt_replay_stream(inputs->replay);
}

void inputs_adopt(struct inputs *inputs, const struct options *options, const char **path,
		  struct rt_feed *feed)
{
	*inputs = (struct inputs){ .options = options,
				   .paths = { path, 1 },
				   .opened = 1,
				   .feed = *feed,
				   .lenient = true };
	*feed = (struct rt_feed){ 0 };
	start_replay(inputs);
}

static void close_file(struct inputs *inputs)
{
	rt_replay_close(inputs->replay);
	rt_feed_close(&inputs->feed);
	inputs->replay = NULL;
	inputs->stream = NULL;
	inputs->any_port = false;
}

static int open_file(struct inputs *inputs, const char *path)
{
	struct rt_feed *feed = &inputs->feed;
	int err = rt_feed_open(feed, path);

	if (!err)
		err = rt_feed_need(feed, 1);
	if (!err && !rt_feed_left(feed))
		err = rt_feed_complain(feed, "it is empty");
	if (!err && !rt_is_recording(feed))
		err = rt_feed_complain(feed,
				       "it is not a recording, as 'rdmatop record -o FILE' writes");
	if (err)
		return feed_failure(feed, path, err);
	start_replay(inputs);
	return STATUS_FINE;
}

static const char *path_of(const struct inputs *inputs)
{
	return inputs->paths.all[inputs->opened - 1];
}

static void tell_damage(struct inputs *inputs, const struct rt_item *item)
{
	if (item->error == -ENODATA) {
		judge_gap(inputs->judge, "%s is cut off at byte %zu; all before that is used",
			  path_of(inputs), item->count);
		return;
	}
	say("%s is damaged at byte %zu; the intact parts are used", path_of(inputs), item->count);
	inputs->damaged = true;
}

static void tell_unfinished(const struct inputs *inputs)
{
	judge_gap(
		inputs->judge,
		"%s has no last sample, so the errors of its last second are unknown; was its recorder killed?",
		path_of(inputs));
}

static void choose(struct inputs *inputs, struct rt_port *port)
{
	struct rt_selection selection = options_selection(inputs->options);
	struct rt_site site = rt_site_of(port);

	port->user = rt_selects(&selection, &site) ? NULL : &passed_over;
	if (inputs->sites.count < MOST_SITES || !port->user) {
		MUST_GROW(inputs->sites.sites, inputs->sites.count);
		inputs->sites.sites[inputs->sites.count++] = site;
	}
}

static bool keeps(struct inputs *inputs, struct rt_item *item)
{
	if (item->type == RT_ITEM_DAMAGE) {
		tell_damage(inputs, item);
		return false;
	}
	if (item->type == RT_ITEM_UNFINISHED) {
		tell_unfinished(inputs);
		return false;
	}
	/* As on a live host, a port joins the selection when it gets a name that matches. */
	if (item->type == RT_ITEM_RENAMED && item->port->user == &passed_over) {
		item->type = RT_ITEM_ADDED;
		item->port->joined = true;
	}
	inputs->any_port |= item->type == RT_ITEM_ADDED;
	if (item->type == RT_ITEM_ADDED && inputs->choosy)
		choose(inputs, item->port);
	return !item->port || item->port->user != &passed_over;
}

bool inputs_next_slowly(struct inputs *inputs, struct rt_item *item, int got)
{
	for (; !inputs->status;
	     got = inputs->stream ? inputs->stream->next(inputs->stream, item, RT_NEVER) : 0) {
		if (got > 0 && keeps(inputs, item))
			return true;
		if (got < 0)
			inputs->status = feed_failure(&inputs->feed, path_of(inputs), got);
		if (got)
			continue;
		if (inputs->stream && !inputs->any_port)
			tell_unfinished(inputs);
		close_file(inputs);
		if (inputs->opened == inputs->paths.count) {
			inputs->status = inputs->lenient ?
						 STATUS_FINE :
						 check_selection(inputs->options, &inputs->sites);
			break;
		}
		inputs->status = open_file(inputs, inputs->paths.all[inputs->opened++]);
	}
	return false;
}

void inputs_close(struct inputs *inputs)
{
	close_file(inputs);
	free(inputs->sites.sites);
}
