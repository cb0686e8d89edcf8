#include "cmd/cli/log.h"
#include "cmd/commands.h"
#include "cmd/proc/marks.h"

static int mark_main(const struct options *options)
{
	uint64_t now = rt_now();
	char text[RT_NOTE_MAX] = "";
	size_t length = 0;
	int err;

	for (size_t i = 0; i < options->arguments.count && length < sizeof(text); i++)
		length += (size_t)snprintf(text + length, sizeof(text) - length, "%s%s",
					   i ? " " : "", options->arguments.all[i]);
	if (!length || length >= sizeof(text))
		return fail("mark takes a text of 1 to %zu bytes", sizeof(text) - 1);
	/* A job must not fail for the sake of its labels. */
	err = marks_send(text, now);
	if (err && err != -ENOENT && err != -ESHUTDOWN)
		log_warn("the mark cannot reach the recording: %s", strerror(-err));
	return EXIT_OK;
}

const struct command mark_command = {
	.name = "mark",
	.summary = "put a label into the recording that this job runs under",
	.usage = "  rdmatop mark TEXT...\n",
	.examples = "  rdmatop record -o job.rec -- sh -c 'rdmatop mark warm-up; ./train.sh'\n",
	.main = mark_main,
	.arguments = ARGS_OTHER,
};
