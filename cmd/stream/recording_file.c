#include "cmd/stream/recording_file.h"

#include <unistd.h>

#include "cmd/cli/log.h"
#include "libcore/util/name_list.h"

/* With the sampler's own delay, a kill then loses under a second. */
#define FLUSH_EVERY (500 * RT_MS)

static int write_chunks(void *context, const void *data, size_t length)
{
	struct taping *taping = context;

	output_write(&taping->out, data, length);
	output_flush(&taping->out);
	/* Part of a chunk is of no use, and the disk may need the room. */
	if (taping->out.error && taping->out.owned &&
	    ftruncate(taping->out.fd, (off_t)taping->bytes))
		return taping->out.error;
	taping->bytes += taping->out.error ? 0 : length;
	return taping->out.error;
}

int taping_open(struct taping *taping, const char *pattern, bool overwrite, uint64_t interval_ns)
{
	struct rt_recorder_config config = { write_chunks, taping, own_host_name(), interval_ns };

	*taping = (struct taping){ 0 };
	if (rt_ends_with(pattern, ".gz"))
		return fail("a recording is compressed already; leave the .gz off %s", pattern);
	if (output_open(&taping->out, pattern, overwrite ? OUTPUT_STREAM : OUTPUT_NEW, -1))
		return STATUS_TROUBLE;
	if (taping->out.terminal)
		return fail("a recording is binary, and %s is a terminal", taping->out.name);
	must_work(rt_recorder_open(&taping->recorder, &config));
	return STATUS_FINE;
}

void taping_put(struct taping *taping, const struct rt_item *item)
{
	taping->error = rt_recorder_put(taping->recorder, item);
}

void taping_note(void *taping, const struct rt_note *note)
{
	struct rt_note own = *note;

	own.wall_ns = own.mono_ns + rt_wall_offset();
	taping_put(taping, &(struct rt_item){ .type = RT_ITEM_NOTE, .note = &own });
}

void taping_tend(struct taping *taping)
{
	uint64_t now = rt_now();

	if (now - taping->flushed < FLUSH_EVERY)
		return;
	taping->flushed = now;
	taping->error = rt_recorder_flush(taping->recorder);
}

int taping_close(struct taping *taping, int status)
{
	if (taping->recorder)
		taping->error =
			(taping->whole ? rt_recorder_finish : rt_recorder_flush)(taping->recorder);
	if (taping->error && !taping->out.error)
		status = fail_with(taping->error, "cannot record to %s", taping->out.name);
	rt_recorder_close(taping->recorder);
	taping->recorder = NULL;
	return output_close(&taping->out, status);
}
