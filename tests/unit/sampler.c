#include "libcore/sample/sampler.h"

#include "tests/unit/tree.h"

#define PORTS 12

static enum rt_cadence want_all(void *context, const struct rt_counter *counter)
{
	(void)context;
	return counter->class == RT_CLASS_TRAFFIC ? RT_READ_TICK : RT_READ_SLOW;
}

static struct rt_sampler *start(struct rt_host *host, uint64_t interval, uint64_t ticks)
{
	struct rt_sampler_config config = { .mode = interval ? RT_MODE_PERIODIC :
							       RT_MODE_BACK_TO_BACK,
					    .want = want_all,
					    .interval_ns = interval,
					    .last_tick = ticks,
					    .timeout_ns = 20 * RT_SEC };
	struct rt_sampler *sampler;
	char name[16];

	for (int i = 0; i < PORTS; i++) {
		snprintf(name, sizeof(name), "efa_%d", i);
		tree_add(name);
	}
	CHECK(rt_host_open(host, check_folder(), "here") == 0);
	CHECK(rt_sampler_open(&sampler, host, &config) == 0 && rt_sampler_ports(sampler) == PORTS);
	return sampler;
}

static void stop(struct rt_sampler *sampler, struct rt_host *host)
{
	CHECK(rt_sampler_close(sampler, RT_NEVER, NULL, NULL) == 0);
	rt_host_close(host);
}

THREAD_TEST(sampler_threads_yield_by_tick_then_port_and_finish_with_everything)
{
	struct rt_host host;
	struct rt_sampler *sampler = start(&host, 2 * RT_MS, 0);
	struct rt_stream *stream = rt_sampler_stream(sampler);
	uint64_t tick = 0, ticks = 0, last[PORTS] = { 0 }, present[PORTS] = { 0 };
	const struct rt_port *previous = NULL;
	struct rt_item item;
	int got;

	while ((got = stream->next(stream, &item, RT_NEVER))) {
		CHECK(got == 1);
		if (item.type == RT_ITEM_TICK) {
			previous = NULL;
			tick = item.sample.tick + 1;
			if (++ticks == 100) {
				tree_put("efa_3", "hw_counters/tx_bytes", "99\n");
				rt_sampler_finish(sampler);
			}
		} else if (item.type == RT_ITEM_SAMPLE) {
			CHECK(item.sample.tick >= tick &&
			      (!previous || rt_port_compare(previous, item.port) < 0));
			previous = item.port;
			present[item.port->generation] = item.sample.present[0];
			if (item.sample.present[0] & 1)
				last[item.port->generation] = item.sample.values[0];
		}
	}
	for (int i = 0; i < PORTS; i++)
		CHECK(last[i] == (i == 3 ? 99 : 7) && present[i] == 0x7f);
	stop(sampler, &host);
}

THREAD_TEST(sampler_threads_back_to_back_lose_nothing_to_a_slow_consumer)
{
	struct rt_host host;
	struct rt_sampler *sampler = start(&host, 0, 2000);
	struct rt_stream *stream = rt_sampler_stream(sampler);
	uint64_t next[PORTS] = { 0 };
	struct rt_item item;
	int got;

	while ((got = stream->next(stream, &item, RT_NEVER))) {
		if (got == 1 && item.type == RT_ITEM_SAMPLE && !item.sample.late)
			CHECK(item.sample.tick == next[item.port->generation]++);
		if (got == 1 && item.type == RT_ITEM_TICK && !item.sample.tick)
			usleep(300000);
	}
	for (int i = 0; i < PORTS; i++)
		CHECK(next[i] == 2001);
	stop(sampler, &host);
}

THREAD_TEST(sampler_threads_end_a_single_read_though_its_answer_comes_just_too_late)
{
	struct rt_sampler_config config = { .want = want_all,
					    .mode = RT_MODE_ONCE,
					    .timeout_ns = 20 * RT_MS };
	struct rt_sampler *sampler;
	struct rt_stream *stream;
	struct rt_host host;
	struct rt_item item;
	int samples = 0, fd;
	char state[128];

	tree_add("efa_0");
	snprintf(state, sizeof(state), "%s/class/infiniband/efa_0/ports/1/state", check_folder());
	CHECK(unlink(state) == 0 && mkfifo(state, 0600) == 0);
	CHECK(rt_host_open(&host, check_folder(), "here") == 0);
	CHECK(rt_sampler_open(&sampler, &host, &config) == 0);
	for (stream = rt_sampler_stream(sampler); stream->next(stream, &item, RT_NEVER);) {
		if (item.type != RT_ITEM_SAMPLE || samples++)
			continue;
		CHECK(item.sample.late);
		fd = open(state, O_WRONLY);
		CHECK(fd >= 0 && write(fd, "4: ACTIVE", 9) == 9 && close(fd) == 0);
		usleep(200000);
	}
	CHECK(samples == 1);
	stop(sampler, &host);
}
