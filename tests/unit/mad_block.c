#include <endian.h>

#include "libcore/source/mad_probe.h"
#include "tests/unit/check.h"

TEST(a_block_counts_only_if_every_check_passes)
{
	const struct mad_slot good = {
		.enter_ns = 11,
		.leave_ns = 19,
		.sequence = 8,
		.port = 1,
		.request = { .class = 4, .method = 1, .attribute = htobe16(0x1d) },
		.block = { [15] = 42 }
	};
	const struct rt_mad_read read = { 7, 1, 10, 20, rt_pma_field("port_xmit_data"), 42 };
	struct mad_slot bad[8];

	CHECK(rt_mad_block_valid(&good, &read));
	for (size_t i = 0; i < RT_COUNT(bad); i++)
		bad[i] = good;
	bad[0].sequence = 7;
	bad[1].port = 2;
	bad[2].request.class = 1;
	bad[3].request.attribute = htobe16(1);
	bad[4].block[15] = 43;
	bad[5].enter_ns = 9;
	bad[6].leave_ns = 21;
	bad[7].request.method = 2;
	for (size_t i = 0; i < RT_COUNT(bad); i++)
		CHECK(!rt_mad_block_valid(&bad[i], &read));
}

TEST(narrow_fields_are_cut_at_their_bits)
{
	const struct mad_slot slot = { .request.attribute = htobe16(0x12),
				       .block = { [4] = 1, [5] = 2, [19] = 0xa5 } };
	uint64_t value;

	CHECK(rt_mad_block_get(&slot, rt_pma_field("symbol_error"), &value) && value == 258);
	CHECK(rt_mad_block_get(&slot, rt_pma_field("local_link_integrity_errors"), &value) &&
	      value == 10);
	CHECK(rt_mad_block_get(&slot, rt_pma_field("excessive_buffer_overrun_errors"), &value) &&
	      value == 5);
	CHECK(!rt_mad_block_get(&slot, rt_pma_field("unicast_rcv_packets"), &value));
}

TEST(a_blocks_time_is_that_of_the_interrupt_if_that_lies_within_the_call)
{
	CHECK(rt_mad_block_time(&(struct mad_slot){
		      .enter_ns = 10, .leave_ns = 50, .answer_after_ns = 7 }) == 17);
	CHECK(rt_mad_block_time(&(struct mad_slot){
		      .enter_ns = 10, .leave_ns = 50, .answer_after_ns = 70 }) == 50);
	CHECK(rt_mad_block_time(&(struct mad_slot){ .enter_ns = 10, .leave_ns = 50 }) == 50);
}
