#include "libcore/capture/sample_log.h"

#include <dirent.h>

#include "libcore/counter/catalogue.h"
#include "tests/unit/tree.h"

struct tally {
	uint64_t calls, last_ns;
	double most;
};

static void count(void *context, uint64_t ts_ns, const char *device, uint32_t port,
		  const char *metric, double value)
{
	static const char *const order[] = { "tx_gbps", "rx_gbps", "tx_pps", "rx_pps" };
	struct tally *tally = context;

	CHECK(strncmp(device, "efa_", 4) == 0 && port == 1 && value >= 0 &&
	      ts_ns >= tally->last_ns);
	CHECK_TEXT(metric, order[tally->calls % 4]);
	tally->calls++;
	tally->last_ns = ts_ns;
	tally->most = MAX(tally->most, value);
}

static rdmatop_capture *start(const char *devices)
{
	tree_add("efa_0");
	tree_add("efa_1");
	setenv("RDMATOP_SYSFS", check_folder(), 1);
	return rdmatop_capture_start(1000, devices);
}

static int threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	int count = 0;

	while (tasks && readdir(tasks))
		count++;
	CHECK(tasks && closedir(tasks) == 0);
	return count;
}

THREAD_TEST(capture_threads_drain_while_running_replay_after_and_all_end)
{
	rdmatop_capture *capture = start(" efa_1 ,,nosuch");
	struct tally drained = { 0 }, first = { 0 }, second = { 0 };
	int running = threads();

	CHECK(capture && !rdmatop_last_error());
	tree_put("efa_1", "hw_counters/tx_bytes", "1000007\n");
	while (drained.most == 0)
		rdmatop_capture_drain(capture, count, &drained);
	usleep(50000);
	rdmatop_capture_for_each(capture, NULL, NULL);
	rdmatop_capture_for_each(capture, count, &first);
	rdmatop_capture_for_each(capture, count, &second);
	rdmatop_capture_stop(capture);
	CHECK(first.calls && first.calls == second.calls && first.most == 0 &&
	      first.last_ns > drained.last_ns);
	CHECK(first.last_ns < rt_clock(CLOCK_REALTIME) && !rdmatop_capture_error(capture));
	rdmatop_capture_free(capture);
	for (int tries = 0; threads() != running - 2; tries++) /* /proc lags behind a join */
		CHECK(tries < 100 && !usleep(1000));
}

TEST(capture_refuses_what_it_cannot_read_and_takes_null)
{
	CHECK(!start("efa_*") && strstr(rdmatop_last_error(), "efa_*"));
	rdmatop_capture_free(start(" , "));
	CHECK(strstr(rdmatop_last_error(), "efa_*"));
	tree_put("bad", "counters/port_xmit_data", "N/A (no PMA)\n");
	CHECK(!start("bad") && strstr(rdmatop_last_error(), "cannot read"));
	rdmatop_capture_stop(NULL);
	rdmatop_capture_free(NULL);
	CHECK(!rdmatop_capture_error(NULL) && !rdmatop_capture_drain(NULL, count, NULL));
}

THREAD_TEST(capture_thread_ends_on_lasting_failure_and_keeps_its_samples)
{
	rdmatop_capture *capture = start("efa_0");
	struct tally tally = { 0 };
	char from[128], to[128];

	usleep(50000);
	snprintf(from, sizeof(from), "%s/class/infiniband/efa_0/ports", check_folder());
	snprintf(to, sizeof(to), "%s/away", check_folder());
	CHECK(capture && rename(from, to) == 0);
	while (!rdmatop_capture_error(capture))
		usleep(1000);
	CHECK(strstr(rdmatop_capture_error(capture), "10 reads in a row failed"));
	rdmatop_capture_for_each(capture, count, &tally);
	CHECK(tally.calls >= 4);
	rdmatop_capture_free(capture);
}

TEST(the_capture_log_holds_ten_minutes_of_eight_full_ports)
{
	struct rt_counter counters[RT_TOTALS];
	struct rt_port port = { .device = "mlx5_0", .counters = counters, .n_counters = RT_TOTALS };
	uint64_t values[RT_TOTALS] = { 0 }, present = 31, now = 0, samples = 0;
	struct rt_log_key key = { 0 };
	struct rt_log log = { 0 };
	struct rt_meter meter;

	for (int role = 0; role < RT_TOTALS; role++)
		rt_catalogue_describe(&counters[role], rt_role_name(role), RT_WIDTH_64);
	counters[RT_RX_DROPS].lane = RT_LANE_EXTRA;
	rt_port_index(&port);
	CHECK(rt_meter_init(&meter, &port) == 0);
	for (int i = 0; i < 2; i++) {
		now += RT_MS;
		for (int role = 0; role < RT_TOTALS; role++)
			values[role] += role <= RT_RX_BYTES ? 100000000 : 400000; /* 800 Gb/s */
		rt_meter_update(&meter, &(struct rt_sample){ .stamp = { now, now + now / 9 },
							     .present = &present,
							     .values = values });
	}
	while (rt_log_add(&log, &key, &meter, now += RT_MS) == RT_TOTALS)
		samples++;
	CHECK(samples > 600 * 1000 * 8 && log.size <= RT_LOG_MAX);
	rt_log_free(&log);
	rt_meter_free(&meter);
}
