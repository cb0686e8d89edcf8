/* Merges readers that each run at their own pace. A tick of the stream is one batch of samples. */
#include "libcore/sample/merger.h"

static enum rt_collected collect(struct rt_sampler *sampler, struct rt_wait *wait)
{
	uint64_t now = rt_now();

	wait->until = sampler->next_batch;
	if (!sampler->filling && now < sampler->next_batch)
		return RT_TICK_WAITING;
	sampler->next_batch = now + RT_BATCH_NS;
	sampler->filling = false;
	return RT_TICK_COMPLETE;
}

/* There are no ticks to miss, so a port that is stuck is reported late every RT_GRACE_NS. */
static bool is_overdue(const struct rt_sampled_port *sampled)
{
	uint64_t busy_since = sampled->reader.busy_since;

	return busy_since && rt_now() > MAX(busy_since, sampled->last_mono) + RT_GRACE_NS;
}

/* A port's turn covers only what its ring held when the turn began, so no port starves another. */
static bool emit(struct rt_sampler *sampler, struct rt_item *item)
{
	const struct rt_sampled_ports *ports = &sampler->port_set.ports;

	for (; sampler->cursor < ports->count; sampler->cursor++, sampler->in_turn = false) {
		struct rt_sampled_port *sampled = ports->all[sampler->cursor];
		struct rt_spsc *ring = sampled->reader.ring;
		const struct rt_ring_sample *record;

		if (!sampler->in_turn) {
			if (rt_yield_fault(sampler, sampled, item))
				return true;
			rt_spsc_find_data(ring);
			sampler->in_turn = true;
			sampler->turn_bytes = ring->reader.available;
			sampler->filling |= sampler->turn_bytes >= ring->map.size / 2;
			if (!sampler->turn_bytes && is_overdue(sampled)) {
				rt_yield_late(sampler, sampled, rt_now(), item);
				return true;
			}
		}
		if (sampler->turn_bytes && (record = rt_sampled_port_head(sampled))) {
			sampler->turn_bytes -= record->size;
			rt_yield_sample(sampler, sampled, record, item);
			item->sample.tick = record->tick;
			return true;
		}
	}
	return false;
}

const struct rt_merge_ops rt_merge_back_to_back = { collect, emit };
