/* The readers race for real here. tests/schedule has the tests of timing. */
#include "libcore/sample/sampler.h"

#include <poll.h>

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

THREAD_TEST(sampler_threads_back_to_back_lose_nothing)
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
	}
	for (int i = 0; i < PORTS; i++)
		CHECK(next[i] == 2001);
	stop(sampler, &host);
}

THREAD_TEST(sampler_threads_wake_a_poller_with_each_full_sample)
{
	struct rt_host host;
	struct rt_sampler *sampler = start(&host, 2 * RT_MS, 0);
	struct rt_stream *stream = rt_sampler_stream(sampler);
	struct pollfd ready = { rt_sampler_fd(sampler), POLLIN };
	struct rt_item item;

	for (int round = 0; round < 200; round++) {
		uint64_t asked = rt_now();
		uint64_t tick = rt_sampler_full_sample(sampler, RT_WINDOW_END);
		int got, full = 0;

		do {
			while ((got = stream->next(stream, &item, 0)) == -EAGAIN)
				CHECK(poll(&ready, 1, 10000) == 1);
			CHECK(got == 1);
			full += item.type == RT_ITEM_SAMPLE && item.sample.tick == tick &&
				item.sample.present[0] == 0x7f && item.sample.mono_ns >= asked;
		} while (item.type != RT_ITEM_TICK || item.sample.tick < tick);
		CHECK(full == PORTS);
	}
	stop(sampler, &host);
}
