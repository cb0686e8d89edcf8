#include "cmd/stream/recording_file.h"

#include <unistd.h>

#include "cmd/proc/child.h"
#include "libcore/util/name_list.h"

/* With the sampler's own delay, a kill then loses under a second. */
#define FLUSH_EVERY (500 * RT_MS)

static int write_chunks(void *context, const void *data, size_t length)
{
	struct recording_file *recording_file = context;

	output_write(&recording_file->out, data, length);
	output_flush(&recording_file->out);
	/* Part of a chunk is of no use, and the disk may need the room. */
	if (recording_file->out.error && recording_file->out.owned &&
	    ftruncate(recording_file->out.fd, (off_t)recording_file->bytes))
		return recording_file->out.error;
	recording_file->bytes += recording_file->out.error ? 0 : length;
	return recording_file->out.error;
}

int recording_file_open(struct recording_file *recording_file, const char *pattern,
			enum output_mode mode, uint64_t interval_ns)
{
	struct rt_recorder_config config = { write_chunks, recording_file, own_host_name(),
					     interval_ns };

	*recording_file = (struct recording_file){ 0 };
	if (rt_ends_with(pattern, ".gz"))
		return fail_usage("a recording is compressed already; leave the .gz off %s",
				  pattern);
	if (output_open(&recording_file->out, pattern, mode, -1))
		return EXIT_ERROR;
	if (recording_file->out.terminal)
		return fail("a recording is binary, and %s is a terminal",
			    recording_file->out.name);
	die_on_oom(rt_recorder_open(&recording_file->recorder, &config));
	return EXIT_OK;
}

void recording_file_put(struct recording_file *recording_file, const struct rt_item *item)
{
	recording_file->error = rt_recorder_put(recording_file->recorder, item);
}

void recording_file_note(void *recording_file, const struct rt_note *note)
{
	struct rt_note own = *note;

	own.wall_ns = own.mono_ns + rt_wall_offset();
	recording_file_put(recording_file, &(struct rt_item){ .type = RT_ITEM_NOTE, .note = &own });
}

void recording_file_flush_if_due(struct recording_file *recording_file)
{
	uint64_t now = rt_now();

	if (now - recording_file->flushed < FLUSH_EVERY)
		return;
	recording_file->flushed = now;
	recording_file->error = rt_recorder_flush(recording_file->recorder);
}

int recording_file_close(struct recording_file *recording_file, int status)
{
	if (recording_file->recorder)
		recording_file->error =
			(recording_file->whole ? rt_recorder_finish :
						 rt_recorder_flush)(recording_file->recorder);
	if (recording_file->error && !recording_file->out.error)
		status = fail_with(recording_file->error, "cannot record to %s",
				   recording_file->out.name);
	rt_recorder_close(recording_file->recorder);
	recording_file->recorder = NULL;
	return output_close(&recording_file->out, status);
}
