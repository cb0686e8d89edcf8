#include "cmd/proc/marks.h"

#include <unistd.h>

#include "cmd/proc/child.h"
#include "libcore/ring/share.h"

#define RING_SIZE ((size_t)1 << 20)

/* A record in the ring ends where `text` does, without a terminator. */
struct mark {
	uint64_t mono_ns;
	uint32_t pid;
	char text[RT_NOTE_MAX];
};

struct delivery {
	note_fn *fn;
	void *context;
};

void marks_open(struct rt_mpsc *ring)
{
	char name[RT_SHARE_NAME_MAX];
	int err;

	rt_share_name(name);
	err = rt_mpsc_create(ring, name, RING_SIZE);
	if (!err)
		err = rt_share_offer(RT_MARKS_VARIABLE, ring->map.fd, name);
	if (!err)
		child_pass_descriptor(ring->map.fd);
	else
		log_warn("marks cannot be recorded: %s",
			 err == -EFBIG ? "ulimit -f is too low" : strerror(-err));
}

static void deliver(void *context, const void *data, size_t length)
{
	const struct delivery *delivery = context;
	struct mark mark = { 0 };

	memcpy(&mark, data, MIN(length, offsetof(struct mark, text) + sizeof(mark.text) - 1));
	if (mark.text[0] && mark.mono_ns <= rt_now())
		delivery->fn(delivery->context,
			     &(struct rt_note){ RT_NOTE_MARK, mark.mono_ns, .pid = mark.pid,
						.name = mark.text });
}

void marks_drain(struct rt_mpsc *ring, note_fn *fn, void *context)
{
	if (ring->map.header)
		rt_mpsc_drain(ring, deliver, &(struct delivery){ fn, context });
}

void marks_close(struct rt_mpsc *ring)
{
	struct rt_mpsc_stats stats;

	if (!ring->map.header)
		return;
	stats = rt_mpsc_stats(ring);
	if (stats.overflows || stats.corrupt_reads)
		log_warn("some marks were lost: their ring was %s",
			 stats.overflows ? "full" : "overwritten");
	rt_mpsc_destroy(ring);
}

int marks_send(const char *text, uint64_t mono_ns)
{
	struct mark mark = { mono_ns, (uint32_t)getppid() };
	size_t length = offsetof(struct mark, text) + strlen(text);
	int fd = rt_share_find(RT_MARKS_VARIABLE), err;
	struct rt_mpsc ring;
	void *place;

	if (fd < 0)
		return fd;
	err = rt_mpsc_attach(&ring, fd);
	close(fd);
	if (err)
		return err;
	RT_COPY(mark.text, text);
	place = rt_mpsc_reserve(&ring, length);
	if (place) {
		memcpy(place, &mark, length);
		rt_mpsc_commit(&ring);
	} else {
		err = rt_errno();
	}
	rt_mpsc_destroy(&ring);
	return err;
}
