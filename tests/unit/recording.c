#include "libcore/store/recording.h"

#include "libcore/analysis/histogram.h"
#include "libcore/counter/catalogue.h"
#include "libcore/store/recording_chunk.h"
#include "libcore/store/recording_residuals.h"
#include "tests/unit/check.h"

#define PORTS 2
#define COUNTERS 70
#define TICKS 24
#define TICKS_A_CHUNK 6

static struct {
	struct rt_sample sample;
	uint64_t present[2], values[COUNTERS];
} truth[TICKS][PORTS];

static int keep(void *file, const void *data, size_t length)
{
	rt_put_bytes(file, data, length);
	return 0;
}

static void invent(uint64_t tick, size_t port)
{
	__auto_type own = &truth[tick][port];
	/* The wall clock steps back an hour in mid-run. */
	uint64_t now = RT_SEC + tick * RT_MS + check_random() % RT_MS,
		 step = tick > 8 ? 3600 * RT_SEC : 0;

	own->present[0] = tick % 5 == 4 ? 0 : 0xf | (tick % 7 ? 0 : check_random() & 0xff00);
	own->present[1] = tick % 7 ? 0 : check_random() & 0x21;
	for (size_t id = 0; id < COUNTERS; id++)
		own->values[id] = port	 ? 42 :
				  id % 2 ? check_random() >> check_random() % 64 :
					   now * id;
	own->sample = (struct rt_sample){ tick,
					  now,
					  now + 1800000000 * RT_SEC - step,
					  { now, now + 5, now - 9, now - 70 },
					  own->present,
					  own->values,
					  .missed = tick % 3,
					  .late = tick % 5 == 4 };
}

static struct rt_bytes record(void)
{
	struct rt_bytes file = { 0 };
	struct rt_counter counters[COUNTERS];
	struct rt_port ports[PORTS];
	struct rt_recorder *recorder;

	CHECK(rt_recorder_open(&recorder,
			       &(struct rt_recorder_config){ keep, &file, "node", RT_MS }) == 0);
	for (size_t id = 0; id < COUNTERS; id++) {
		rt_catalogue_describe(&counters[id],
				      id < 4 ? rt_role_name((enum rt_role)id) : "name",
				      RT_WIDTH_64);
		counters[id].lane = (uint8_t)(id < 4 ? 0 : id % RT_LANES);
	}
	for (uint32_t i = 0; i < PORTS; i++) {
		ports[i] = (struct rt_port){ .device = "dev",
					     .number = i,
					     .generation = i,
					     .counters = counters,
					     .n_counters = COUNTERS };
		CHECK(rt_recorder_put(recorder, &(struct rt_item){ RT_ITEM_ADDED, &ports[i] }) ==
		      0);
	}
	for (uint64_t tick = 0; tick < TICKS; tick++) {
		for (size_t i = 0; i < PORTS; i++) {
			invent(tick, i);
			CHECK(!rt_recorder_put(recorder,
					       &(struct rt_item){ RT_ITEM_SAMPLE, &ports[i],
								  truth[tick][i].sample }));
		}
		CHECK(!rt_recorder_put(recorder,
				       &(struct rt_item){ RT_ITEM_TICK, .sample.tick = tick }));
		if (tick % TICKS_A_CHUNK == TICKS_A_CHUNK - 1)
			CHECK(rt_recorder_flush(recorder) == 0);
	}
	rt_recorder_close(recorder);
	return file;
}

struct outcome {
	size_t samples, torn, damaged;
};

static void verify(const struct rt_port *port, const struct rt_sample *sample)
{
	const struct rt_sample *true_one;

	CHECK(sample->tick < TICKS && port->number < PORTS && port->n_counters == COUNTERS);
	true_one = &truth[sample->tick][port->number].sample;
	CHECK(sample->mono_ns == true_one->mono_ns && sample->wall_ns == true_one->wall_ns);
	CHECK(sample->late == true_one->late && sample->missed == true_one->missed);
	CHECK(memcmp(sample->present, true_one->present, 16) == 0);
	rt_bits_for_each(id, sample->present, COUNTERS)
		CHECK(sample->values[id] == true_one->values[id] &&
		      sample->stamp[port->counters[id].lane] ==
			      true_one->stamp[port->counters[id].lane]);
}

/* Every sample that comes out must be one that went in. */
static struct outcome replay(const void *data, size_t size)
{
	struct outcome outcome = { 0 };
	struct rt_replay *replay;
	struct rt_stream *stream;
	struct rt_input_buffer input;
	struct rt_item item;
	int got, open = 0;

	CHECK(!rt_input_from_memory(&input, data, size) && rt_is_recording(&input) &&
	      !rt_replay_open(&replay, &input));
	for (stream = rt_replay_stream(replay);
	     (got = stream->next(stream, &item, RT_NEVER)) > 0;) {
		if (item.type == RT_ITEM_SAMPLE)
			verify(item.port, &item.sample);
		outcome.samples += item.type == RT_ITEM_SAMPLE;
		outcome.torn += item.type == RT_ITEM_DAMAGE && item.error == -ENODATA;
		outcome.damaged += item.type == RT_ITEM_DAMAGE && item.error == -EBADMSG;
		open += (item.type == RT_ITEM_ADDED) - (item.type == RT_ITEM_REMOVED);
	}
	CHECK(!got && !open);
	rt_replay_close(replay);
	rt_input_close(&input);
	return outcome;
}

TEST(a_recording_cut_at_any_byte_keeps_what_came_before)
{
	struct rt_bytes file = record(), both = { 0 };
	size_t last = 0, whole = 0;

	for (size_t size = 1; size <= file.used; size++) {
		struct outcome outcome = replay(file.data, size);

		CHECK(!outcome.damaged && outcome.samples >= last);
		whole += !outcome.torn;
		last = outcome.samples;
		/* With another recording after it, as from `cat`. */
		both.used = 0;
		rt_put_bytes(&both, file.data, size);
		rt_put_bytes(&both, file.data, file.used);
		CHECK(size < 8 || replay(both.data, both.used).samples >= last + TICKS * PORTS);
	}
	CHECK(last == TICKS * PORTS && whole == 10);
	free(file.data);
	free(both.data);
}

TEST(a_flipped_byte_is_reported_and_costs_one_chunk_at_most)
{
	struct rt_bytes file = record();

	for (size_t at = 0; at < file.used; at++) {
		unsigned char flip = (unsigned char)(at % 2 ? 0xff : 1 << check_random() % 8);
		struct outcome outcome;

		file.data[at] ^= flip;
		outcome = replay(file.data, file.used);
		CHECK(outcome.damaged == 1 && outcome.samples >= (TICKS - TICKS_A_CHUNK) * PORTS);
		file.data[at] ^= flip;
	}
	free(file.data);
}

TEST(a_chunk_of_an_unknown_type_is_skipped)
{
	struct rt_bytes file = record(), payload = { 0 };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	struct outcome outcome;

	rt_put_string(&payload, "from the future");
	CHECK(rt_chunk_put(&file, 99, (const struct rt_bytes *[]){ &payload, NULL }, zstd) == 0);
	outcome = replay(file.data, file.used);
	CHECK(outcome.samples == TICKS * PORTS && !outcome.damaged && !outcome.torn);
	ZSTD_freeCCtx(zstd);
	free(payload.data);
	free(file.data);
}

TEST(noise_of_every_width_comes_back_at_every_offset)
{
	struct rt_residual_writer writer = { 0 };
	struct rt_residual_reader reader;
	struct rt_bytes both = { 0 };
	uint64_t values[10000] = { 0, 1, UINT64_MAX, INT64_MAX, UINT64_C(1) << 63 };
	const unsigned char *bits, *end;

	for (size_t i = 5; i < RT_COUNT(values); i++)
		values[i] = rt_unfold_sign(check_random() >> check_random() % 64);
	for (size_t i = 0; i < RT_COUNT(values); i++)
		rt_residual_put(&writer, values[i]);
	rt_put_bytes(&both, writer.widths.data, writer.widths.used);
	rt_put_bytes(&both, writer.bits.data, writer.bits.used);
	rt_put_bytes(&both, (char[16]){ 0 }, 16);
	bits = both.data + writer.widths.used;
	end = bits + writer.bits.used;
	CHECK(!rt_residual_open(&reader, both.data, bits, end - 1) &&
	      rt_residual_open(&reader, both.data, bits, end));
	for (size_t i = 0; i < RT_COUNT(values); i++)
		CHECK(rt_residual_left(&reader) && rt_residual_get(&reader) == values[i]);
	CHECK(!rt_residual_left(&reader));
	free(writer.widths.data);
	free(writer.bits.data);
	free(both.data);
}

TEST(quantiles_are_within_a_fifth_of_a_percent)
{
	struct rt_histogram histogram = { 0 };

	for (int i = 0; i < 100000; i++)
		CHECK(rt_histogram_add(&histogram, i * 0.004, 3) == 0);
	for (int percent = 1; percent <= 100; percent++) {
		double error =
			rt_histogram_quantile(&histogram, percent / 100.0) / (percent * 4 - 0.004) -
			1;

		CHECK(error > -0.002 && error < 0.002);
	}
	rt_histogram_free(&histogram);
}
