#include "libcore/source/mad_probe.h"

#include <endian.h>

#define CLASS_PERFORMANCE 4
#define METHOD_GET 1
#define PORT_COUNTERS 0x12
#define PORT_COUNTERS_EXTENDED 0x1d

bool rt_mad_block_get(const struct mad_slot *slot, const struct rt_pma_field *field,
		      uint64_t *value)
{
	unsigned attribute = be16toh(slot->request.attribute), offset = 0, bits = 64;
	uint64_t word;

	if (field && attribute == PORT_COUNTERS_EXTENDED) {
		offset = field->wide_offset;
	} else if (field && attribute == PORT_COUNTERS) {
		offset = field->offset;
		bits = field->bits;
	}
	if (!offset)
		return false;
	memcpy(&word, slot->block + offset / 8, sizeof(word));
	*value = be64toh(word) << offset % 8 >> (64 - bits);
	return true;
}

/* The stamps rule out a block from an older call, and a clock that a time namespace has shifted. */
bool rt_mad_block_valid(const struct mad_slot *slot, const struct rt_mad_read *read)
{
	uint64_t value;

	return slot->sequence == read->sequence + 1 && slot->port == read->port &&
	       slot->request.class == CLASS_PERFORMANCE && slot->request.method == METHOD_GET &&
	       read->start_ns <= slot->enter_ns && slot->enter_ns <= slot->leave_ns &&
	       slot->leave_ns <= read->end_ns && rt_mad_block_get(slot, read->field, &value) &&
	       value == read->value;
}

uint64_t rt_mad_block_time(const struct mad_slot *slot)
{
	uint64_t answered_ns = slot->enter_ns + slot->answer_after_ns;

	return slot->answer_after_ns ? MIN(answered_ns, slot->leave_ns) : slot->leave_ns;
}
