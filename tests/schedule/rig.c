#include "tests/schedule/rig.h"

#include "libcore/device/sysfs.h"
#include "libcore/util/name_list.h"
#include "tests/unit/tree.h"

struct rig rig;
static struct rt_host host;
static uint64_t epoch;

uint64_t rig_now(void)
{
	return rt_now() - epoch;
}

const char *rig_path(int device)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/class/infiniband/dev%d", check_folder(), device);
	return path;
}

void rig_add(int device)
{
	const char *name = strrchr(rig_path(device), '/') + 1;
	struct stat st;

	tree_add(name);
	/* These names make it a bnxt_re device, whose counters are known to move once a second. */
	if (rig.devices[device].refresh_ns) {
		tree_put(name, "hw_counters/rx_roce_discards", "0\n");
		tree_put(name, "hw_counters/rx_roce_errors", "0\n");
	}
	CHECK(stat(rig_path(device), &st) == 0);
	rig.devices[device].inode = st.st_ino;
}

static const struct device *device_at(int dir)
{
	struct stat st;

	CHECK(fstat(dir, &st) == 0);
	for (int i = 0; i < MAX_DEVICES; i++)
		if (rig.devices[i].inode == st.st_ino)
			return &rig.devices[i];
	check_failed(__FILE__, __LINE__, "a reader reads only from its device's folder");
}

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*): the linker's --wrap chooses these names */
__typeof__(rt_read_text) __real_rt_read_text, __wrap_rt_read_text;

int __wrap_rt_read_text(int dir, const char *path, char *text, size_t size)
{
	const struct device *device;
	uint64_t time;
	int err;

	if (clock_on_main_thread())
		return __real_rt_read_text(dir, path, text, size);
	device = device_at(dir);
	if (rig_now() >= device->stuck_from && rig_now() < device->stuck_until)
		rt_sleep_until(epoch + device->stuck_until);
	rt_sleep_until(rt_now() + READ_NS);
	err = __real_rt_read_text(dir, path, text, size);
	time = rig_now() - (device->refresh_ns ? rig_now() % device->refresh_ns : 0);
	if (!err && rt_ends_with(path, "tx_bytes"))
		snprintf(text, size, "%llu", (unsigned long long)(time / RT_US));
	return err;
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

static enum rt_cadence want(void *context, const struct rt_counter *counter)
{
	(void)context;
	return counter->class == RT_CLASS_TRAFFIC ? RT_READ_TICK : RT_READ_SLOW;
}

void rig_open(int devices, struct rt_sampler_config config)
{
	epoch = rt_now();
	for (int i = 0; i < devices; i++)
		rig_add(i);
	config.want = want;
	config.timeout_ns = config.timeout_ns ? config.timeout_ns : 5 * RT_SEC;
	CHECK(rt_host_open(&host, check_folder(), "here") == 0);
	CHECK(rt_sampler_open(&rig.sampler, &host, &config) == 0);
	CHECK(rt_sampler_ports(rig.sampler) == (size_t)devices);
}

static void note_sample(struct event *event, const struct rt_port *port,
			const struct rt_sample *sample)
{
	size_t tx = (size_t)port->role[RT_TX_BYTES];

	event->time = sample->mono_ns - epoch;
	event->missed = sample->missed;
	event->late = sample->late;
	event->incomplete = sample->final_incomplete;
	event->full = true;
	for (size_t id = 0; id < port->n_counters; id++)
		event->full &= rt_bits_test(sample->present, id);
	event->has_state = rt_bits_test(sample->present, (size_t)port->role[RT_LINK_STATE]);
	event->has_tx = rt_bits_test(sample->present, tx);
	if (event->has_tx) {
		event->tx = sample->values[tx];
		event->tx_stamp = sample->stamp[RT_LANE_TRAFFIC] - epoch;
	}
}

void rig_run(uint64_t time)
{
	struct rt_stream *stream = rt_sampler_stream(rig.sampler);
	struct rt_item item;
	int got;

	while ((got = stream->next(stream, &item, epoch + time)) > 0) {
		struct event *event = &rig.events[rig.n_events++];

		CHECK(rig.n_events <= RT_COUNT(rig.events));
		*event = (struct event){ .type = item.type, .device = -1, .given = rig_now() };
		if (item.port) {
			event->device = (int)strtol(item.port->device + strlen("dev"), NULL, 10);
			event->joined = item.port->joined;
		}
		if (item.type == RT_ITEM_SAMPLE || item.type == RT_ITEM_TICK)
			event->tick = item.sample.tick;
		if (item.port && item.type == RT_ITEM_SAMPLE)
			note_sample(event, item.port, &item.sample);
		if (item.type == RT_ITEM_REMOVED)
			event->end = item.end;
	}
	CHECK(got == 0 || got == -EAGAIN);
	rig.ended = !got;
}

static void count_stuck(void *count, const struct rt_port *port)
{
	(void)port;
	++*(int *)count;
}

int rig_close(void)
{
	int stuck = 0, err = rt_sampler_close(rig.sampler, rt_now() + RT_SEC, count_stuck, &stuck);

	CHECK(err == (stuck ? -EBUSY : 0));
	if (!err)
		rt_host_close(&host);
	return stuck;
}

const struct event *rig_event(enum rt_item_type type, int device)
{
	for (size_t i = 0; i < rig.n_events; i++)
		if (rig.events[i].type == type && rig.events[i].device == device)
			return &rig.events[i];
	check_failed(__FILE__, __LINE__, "there is such an event");
}

const struct event *rig_sample(int device, uint64_t tick)
{
	for_each_sample(sample, device)
		if (sample->tick == tick)
			return sample;
	check_failed(__FILE__, __LINE__, "there is a sample of that tick");
}

const struct event *rig_last_sample(int device)
{
	const struct event *last = rig_event(RT_ITEM_SAMPLE, device);

	for_each_sample(sample, device)
		last = sample;
	return last;
}

size_t rig_count(enum rt_item_type type, int device)
{
	size_t count = 0;

	for (size_t i = 0; i < rig.n_events; i++)
		count += rig.events[i].type == type && rig.events[i].device == device;
	return count;
}
