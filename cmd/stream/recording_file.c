#include "cmd/stream/recording_file.h"

#include <unistd.h>

#include "cmd/proc/child.h"
#include "libcore/util/name_list.h"

/* With the sampler's own delay, a kill then loses under a second. */
#define FLUSH_INTERVAL_NS (500 * RT_MS)

static int write_chunks(void *context, const void *data, size_t length)
{
	struct recording_file *file = context;

	output_write(&file->out, data, length);
	output_flush(&file->out);
	/* Part of a chunk is of no use, and the disk may need the room. */
	if (file->out.error && file->out.owned && ftruncate(file->out.fd, (off_t)file->bytes))
		return file->out.error;
	file->bytes += file->out.error ? 0 : length;
	return file->out.error;
}

int recording_file_open(struct recording_file *file, const char *pattern, enum output_mode mode,
			uint64_t interval_ns)
{
	struct rt_recorder_config config = { write_chunks, file, own_host_name(), interval_ns };

	*file = (struct recording_file){ 0 };
	if (rt_ends_with(pattern, ".gz"))
		return fail_usage("a recording is compressed already; leave the .gz off %s",
				  pattern);
	if (output_open(&file->out, pattern, mode, -1))
		return EXIT_ERROR;
	if (file->out.terminal)
		return fail("a recording is binary, and %s is a terminal", file->out.name);
	die_on_oom(rt_recorder_open(&file->recorder, &config));
	return EXIT_OK;
}

void recording_file_put(struct recording_file *file, const struct rt_item *item)
{
	file->error = rt_recorder_put(file->recorder, item);
}

void recording_file_note(void *file, const struct rt_note *note)
{
	struct rt_note own = *note;

	own.wall_ns = own.mono_ns + rt_wall_offset();
	recording_file_put(file, &(struct rt_item){ .type = RT_ITEM_NOTE, .note = &own });
}

void recording_file_flush_if_due(struct recording_file *file)
{
	uint64_t now = rt_now();

	if (now - file->flushed_ns < FLUSH_INTERVAL_NS)
		return;
	file->flushed_ns = now;
	file->error = rt_recorder_flush(file->recorder);
}

int recording_file_close(struct recording_file *file, int status)
{
	if (file->recorder)
		file->error =
			(file->whole ? rt_recorder_finish : rt_recorder_flush)(file->recorder);
	if (file->error && !file->out.error)
		status = fail_with(file->error, "cannot record to %s", file->out.name);
	rt_recorder_close(file->recorder);
	file->recorder = NULL;
	return output_close(&file->out, status);
}
