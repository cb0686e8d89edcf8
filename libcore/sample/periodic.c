#include "libcore/sample/merger.h"

#include "libcore/counter/meter.h"

#define GRACE (100 * RT_MS)
#define BATCH (10 * RT_MS) /* ticks shorter than this are collected together */

/* A port that is still in an earlier read does not cost the others another interval. */
static uint64_t closing_time(const struct rt_sampler *sampler,
			     const struct rt_sampled_port *sampled)
{
	const struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t busy_since = sampled->reader.busy_since;
	bool stuck = busy_since &&
		     busy_since + schedule->interval / 2 < rt_tick_time(sampler, sampler->tick);

	if (sampler->finish_by && (sampler->tick >= schedule->last_tick || !stuck))
		return sampler->finish_by;
	if (schedule->limit && sampler->tick == schedule->limit && !stuck)
		return rt_tick_time(sampler, sampler->tick) +
		       MAX(schedule->interval, sampler->port_set.config.timeout_ns);
	if (!sampler->tick && sampler->port_set.config.wait_for_baseline)
		return sampler->started + RT_MAX_BASELINE_NS;
	if (!sampler->tick)
		return sampler->started + GRACE + sampler->port_set.ports.count * RT_MS;
	return rt_tick_time(sampler, sampler->tick) +
	       (stuck ? GRACE : MAX(schedule->interval, GRACE));
}

/* Drops answers to closed ticks that a newer one has overtaken: that one's delta spans them. */
const struct rt_ring_sample *rt_tick_record(struct rt_sampler *sampler,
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

static bool answered(const struct rt_sampler *sampler, const struct rt_sampled_port *sampled,
		     const struct rt_ring_sample *record)
{
	return sampled->ended || sampled->leaving ||
	       (record && (record->tick >= sampler->tick || record->last));
}

/* Returns 0 once every port has answered or had its time, 1 at a late baseline, or -EAGAIN. */
static int collect(struct rt_sampler *sampler, uint64_t deadline)
{
	const struct rt_sampled_ports *ports = &sampler->port_set.ports;
	uint64_t interval = sampler->port_set.schedule.interval;

	while (sampler->cursor < ports->count) {
		struct rt_sampled_port *sampled = ports->all[sampler->cursor];
		const struct rt_ring_sample *record = rt_tick_record(sampler, sampled);
		uint64_t now, until;
		int err;

		if (record && !sampled->has_sample && !answered(sampler, sampled, record))
			return 1;
		if (answered(sampler, sampled, record) ||
		    (now = rt_now()) >= (until = closing_time(sampler, sampled))) {
			sampler->cursor++;
			continue;
		}
		if (now >= deadline)
			return -EAGAIN;
		if (record || (sampler->tick && interval < BATCH && !sampler->finish_by))
			err = rt_sleep_until(MIN(now + BATCH, deadline));
		else
			err = rt_spsc_wait_data(sampled->reader.ring, MIN(until, deadline));
		if (err == -EINTR)
			return -EAGAIN;
	}
	/* With no port left, time still passes in ticks. */
	if (!ports->count && !sampler->finish_by && sampler->tick &&
	    (rt_sleep_until(MIN(rt_tick_time(sampler, sampler->tick), deadline)) ||
	     rt_now() < rt_tick_time(sampler, sampler->tick)))
		return -EAGAIN;
	return 0;
}

/*
 * A tick that no port took has been missed, by a stopped process or a stalled consumer, and is
 * passed over. One for which a device is still being waited for is not.
 */
static bool skip_missed(struct rt_sampler *sampler)
{
	const struct rt_sampled_ports *ports = &sampler->port_set.ports;
	const struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t now = 0, next = RT_NEVER;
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
	now = rt_now();
	if (!sampler->tick || (next == RT_NEVER && (sampler->finish_by || !running)) ||
	    (busy && next == RT_NEVER &&
	     now < rt_tick_time(sampler, sampler->tick) + 2 * MAX(schedule->interval, GRACE)))
		return false;
	if (next == RT_NEVER)
		next = (now - schedule->origin) / schedule->interval;
	sampler->tick = MAX(sampler->tick + 1, next);
	return true;
}

int rt_tick_await(struct rt_sampler *sampler, uint64_t deadline)
{
	if (rt_back_to_back(sampler)) {
		if (!sampler->pressed && (rt_sleep_until(MIN(sampler->next_batch, deadline)) ||
					  rt_now() < sampler->next_batch))
			return -EAGAIN;
		sampler->next_batch = rt_now() + BATCH;
		sampler->pressed = false;
		return 0;
	}
	for (;; sampler->cursor = 0) {
		int err = collect(sampler, deadline);

		if (err || !skip_missed(sampler))
			return err;
	}
}

bool rt_sampled_port_overdue(const struct rt_sampled_port *sampled)
{
	uint64_t busy_since = sampled->reader.busy_since;

	return busy_since && rt_now() > MAX(busy_since, sampled->last_mono) + GRACE;
}

bool rt_ticks_ended(const struct rt_sampler *sampler)
{
	const struct rt_port_set *port_set = &sampler->port_set;
	uint64_t now;

	if (!sampler->finish_by &&
	    (!port_set->schedule.limit ||
	     (port_set->schedule.interval && sampler->tick <= port_set->schedule.limit)))
		return false;
	now = rt_now();
	for (size_t i = 0; i < port_set->ports.count; i++) {
		struct rt_sampled_port *sampled = port_set->ports.all[i];
		uint64_t busy = sampled->reader.busy_since;
		bool given_up = sampler->finish_by ?
					now >= sampler->finish_by :
					busy && now > busy + port_set->config.timeout_ns;

		if (!sampled->ended && (rt_sampled_port_head(sampled) || !given_up))
			return false;
	}
	return true;
}
