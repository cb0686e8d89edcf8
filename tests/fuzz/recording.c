/* Checksums would stop a fuzzer at the door, so an input is also tried as the insides of chunks. */
#include "libcore/analysis/snapshot_builder.h"
#include "libcore/analysis/summary.h"
#include "libcore/store/recording_chunk.h"
#include "tests/fuzz/fuzz.h"

static void use(struct rt_port_table *segments, const struct rt_item *item,
		struct rt_summary *summary)
{
	struct rt_summary_segment *segment;
	void *entry;

	REQUIRE(rt_port_table_follow(segments, item, &entry) == 0);
	segment = entry;
	if (item->type == RT_ITEM_ADDED)
		segment->summary = summary;
	else if (item->type == RT_ITEM_SAMPLE)
		REQUIRE(rt_segment_add(segment, &item->sample) != -ENOMEM);
	else if (item->type == RT_ITEM_REMOVED)
		rt_segment_end(segment, item->end);
}

static void replay(const void *data, size_t size, bool gather)
{
	struct rt_snapshot first = { 0 }, last = { 0 };
	struct rt_snapshot_builder builder = rt_snapshot_builder_for(&first, &last);
	struct rt_port_table segments = RT_SEGMENT_TABLE;
	struct rt_summary summary = { 0 };
	struct rt_replay *replay;
	struct rt_stream *stream;
	struct rt_input_buffer input;
	struct rt_item item;

	REQUIRE(rt_input_from_memory(&input, data, size) == 0 &&
		rt_replay_open(&replay, &input) == 0);
	for (stream = rt_replay_stream(replay); stream->next(stream, &item, RT_NEVER) > 0;) {
		if (gather)
			REQUIRE(rt_snapshot_builder_add(&builder, &item) != -ENOMEM);
		else
			use(&segments, &item, &summary);
	}
	rt_replay_close(replay);
	rt_input_close(&input);
	rt_port_table_free(&segments);
	rt_summary_free(&summary);
	rt_snapshot_builder_free(&builder);
	rt_snapshot_free(&first);
	rt_snapshot_free(&last);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static ZSTD_CCtx *zstd;
	struct rt_cursor in = { data, data + size };
	struct rt_bytes file = { 0 };

	zstd = zstd ? zstd : ZSTD_createCCtx();
	rt_chunk_put_file_header(&file);
	while (in.end - in.at > 2) {
		size_t length = MIN(in.at[1], (size_t)(in.end - in.at - 2));

		rt_chunk_put(
			&file, 1 + in.at[0] % 3,
			(const struct rt_bytes *[]){
				&(struct rt_bytes){ (unsigned char *)in.at + 2, length }, NULL },
			zstd);
		in.at += 2 + length;
	}
	replay(file.data, file.used, false);
	replay(file.data, file.used, true);
	replay(data, size, false);
	free(file.data);
	return 0;
}
