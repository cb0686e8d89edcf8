/* Merges the rings tick by tick. A tick is complete once every port has answered or is late. */
#include "libcore/counter/meter.h"
#include "libcore/sample/merger.h"

/* When the port is late for this tick. One still stuck in an earlier read gets little time. */
static uint64_t late_at(const struct rt_sampler *sampler, const struct rt_sampled_port *sampled)
{
	const struct rt_sampler_config *config = &sampler->port_set.config;
	uint64_t due = rt_tick_time(&sampler->port_set.schedule, sampler->tick);
	uint64_t busy_since = sampled->reader.busy_since;
	bool stuck = busy_since && busy_since + config->interval_ns / 2 < due;

	if (config->mode == RT_MODE_ONCE)
		return sampler->started + config->timeout_ns;
	if (sampler->request.type && (sampler->tick >= sampler->request.tick || !stuck))
		return sampler->request.deadline;
	if (!sampler->tick && config->wait_for_baseline)
		return sampler->started + RT_MAX_BASELINE_NS;
	if (!sampler->tick)
		return sampler->started + RT_GRACE_NS + sampler->port_set.ports.count * RT_MS;
	if (stuck)
		return due + RT_GRACE_NS;
	return due + MAX(config->interval_ns,
			 sampler->tick == config->last_tick ? config->timeout_ns : RT_GRACE_NS);
}

/* Drops an answer to a closed tick if a newer one follows, since the newer one's delta spans it. */
static const struct rt_ring_sample *current_record(const struct rt_sampler *sampler,
						   struct rt_sampled_port *sampled)
{
	struct rt_spsc *ring = sampled->reader.ring;
	const struct rt_ring_sample *record;

	while ((record = rt_sampled_port_head(sampled)) && record->tick < sampler->tick &&
	       sampled->has_sample && rt_spsc_find_data(ring) == 0 &&
	       ring->reader.available > record->size)
		rt_spsc_consume(ring, record->size);
	return record;
}

static enum rt_collected collect_ports(struct rt_sampler *sampler, struct rt_wait *wait)
{
	const struct rt_sampled_ports *ports = &sampler->port_set.ports;
	bool batched = sampler->tick && !sampler->request.type &&
		       sampler->port_set.schedule.interval < RT_BATCH_NS;

	for (; sampler->cursor < ports->count; sampler->cursor++) {
		struct rt_sampled_port *sampled = ports->all[sampler->cursor];
		const struct rt_ring_sample *record = current_record(sampler, sampled);

		if (sampled->ended || sampled->leaving ||
		    (record && (record->tick >= sampler->tick || record->last)))
			continue;
		*wait = (struct rt_wait){ late_at(sampler, sampled), sampled, record };
		if (record && !sampled->has_sample)
			return RT_TICK_LATE_BASELINE;
		if (rt_now() >= wait->until)
			continue;
		/* A ring that holds an old answer cannot signal a new one, so it is polled. */
		if (record || batched)
			*wait = (struct rt_wait){ .until = rt_now() + RT_BATCH_NS };
		return RT_TICK_WAITING;
	}
	if (ports->count || sampler->request.type == RT_REQUEST_FINISH)
		return RT_TICK_COMPLETE;
	/* With no port left, time still passes in ticks. */
	*wait = (struct rt_wait){ rt_tick_time(&sampler->port_set.schedule, sampler->tick) };
	return rt_now() < wait->until ? RT_TICK_WAITING : RT_TICK_COMPLETE;
}

/*
 * If no port took this tick, because the process was stopped or the consumer stalled, moves on to
 * the next that may have samples. A tick is kept while a device may merely be late for it.
 */
static bool skip_missed(struct rt_sampler *sampler)
{
	const struct rt_sampled_ports *ports = &sampler->port_set.ports;
	const struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t next = RT_NEVER;
	bool busy = false, running = false;

	for (size_t i = 0; i < ports->count; i++) {
		const struct rt_ring_sample *record = rt_sampled_port_head(ports->all[i]);

		if (record && record->tick <= sampler->tick)
			return false;
		if (record)
			next = MIN(next, record->tick);
		running |= !ports->all[i]->ended;
		busy |= ports->all[i]->reader.busy_since != 0;
	}
	if (next == RT_NEVER) {
		uint64_t now = rt_now(), patience = 2 * MAX(schedule->interval, RT_GRACE_NS);

		if (sampler->request.type || !running ||
		    (busy && now < rt_tick_time(schedule, sampler->tick) + patience))
			return false;
		next = rt_tick_at(schedule, now);
	}
	sampler->tick = MAX(sampler->tick + 1, next);
	sampler->cursor = 0;
	return true;
}

static enum rt_collected collect(struct rt_sampler *sampler, struct rt_wait *wait)
{
	enum rt_collected collected;

	do
		collected = collect_ports(sampler, wait);
	while (collected == RT_TICK_COMPLETE && sampler->tick && skip_missed(sampler));
	return collected;
}

/* An answer to an earlier tick is better than none, but must not pass for a full sample. */
static bool serves_tick(const struct rt_sampler *sampler, const struct rt_ring_sample *record)
{
	if (sampler->request.type == RT_REQUEST_SAMPLE && sampler->tick == sampler->request.tick)
		return record->tick == sampler->tick;
	return record->tick <= sampler->tick;
}

static bool emit(struct rt_sampler *sampler, struct rt_item *item)
{
	const struct rt_schedule *schedule = &sampler->port_set.schedule;
	bool past_end = schedule->last_tick && sampler->tick > schedule->last_tick;

	while (sampler->cursor < sampler->port_set.ports.count) {
		struct rt_sampled_port *sampled = sampler->port_set.ports.all[sampler->cursor];
		const struct rt_ring_sample *record = current_record(sampler, sampled);

		if (rt_yield_fault(sampler, sampled, item))
			return true;
		sampler->cursor++;
		if (sampled->ended)
			continue;
		if (record && serves_tick(sampler, record))
			rt_yield_sample(sampler, sampled, record, item);
		else if (past_end && sampled->late)
			continue; /* a port is late for its last sample only once */
		else if (!sampler->tick)
			rt_yield_late(sampler, sampled, sampler->started, item);
		else
			rt_yield_late(sampler, sampled,
				      MIN(rt_tick_time(schedule, sampler->tick), rt_now()), item);
		return true;
	}
	return false;
}

const struct rt_merge_ops rt_merge_periodic = { collect, emit };
