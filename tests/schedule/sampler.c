/* When the sampler reads, what it yields, and how long it waits. */
#include <ftw.h>

#include "libcore/counter/meter.h"
#include "tests/schedule/rig.h"
#include "tests/unit/tree.h"

#define MS(count) ((count)*RT_MS)
#define HOUR (3600 * RT_SEC)
#define EVERY(ms, ...) \
	((struct rt_sampler_config){ .mode = RT_MODE_PERIODIC, .interval_ns = MS(ms), __VA_ARGS__ })

static void stall(int device, uint64_t from, uint64_t until)
{
	rig.devices[device].stuck_from = from;
	rig.devices[device].stuck_until = until;
}

static void check_on_time(int device, uint64_t last_tick, uint64_t interval)
{
	for (uint64_t tick = 0; tick <= last_tick; tick++) {
		const struct event *sample = rig_sample(device, tick);

		CHECK(!sample->late && !sample->missed && sample->has_tx);
		CHECK(at(sample->time, tick * interval));
	}
}

TEST(ticks_come_on_time_and_never_drift)
{
	rig_open(3, EVERY(100, .last_tick = 600));
	rig_run(HOUR);
	CHECK(rig.ended && at(rig_now(), MS(60000)));
	for (int device = 0; device < 3; device++) {
		CHECK(rig_count(RT_ITEM_SAMPLE, device) == 601);
		check_on_time(device, 600, MS(100));
		CHECK(rig_sample(device, 0)->full && rig_sample(device, 600)->full);
		for_each_sample(sample, device)
			CHECK(at(sample->given, sample->time));
	}
	CHECK(rig_close() == 0);
}

TEST(short_ticks_are_read_on_time_and_given_in_batches)
{
	size_t batches = 0;
	uint64_t given = 0;

	rig_open(1, EVERY(1, .last_tick = 1000));
	rig_run(HOUR);
	check_on_time(0, 1000, MS(1));
	for_each_sample(sample, 0) {
		batches += sample->given != given;
		given = sample->given;
		CHECK(given <= sample->time + MS(10) + 4 * READ_NS);
	}
	CHECK(batches <= 102);
	CHECK(rig_close() == 0);
}

TEST(ticks_that_pass_while_we_are_stopped_are_missed_and_no_port_is_late)
{
	rig_open(2, EVERY(100));
	rig_run(MS(250));
	clock_freeze(MS(520));
	rig_run(MS(950));
	for (int device = 0; device < 2; device++) {
		CHECK(rig_count(RT_ITEM_SAMPLE, device) == 5);
		CHECK(rig_sample(device, 8)->missed == 5 &&
		      at(rig_sample(device, 8)->time, MS(800)));
		for_each_sample(sample, device)
			CHECK(!sample->late);
	}
	CHECK(rig_close() == 0);
}

TEST(a_stalled_consumer_loses_nothing_for_two_seconds_and_then_misses_ticks)
{
	uint64_t accounted = 0;

	rig_open(1, EVERY(10));
	rig_run(MS(5));
	rt_sleep_until(rt_now() + MS(10000));
	rig_run(MS(10105));
	check_on_time(0, 200, MS(10));
	for_each_sample(sample, 0) {
		CHECK(!sample->late && at(sample->time, sample->tick * MS(10)));
		accounted += 1 + sample->missed;
	}
	CHECK(accounted == 1011 && rig_count(RT_ITEM_SAMPLE, 0) < 500);
	CHECK(rig_close() == 0);
}

TEST(a_slow_port_has_an_interval_to_answer_in)
{
	stall(0, MS(1000), MS(1400));
	rig_open(2, EVERY(1000));
	rig_run(MS(2500));
	CHECK(!rig_sample(0, 1)->late && at(rig_sample(1, 1)->given, MS(1400)));
	check_on_time(1, 2, MS(1000));
	CHECK(rig_close() == 0);
}

TEST(a_stuck_port_is_late_at_each_tick_and_delays_the_others_by_an_interval_only_once)
{
	stall(0, MS(1000), MS(5700));
	rig_open(2, EVERY(1000));
	rig_run(MS(7500));
	check_on_time(1, 7, MS(1000));
	CHECK(at(rig_sample(1, 1)->given, MS(2000)));
	for (uint64_t tick = 1; tick <= 5; tick++)
		CHECK(rig_sample(0, tick)->late && at(rig_sample(0, tick)->time, tick * RT_SEC));
	for (uint64_t tick = 2; tick <= 5; tick++)
		CHECK(at(rig_sample(1, tick)->given, tick * RT_SEC + MS(100)));
	CHECK(!rig_sample(0, 7)->late && rig_sample(0, 7)->has_tx &&
	      at(rig_sample(0, 7)->time, MS(7000)));
	CHECK(rig_close() == 0);
}

TEST(a_read_that_was_held_up_is_repeated_if_there_is_time_and_otherwise_withheld)
{
	stall(0, MS(100), MS(120));
	stall(1, MS(100), MS(170));
	rig_open(2, EVERY(100));
	rig_run(MS(250));
	CHECK(rig_sample(0, 1)->has_tx && at(rig_sample(0, 1)->tx_stamp, MS(120)));
	CHECK(!rig_sample(1, 1)->late && !rig_sample(1, 1)->has_tx && rig_sample(1, 2)->has_tx);
	CHECK(rig_close() == 0);
}

/* Returns the time of the first turn. */
static uint64_t check_state_is_read_every_second(int device, uint64_t interval)
{
	uint64_t first = 0, previous = 0;

	for_each_sample(sample, device) {
		CHECK(sample->time <= previous + RT_SEC + interval + RT_MS);
		previous = sample->has_state ? sample->time : previous;
		first = first < RT_MS ? previous : first;
	}
	return first;
}

TEST(slow_counters_are_read_once_a_second_and_ports_take_turns)
{
	uint64_t turns[4];

	rig_open(4, EVERY(10));
	rig_run(MS(10005));
	for (int device = 0; device < 4; device++) {
		size_t reads = 0;

		turns[device] = check_state_is_read_every_second(device, MS(10)) / MS(10);
		for (int other = 0; other < device; other++)
			CHECK(turns[other] != turns[device]);
		for_each_sample(sample, device)
			reads += sample->has_state;
		CHECK(reads == 11);
	}
	CHECK(rig_close() == 0);
}

TEST(at_a_second_every_tick_has_the_slow_counters)
{
	rig_open(2, EVERY(1000));
	rig_run(MS(20500));
	for (uint64_t tick = 0; tick <= 20; tick++)
		CHECK(rig_sample(0, tick)->full && rig_sample(1, tick)->full);
	CHECK(rig_close() == 0);
}

TEST(a_late_baseline_is_given_as_soon_as_the_merger_has_it)
{
	const struct event *baseline;

	stall(0, 0, MS(400));
	rig_open(2, EVERY(1000));
	rig_run(MS(1500));
	CHECK(rig_sample(0, 0)->late && at(rig_sample(1, 0)->given, MS(102)));
	baseline = rig_sample(0, 1);
	CHECK(baseline->full && at(baseline->time, MS(400)) && at(baseline->given, MS(400)));
	CHECK(rig_count(RT_ITEM_SAMPLE, 0) == 3 && at(rig_last_sample(0)->time, MS(1000)));
	CHECK(rig_close() == 0);
}

TEST(a_window_waits_for_a_slow_baseline_and_its_ticks_count_from_then)
{
	stall(0, 0, MS(1500));
	rig_open(2, EVERY(100, .wait_for_baseline = true));
	rig_run(MS(1650));
	CHECK(rig_sample(0, 0)->full && at(rig_sample(0, 0)->given, MS(1500)));
	for (int device = 0; device < 2; device++)
		CHECK(!rig_sample(device, 1)->missed && at(rig_sample(device, 1)->time, MS(1600)));
	CHECK(rig_close() == 0);
}

TEST(a_window_does_not_wait_for_ever_for_its_baseline)
{
	stall(0, 0, HOUR);
	rig_open(2, EVERY(100, .wait_for_baseline = true));
	rig_run(MS(2000));
	CHECK(rig_sample(0, 0)->late && at(rig_sample(0, 0)->time, 0));
	CHECK(rig_sample(1, 0)->full && at(rig_sample(1, 0)->given, RT_MAX_BASELINE_NS));
	CHECK(rig_close() == 1);
}

TEST(finishing_reads_everything_at_once_but_not_too_soon_after_a_tick)
{
	rig_open(1, EVERY(3600000));
	rig_run(MS(20));
	rt_sampler_finish(rig.sampler);
	rig_run(HOUR);
	CHECK(rig.ended && rig_count(RT_ITEM_SAMPLE, 0) == 2);
	CHECK(rig_sample(0, 1)->full && at(rig_sample(0, 1)->time, MS(50)));
	CHECK(rig_close() == 0);
}

TEST(a_last_sample_says_if_a_counter_can_no_longer_be_read)
{
	rig_open(2, EVERY(100, .last_tick = 3));
	rig_run(MS(250));
	tree_put("dev1", "state", "junk\n");
	rig_run(HOUR);
	CHECK(rig_sample(0, 3)->full && !rig_sample(0, 3)->incomplete);
	CHECK(!rig_sample(1, 3)->full && rig_sample(1, 3)->incomplete);
	CHECK(rig_close() == 0);
}

TEST(finishing_waits_for_a_slow_port_and_gives_up_on_a_stuck_one_at_the_timeout)
{
	stall(0, MS(240), MS(2000));
	stall(1, MS(240), HOUR);
	rig_open(3, EVERY(100, .timeout_ns = MS(3000)));
	rig_run(MS(260));
	rt_sampler_finish(rig.sampler);
	rig_run(HOUR);
	CHECK(rig.ended && at(rig_now(), MS(3260)));
	CHECK(rig_last_sample(0)->full && rig_last_sample(1)->late);
	CHECK(rig_last_sample(2)->full && at(rig_last_sample(2)->time, MS(260)));
	CHECK(rig_close() == 1);
}

TEST(the_last_tick_waits_for_the_timeout_and_a_port_is_late_for_it_once)
{
	stall(0, MS(300), MS(1000));
	stall(1, MS(300), HOUR);
	rig_open(2, EVERY(100, .last_tick = 3, .timeout_ns = MS(2000)));
	rig_run(HOUR);
	CHECK(rig.ended && rig_now() >= MS(2300) && rig_now() <= MS(2500));
	CHECK(rig_sample(0, 3)->full && rig_count(RT_ITEM_SAMPLE, 0) == 4);
	CHECK(rig_sample(1, 3)->late && rig_count(RT_ITEM_SAMPLE, 1) == 4);
	CHECK(rig_close() == 1);
}

TEST(a_single_read_waits_for_the_timeout_and_ignores_an_answer_just_after_it)
{
	struct rt_stream *stream;
	struct rt_item item;

	stall(0, 0, MS(1990));
	stall(1, 0, MS(2001));
	rig_open(2, (struct rt_sampler_config){ .mode = RT_MODE_ONCE, .timeout_ns = MS(2000) });
	stream = rt_sampler_stream(rig.sampler);
	do
		CHECK(stream->next(stream, &item, RT_NEVER) == 1);
	while (item.type != RT_ITEM_SAMPLE);
	CHECK(!item.sample.late && at(rig_now(), MS(2000)));
	CHECK(stream->next(stream, &item, RT_NEVER) == 1 && item.sample.late);
	rt_sleep_until(rt_now() + MS(200));
	rig_run(HOUR);
	CHECK(rig.ended && rig.n_events == 1 && rig.events[0].type == RT_ITEM_TICK);
	CHECK(rig_close() == 0);
}

TEST(back_to_back_loses_nothing_to_a_stalled_consumer)
{
	rig_open(3, (struct rt_sampler_config){ .mode = RT_MODE_BACK_TO_BACK, .last_tick = 3000 });
	rig_run(MS(1));
	rt_sleep_until(rt_now() + MS(5000));
	rig_run(HOUR);
	CHECK(rig.ended);
	for (int device = 0; device < 3; device++) {
		uint64_t next = 0;

		for_each_sample(sample, device)
			CHECK(sample->tick == next++ && !sample->late && !sample->missed);
		CHECK(next == 3001 && rig_last_sample(device)->full);
	}
	CHECK(rig_close() == 0);
}

TEST(back_to_back_a_stuck_port_is_late_again_and_again_and_holds_up_no_other)
{
	size_t late = 0;

	stall(0, MS(5), HOUR);
	rig_open(2,
		 (struct rt_sampler_config){ .mode = RT_MODE_BACK_TO_BACK, .timeout_ns = MS(50) });
	rig_run(MS(400));
	for_each_sample(sample, 0)
		late += sample->late;
	CHECK(late == 3 && rig_count(RT_ITEM_SAMPLE, 1) > MS(380) / (4 * READ_NS));
	rt_sampler_finish(rig.sampler);
	rig_run(HOUR);
	CHECK(rig.ended && rig_now() <= MS(460) && rig_last_sample(1)->full);
	CHECK(rig_close() == 1);
}

TEST(a_source_that_moves_once_a_second_gives_true_rates_and_is_waited_for_at_the_end)
{
	const struct event *previous = NULL;
	size_t rates = 0;

	rig.devices[0].refresh_ns = RT_SEC;
	rig_open(1, EVERY(100));
	rig_run(MS(5300));
	rt_sampler_finish(rig.sampler);
	rig_run(HOUR);
	for_each_sample(sample, 0) {
		if (sample->has_tx && previous) {
			uint64_t dt = sample->tx_stamp - previous->tx_stamp;

			CHECK(sample->tx - previous->tx == RT_SEC / RT_US);
			CHECK(dt >= MS(975) && dt <= MS(1025));
			rates++;
		}
		previous = sample->has_tx ? sample : previous;
	}
	CHECK(rates == 6 && rig_last_sample(0)->full && rig_now() <= MS(6025));
	CHECK(rig_close() == 0);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *where)
{
	(void)st, (void)type, (void)where;
	return remove(path);
}

TEST(a_new_device_is_taken_on_once_it_has_settled)
{
	const struct event *added;

	rig_open(1, EVERY(100));
	rig_run(MS(500));
	rig_add(1);
	rig_run(MS(2050));
	added = rig_event(RT_ITEM_ADDED, 1);
	CHECK(added->joined && at(added->given, MS(1200)));
	CHECK(rig_event(RT_ITEM_SAMPLE, 1)->full && rig_last_sample(1)->tick == 20);
	for_each_sample(sample, 1)
		CHECK(!sample->missed);
	check_on_time(0, 20, MS(100));
	CHECK(rig_close() == 0);
}

TEST(a_rename_is_seen_within_a_second_however_long_the_interval)
{
	char old[128];

	rig_open(1, EVERY(3600000));
	rig_run(MS(2500));
	RT_COPY(old, rig_path(0));
	CHECK(rename(old, rig_path(5)) == 0);
	rig_run(MS(4000));
	CHECK(at(rig_event(RT_ITEM_RENAMED, 5)->given, MS(3000)));
	CHECK(rig_close() == 0);
}

TEST(a_device_that_goes_is_removed_at_its_next_read_and_ticks_go_on)
{
	const struct event *removed;

	rig_open(1, EVERY(100));
	rig_run(MS(250));
	CHECK(nftw(rig_path(0), remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
	rig_run(MS(1050));
	removed = rig_event(RT_ITEM_REMOVED, 0);
	CHECK(removed->end == RT_END_VANISHED && at(removed->given, MS(300)));
	CHECK(rig_count(RT_ITEM_FAULT, 0) == 0 && rig_count(RT_ITEM_TICK, -1) == 11);
	CHECK(rig_close() == 0);
}

TEST(a_full_sample_is_taken_now_and_later_ticks_count_from_it)
{
	rig_open(2, EVERY(60000));
	rig_run(MS(700));
	CHECK(rt_sampler_full_sample(rig.sampler, RT_WINDOW_START) == 1);
	rig_run(MS(710));
	CHECK(rt_sampler_full_sample(rig.sampler, RT_WINDOW_END) == 2);
	rig_run(MS(61000));
	for (int device = 0; device < 2; device++) {
		CHECK(rig_sample(device, 1)->full && at(rig_sample(device, 1)->given, MS(700)));
		CHECK(rig_sample(device, 2)->full && at(rig_sample(device, 2)->given, MS(750)));
		CHECK(!rig_sample(device, 3)->missed && at(rig_sample(device, 3)->time, MS(60750)));
	}
	CHECK(!rig.ended && rig_close() == 0);
}

TEST(full_samples_cost_no_tick_and_no_slow_counter_its_turn)
{
	rig_open(4, EVERY(100));
	for (uint64_t time = MS(30); time < MS(20000); time += MS(2330)) {
		uint64_t tick;

		rig_run(time);
		tick = rt_sampler_full_sample(rig.sampler,
					      time % MS(20) ? RT_WINDOW_START : RT_WINDOW_END);
		rig_run(time + MS(51));
		for (int device = 0; device < 4; device++)
			CHECK(rig_sample(device, tick)->full &&
			      rig_sample(device, tick)->time >= time);
	}
	for (int device = 0; device < 4; device++) {
		check_state_is_read_every_second(device, MS(100));
		for_each_sample(sample, device)
			CHECK(!sample->missed && !sample->late);
	}
	CHECK(rig_close() == 0);
}

TEST(a_full_sample_waits_for_a_port_that_is_behind)
{
	uint64_t tick;

	stall(0, MS(100), MS(1900));
	rig_open(2, EVERY(100));
	rig_run(MS(560));
	tick = rt_sampler_full_sample(rig.sampler, RT_WINDOW_END);
	rig_run(MS(2500));
	CHECK(rig_sample(0, tick)->full && rig_sample(0, tick)->time >= MS(1900));
	CHECK(rig_sample(1, tick)->full && at(rig_sample(1, tick)->time, MS(560)));
	CHECK(!rig_last_sample(0)->late && !rig_last_sample(1)->missed);
	CHECK(rig_close() == 0);
}

TEST(an_answer_to_an_earlier_tick_does_not_pass_for_a_full_sample)
{
	uint64_t tick;

	stall(0, MS(1000), MS(2500));
	rig_open(2, EVERY(1000, .timeout_ns = MS(2000)));
	rig_run(MS(2400));
	tick = rt_sampler_full_sample(rig.sampler, RT_WINDOW_END);
	rig_run(MS(2450));
	/* The device lets go for long enough to finish tick 1, and then sticks again. */
	stall(0, MS(2500) + 5 * READ_NS, HOUR);
	rig_run(MS(5000));
	CHECK(rig_sample(0, tick)->late && at(rig_sample(0, tick)->given, MS(4400)));
	CHECK(rig_close() == 1);
}

TEST(a_window_opens_at_once_on_a_source_that_moves_once_a_second_and_closes_when_it_moves)
{
	const struct event *sample;
	uint64_t tick;

	rig.devices[0].refresh_ns = RT_SEC;
	rig_open(1, EVERY(100));
	rig_run(MS(2360));
	tick = rt_sampler_full_sample(rig.sampler, RT_WINDOW_START);
	rig_run(MS(2620));
	sample = rig_sample(0, tick);
	CHECK(sample->full && sample->tx == 2000000 && at(sample->given, MS(2360)));
	tick = rt_sampler_full_sample(rig.sampler, RT_WINDOW_END);
	rig_run(MS(3100));
	CHECK(rig_sample(0, tick)->full && rig_sample(0, tick)->tx == 3000000);
	CHECK(rig_close() == 0);
}

TEST(a_window_opens_with_a_counter_that_had_been_failing_and_was_left_alone)
{
	uint64_t tick;

	rig_open(1, EVERY(1000));
	tree_put("dev0", "state", "junk\n");
	rig_run(MS(100500));
	tree_put("dev0", "state", "4: ACTIVE\n");
	rig_run(MS(101500));
	CHECK(!rig_last_sample(0)->has_state);
	tick = rt_sampler_full_sample(rig.sampler, RT_WINDOW_START);
	rig_run(MS(101600));
	CHECK(rig_sample(0, tick)->full);
	CHECK(rig_close() == 0);
}

/* As top does. Returns how often the descriptor woke us. */
static size_t run_by_polling(uint64_t duration)
{
	uint64_t end = rt_now() + duration;
	size_t wakeups = 0;

	CHECK(rt_sampler_fd(rig.sampler) >= 0);
	for (rig_run(0); clock_poll(end); rig_run(0))
		CHECK(++wakeups < 1000);
	return wakeups;
}

TEST(the_descriptor_wakes_us_for_each_sample_and_seldom_otherwise)
{
	size_t wakeups;

	rig_open(1, EVERY(2500));
	wakeups = run_by_polling(MS(10500));
	CHECK(wakeups <= 5 + 10); /* the ticks and the rescans */
	for (uint64_t tick = 0; tick <= 4; tick++)
		CHECK(at(rig_sample(0, tick)->given, tick * MS(2500)));
	CHECK(rig_close() == 0);
}

TEST(the_descriptor_wakes_us_when_a_port_is_late)
{
	stall(0, MS(300), HOUR);
	rig_open(2, EVERY(300));
	run_by_polling(MS(800));
	CHECK(rig_sample(0, 1)->late && at(rig_sample(0, 1)->given, MS(600)));
	CHECK(rig_sample(0, 2)->late && at(rig_sample(0, 2)->given, MS(700)));
	CHECK(rig_close() == 1);
}
