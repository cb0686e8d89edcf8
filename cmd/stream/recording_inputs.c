#include "cmd/stream/recording_inputs.h"

#include "cmd/cli/log.h"
#include "cmd/stream/live_sampler.h"
#include "cmd/stream/port_entry.h"

#define MAX_ADDRS 20000

int input_failure(const struct rt_input_buffer *input, const char *path, int err)
{
	if (strcmp(path, "-") == 0)
		path = "standard input";
	return err == -EBADMSG ? fail("%s: %s", path, input->problem) :
				 fail_with(err, "cannot read %s", path);
}

int refuse_same_hostname(const char *host)
{
	return fail("'%s' is the name of two machines; set RDMATOP_HOST on each", host);
}

void inputs_open(struct inputs *inputs, const struct options *options, struct texts paths)
{
	*inputs = (struct inputs){ .options = options,
				   .paths = paths,
				   .has_selection = options->ports || options->exclude };
}

static void start_replay(struct inputs *inputs)
{
	die_on_oom(rt_replay_open(&inputs->replay, &inputs->input));
	inputs->stream = rt_replay_stream(inputs->replay);
	inputs->selected = RT_PORT_TABLE(bool);
}

void inputs_adopt(struct inputs *inputs, const struct options *options, const char **path,
		  struct rt_input_buffer *input)
{
	*inputs = (struct inputs){ .options = options,
				   .paths = { path, 1 },
				   .opened = 1,
				   .input = *input,
				   .allow_no_match = true };
	*input = (struct rt_input_buffer){ 0 };
	start_replay(inputs);
}

static void close_file(struct inputs *inputs)
{
	rt_replay_close(inputs->replay);
	rt_input_close(&inputs->input);
	rt_port_table_free(&inputs->selected);
	inputs->replay = NULL;
	inputs->stream = NULL;
	inputs->any_port = false;
}

static int open_file(struct inputs *inputs, const char *path)
{
	struct rt_input_buffer *input = &inputs->input;
	int err = rt_input_open(input, path);

	if (!err)
		err = rt_input_need(input, 1);
	if (!err && !rt_input_left(input))
		err = rt_input_complain(input, "it is empty");
	if (!err && !rt_is_recording(input))
		err = rt_input_complain(
			input, "it is not a recording, as 'rdmatop record -o FILE' writes");
	if (err)
		return input_failure(input, path, err);
	start_replay(inputs);
	return EXIT_OK;
}

static const char *path_of(const struct inputs *inputs)
{
	return inputs->paths.all[inputs->opened - 1];
}

static void tell_damage(struct inputs *inputs, const struct rt_item *item)
{
	if (item->error == -ENODATA) {
		fail_if_note_gap(inputs->conditions,
				 "%s is cut off at byte %zu; all before that is used",
				 path_of(inputs), item->count);
		return;
	}
	log_info("%s is damaged at byte %zu; the intact parts are used", path_of(inputs),
		 item->count);
	inputs->damaged = true;
}

static void tell_unfinished(const struct inputs *inputs)
{
	fail_if_note_gap(
		inputs->conditions,
		"%s has no last sample, so the errors of its last second are unknown; was its recorder killed?",
		path_of(inputs));
}

static bool selects(struct inputs *inputs, const struct rt_port *port)
{
	struct rt_selection selection = options_selection(inputs->options);
	struct rt_port_addr addr = rt_port_addr_of(port);
	bool selected = rt_selects(&selection, &addr);

	if (inputs->addrs.count < MAX_ADDRS || selected) {
		XGROW(inputs->addrs.addrs, inputs->addrs.count);
		inputs->addrs.addrs[inputs->addrs.count++] = addr;
	}
	return selected;
}

static bool keeps(struct inputs *inputs, struct rt_item *item)
{
	bool *selected;

	if (item->type == RT_ITEM_DAMAGE) {
		tell_damage(inputs, item);
		return false;
	}
	if (item->type == RT_ITEM_UNFINISHED) {
		tell_unfinished(inputs);
		return false;
	}
	inputs->any_port |= item->type == RT_ITEM_ADDED;
	if (!inputs->has_selection || !item->port)
		return true;
	selected = port_entry(&inputs->selected, item);
	/* As on a live host, a port joins the selection when it gets a name that matches. */
	if (item->type == RT_ITEM_RENAMED && !*selected) {
		item->type = RT_ITEM_ADDED;
		item->port->joined = true;
	}
	if (item->type == RT_ITEM_ADDED)
		*selected = selects(inputs, item->port);
	return *selected;
}

bool inputs_next_slowly(struct inputs *inputs, struct rt_item *item, int got)
{
	for (; !inputs->status;
	     got = inputs->stream ? inputs->stream->next(inputs->stream, item, RT_NEVER) : 0) {
		if (got > 0 && keeps(inputs, item))
			return true;
		if (got < 0)
			inputs->status = input_failure(&inputs->input, path_of(inputs), got);
		if (got)
			continue;
		if (inputs->stream && !inputs->any_port)
			tell_unfinished(inputs);
		close_file(inputs);
		if (inputs->opened == inputs->paths.count) {
			inputs->status = inputs->allow_no_match ?
						 EXIT_OK :
						 check_selection(inputs->options, &inputs->addrs);
			break;
		}
		inputs->status = open_file(inputs, inputs->paths.all[inputs->opened++]);
	}
	return false;
}

void inputs_close(struct inputs *inputs)
{
	close_file(inputs);
	free(inputs->addrs.addrs);
}
