#include "libcore/counter/catalogue.h"
#include "libcore/sample/timing.h"
#include "libcore/source/group.h"
#include "libcore/counter/sum.h"
#include "tests/unit/check.h"

static struct rt_counter counter_of(const char *name, enum rt_width width)
{
	struct rt_counter counter;

	rt_catalogue_describe(&counter, name, width);
	return counter;
}

TEST(a_saturating_counter_gives_a_floor_and_never_a_false_zero)
{
	static const char *const names[] = { "local_link_integrity_errors", "link_downed",
					     "symbol_error", "port_xmit_wait" };

	for (int i = 0; i < 100000; i++) {
		struct rt_counter counter = counter_of(names[i % 4], RT_WIDTH_PMA);
		uint64_t top = rt_counter_top(&counter), before = check_random() % (2 * top);
		uint64_t rise = check_random() % top;
		struct rt_delta delta =
			rt_delta(&counter, MIN(before, top), MIN(before + rise, top), RT_SEC, 0);

		CHECK(delta.value <= rise);
		CHECK(before + rise < top ? delta.status == RT_STATUS_OK && delta.value == rise :
					    delta.status == RT_STATUS_SATURATED);
	}
}

TEST(a_reset_never_gives_a_spike)
{
	struct rt_counter wide = counter_of("tx_bytes", RT_WIDTH_NARROW);
	struct rt_counter narrow = counter_of("out_of_sequence", RT_WIDTH_NARROW);

	for (int i = 0; i < 100000; i++) {
		uint64_t before = check_random() | 1024, after = check_random() % 1024;
		struct rt_delta delta = rt_delta(&wide, before, after, RT_SEC, 0);

		CHECK(delta.status == RT_STATUS_RESET && !delta.value);
		delta = rt_delta(&narrow, (uint32_t)before, after, RT_MS, 0);
		CHECK(delta.value <= 501000 && (delta.status == RT_STATUS_WRAPPED || !delta.value));
	}
	CHECK(rt_delta(&narrow, 500, 3, 3600 * RT_SEC, 0).status == RT_STATUS_RESET);
}

TEST(a_counter_that_proves_wider_counts_on)
{
	struct rt_counter counter = counter_of("port_xmit_data", RT_WIDTH_PMA);
	struct rt_delta delta = rt_delta(&counter, UINT32_MAX - 1, UINT32_MAX + UINT64_C(9), 1, 0);

	CHECK(counter.bits == 32 && delta.status == RT_STATUS_OK && delta.value == 10);
}

struct bench {
	struct rt_counter counters[8];
	struct rt_port port;
	struct rt_meter meter;
};

static void set_up(struct bench *bench, const char *const *names, size_t count)
{
	bench->port = (struct rt_port){ .counters = bench->counters, .n_counters = count };
	for (size_t i = 0; i < count; i++)
		bench->counters[i] = counter_of(names[i], RT_WIDTH_NARROW);
	rt_port_index(&bench->port);
	CHECK(rt_meter_init(&bench->meter, &bench->port) == 0);
}

static void feed(struct bench *bench, uint64_t now, uint64_t present, const uint64_t *values)
{
	rt_meter_update(&bench->meter, &(struct rt_sample){ .mono_ns = now,
							    .stamp = { now },
							    .present = &present,
							    .values = values });
}

TEST(a_wrapping_counter_adds_up_to_the_truth)
{
	uint64_t truth = check_random() >> 52, start = truth, sum = 0, wraps = 0;
	struct bench bench;

	set_up(&bench, (const char *[]){ "rx_write_requests" }, 1);
	feed(&bench, RT_SEC, 1, &truth);
	for (uint64_t i = 2; i < 100000; i++) {
		const struct rt_delta *delta;

		truth += check_random() % 400000000;
		feed(&bench, i * RT_SEC, 1, &(uint64_t){ (uint32_t)truth });
		delta = rt_meter_delta(&bench.meter, 0);
		CHECK(rt_delta_exact(delta));
		sum += delta->value;
		wraps += delta->status == RT_STATUS_WRAPPED;
	}
	CHECK(sum == truth - start && wraps == truth >> 32);
	CHECK(bench.meter.readings[0].total.value == sum);
	rt_meter_free(&bench.meter);
}

TEST(a_clear_near_the_top_is_no_wrap)
{
	struct rt_counter counter = counter_of("packet_seq_err", RT_WIDTH_NARROW);

	for (int i = 0; i < 100000; i++) {
		uint64_t before = UINT32_MAX - 1000000 - check_random() % 1000000000;
		struct rt_delta delta =
			rt_delta(&counter, before, check_random() % 50000, 60 * RT_SEC, 1e-6);

		CHECK(delta.status == RT_STATUS_RESET && !delta.value);
	}
	CHECK(rt_delta(&counter, UINT32_MAX - 5, 0, RT_SEC, 0).status == RT_STATUS_RESET);
	CHECK(rt_delta(&counter, UINT32_MAX - 5, 1, RT_SEC, 0).value == 7);
}

/* 200 Gb/s, sampled once a second, and cleared from the third second on, every `period`. */
static unsigned count_rates_under_clears(uint64_t period, uint64_t phase)
{
	uint64_t first = 2 * RT_SEC + phase;
	struct bench bench;
	unsigned rates = 0;

	set_up(&bench, (const char *[]){ "tx_bytes" }, 1);
	for (uint64_t now = RT_SEC; now <= 100 * RT_SEC; now += RT_SEC) {
		uint64_t bytes = 25 * (now < first ? now + 3600 * RT_SEC : (now - first) % period);
		const struct rt_delta *delta;

		feed(&bench, now, 1, &bytes);
		delta = rt_meter_delta(&bench.meter, 0);
		if (delta && rt_delta_has_rate(delta)) {
			CHECK(rt_delta_gbps(delta) == 200);
			rates++;
		}
	}
	rt_meter_free(&bench.meter);
	return rates;
}

TEST(a_port_that_is_cleared_again_and_again_gives_no_low_rate)
{
	for (int i = 0; i < 5000; i++)
		count_rates_under_clears(RT_MS + check_random() % (3 * RT_SEC),
					 1 + check_random() % RT_SEC);
	/* One clear costs its own interval, and at most the next. */
	for (int i = 0; i < 100; i++)
		CHECK(count_rates_under_clears(3600 * RT_SEC, 1 + check_random() % RT_SEC) >= 97);
}

TEST(lighter_traffic_after_one_clear_soon_has_its_rate)
{
	struct bench bench;

	set_up(&bench, (const char *[]){ "tx_bytes" }, 1);
	feed(&bench, RT_SEC, 1, (uint64_t[]){ 900 * RT_SEC });
	feed(&bench, 2 * RT_SEC, 1, (uint64_t[]){ 912 * RT_SEC });
	for (uint64_t i = 1; i <= 4; i++)
		feed(&bench, (2 + i) * RT_SEC, 1, (uint64_t[]){ 4 * i * RT_SEC });
	CHECK(rt_delta_has_rate(rt_meter_delta(&bench.meter, 0)));
	CHECK(rt_delta_gbps(rt_meter_delta(&bench.meter, 0)) == 32);
	rt_meter_free(&bench.meter);
}

TEST(a_clear_reaches_the_counters_of_its_block_that_are_read_later_and_no_others)
{
	struct bench bench;

	set_up(&bench,
	       (const char *[]){ "port_xmit_wait", "symbol_error", "packet_seq_err", "odd" }, 4);
	feed(&bench, RT_SEC, 15, (uint64_t[]){ 900, 7, 7, 7 });
	feed(&bench, 2 * RT_SEC, 9, (uint64_t[]){ 0, 0, 0, 3 });
	feed(&bench, 3 * RT_SEC, 15, (uint64_t[]){ 0, 9, 7, 3 });
	CHECK(rt_meter_delta(&bench.meter, 0)->status == RT_STATUS_OK);
	CHECK(rt_meter_delta(&bench.meter, 1)->status == RT_STATUS_RESET);
	CHECK(rt_meter_delta(&bench.meter, 1)->value == 2);
	CHECK(rt_meter_delta(&bench.meter, 2)->status == RT_STATUS_OK);
	rt_meter_free(&bench.meter);
}

TEST(deltas_span_gaps_and_keep_the_total)
{
	uint64_t now = 1, sums[2] = { 0 }, values[2] = { 0 };
	struct bench bench;

	set_up(&bench, (const char *[]){ "tx_bytes", "rx_bytes" }, 2);
	feed(&bench, now, 3, values);
	for (int i = 0; i <= 50000; i++) {
		uint64_t step = 1 + check_random() % RT_SEC;

		now += step;
		values[0] += 25 * step;
		values[1] += 3 * step;
		feed(&bench, now, i == 50000 ? 3 : check_random() & 3, values);
		for (int id = 0; id < 2; id++) {
			const struct rt_delta *delta = rt_meter_delta(&bench.meter, id);

			CHECK(!delta || rt_delta_gbps(delta) == (id ? 24 : 200));
			sums[id] += delta ? delta->value : 0;
		}
	}
	CHECK(sums[0] == values[0] && sums[1] == values[1]);
	rt_meter_free(&bench.meter);
}

TEST(a_reset_of_one_counter_casts_doubt_on_its_fellows)
{
	struct bench bench;

	set_up(&bench, (const char *[]){ "tx_bytes", "rx_bytes", "rx_write_requests" }, 3);
	feed(&bench, RT_SEC, 7, (uint64_t[]){ 1000000, 50, UINT32_MAX - 5 });
	feed(&bench, 2 * RT_SEC, 7, (uint64_t[]){ 10, 70, 1 });
	for (int id = 0; id < 3; id++)
		CHECK(rt_meter_delta(&bench.meter, id)->status == RT_STATUS_RESET);
	rt_meter_free(&bench.meter);
}

TEST(a_class_counts_no_event_twice_and_misses_none)
{
	struct bench bench;

	set_up(&bench, (const char *[]){ "req_cqe_error", "req_cqe_flush_error", "resp_cqe_error" },
	       3);
	feed(&bench, 1, 7, (uint64_t[]){ 0, 0, 0 });
	feed(&bench, 2, 7, (uint64_t[]){ 10, 7, 1 });
	CHECK(rt_class_sum(&bench.meter, RT_CLASS_APP_ERRORS).least == 11);
	feed(&bench, 3, 7, (uint64_t[]){ 10, 9, 1 });
	CHECK(rt_class_sum(&bench.meter, RT_CLASS_APP_ERRORS).least == 2);
	CHECK(rt_class_sum(&bench.meter, RT_CLASS_ERRORS).members == 0);
	rt_meter_free(&bench.meter);
}

TEST(a_slow_source_gives_no_false_zero_or_spike)
{
	for (int round = 0; round < 200; round++) {
		uint64_t phase = check_random() % RT_SEC, now = 5 * RT_SEC, shown = 0, seen = 0,
			 rates = 0;
		struct rt_refresh refresh = { .period_ns = RT_SEC };
		uint64_t last_value = 0;

		for (; now < 15 * RT_SEC; now = refresh.next_poll) {
			uint64_t value = (now + phase) / RT_SEC * RT_SEC;

			rt_refresh_observe(&refresh, value != seen, now);
			seen = value;
			if (refresh.stamp <= shown)
				continue;
			if (shown) {
				double rate = (double)(value - last_value) /
					      (double)(refresh.stamp - shown);

				CHECK(rate > 0.97 && rate < 1.03);
				rates++;
			}
			shown = refresh.stamp;
			last_value = value;
		}
		CHECK(rates >= 9);
	}
}

TEST(an_idle_slow_source_comes_to_a_true_zero)
{
	struct rt_refresh refresh = { .period_ns = RT_SEC };

	rt_refresh_observe(&refresh, false, RT_SEC);
	rt_refresh_observe(&refresh, false, 2 * RT_SEC);
	CHECK(refresh.stamp == RT_SEC);
	rt_refresh_observe(&refresh, false, 3 * RT_SEC);
	CHECK(refresh.stamp == 2 * RT_SEC);
}

TEST(a_held_up_read_is_distrusted_and_failures_back_off)
{
	static const struct {
		struct rt_uncertainties us;
		uint64_t dt_us;
		bool back_to_back, too_uncertain;
	} cases[] = {
		{ { 400, 3000000, 400 }, 4000000, false, true },
		{ { 3000000, 3001000, 3000000 }, 3000000, false, false },
		{ { 1000, 22000, 1000 }, 1000000, false, true },
		{ { 1000, 20000, 1000 }, 1000000, false, false },
		{ { 12000, 12000, 1000 }, 1000000, false, true },
		{ { 600, 100, 100 }, 1000, false, true },
		{ { 900, 900, 100 }, 1000, false, true },
		{ { 100, 190, 100 }, 1000, false, false },
		{ { 100, 500, 100 }, 1000, true, false },
		{ { 900, 100, 100 }, 100, true, true },
	};
	uint64_t usual = RT_MS;

	for (size_t i = 0; i < RT_COUNT(cases); i++) {
		struct rt_uncertainties ns = { cases[i].us.last * RT_US, cases[i].us.now * RT_US,
					       cases[i].us.usual * RT_US };

		CHECK(rt_timing_too_uncertain(ns, cases[i].dt_us * RT_US, cases[i].back_to_back) ==
		      cases[i].too_uncertain);
	}
	for (int i = 0; i < 200; i++)
		usual = rt_timing_usual(usual, 20 * RT_MS);
	CHECK(usual > 19 * RT_MS && rt_timing_usual(usual, RT_MS) == RT_MS);
	CHECK(!rt_back_off_ns(1) && rt_back_off_ns(3) == 2 * rt_back_off_ns(2));
	CHECK(rt_back_off_ns(UINT32_MAX) == 32 * RT_SEC);
}
