/* Recordings named on the command line, as one stream of the selected ports. */
#pragma once

#include "cmd/cond/fail_if.h"
#include "libcore/counter/port_table.h"
#include "libcore/store/recording.h"

struct inputs {
	const struct options *options;
	struct conditions *conditions; /* hears of recordings that were cut short; may be NULL */
	struct texts paths;
	size_t opened;
	struct rt_input_buffer input;
	struct rt_replay *replay;
	struct rt_stream *stream;
	struct rt_port_table selected; /* a bool for each port */
	struct rt_port_addrs addrs;    /* of all ports so far, for a message */
	bool has_selection;
	bool allow_no_match; /* a name in the selection may match nothing */
	bool any_port;	     /* the file in hand has described one */
	bool damaged;	     /* which is exit 2, once all that is intact has been used */
	int status;
};

/* Reports what is wrong with any input, and returns the status. */
int input_failure(const struct rt_input_buffer *input, const char *path, int err);

int refuse_same_hostname(const char *host);

void inputs_open(struct inputs *inputs, const struct options *options, struct texts paths);
/* Goes on with an input that has been opened and found to be a recording. */
void inputs_adopt(struct inputs *inputs, const struct options *options, const char **path,
		  struct rt_input_buffer *input);
/* False at the end, or after trouble that has been reported and is in `status`. */
bool inputs_next_slowly(struct inputs *inputs, struct rt_item *item, int got);
void inputs_close(struct inputs *inputs);

static inline bool inputs_next(struct inputs *inputs, struct rt_item *item)
{
	int got = inputs->stream && !inputs->status ?
			  inputs->stream->next(inputs->stream, item, RT_NEVER) :
			  0;

	if (rt_likely(got > 0 && !inputs->has_selection &&
		      (item->type == RT_ITEM_SAMPLE || item->type == RT_ITEM_TICK)))
		return true;
	return inputs_next_slowly(inputs, item, got);
}
