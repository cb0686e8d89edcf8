#include "libcore/sample/tick.h"

#include "libcore/counter/meter.h"

#define GRACE (100 * RT_MS)
#define BATCH (10 * RT_MS) /* ticks shorter than this are collected together */

/* A port that is still in an earlier read does not cost the others another interval. */
static uint64_t closing_time(const struct rt_sampler *sampler, const struct rt_member *member)
{
	const struct rt_schedule *schedule = &sampler->crew.schedule;
	uint64_t busy_since = member->reader.busy_since;
	bool stuck = busy_since &&
		     busy_since + schedule->interval / 2 < rt_tick_time(sampler, sampler->tick);

	if (sampler->finish_by && (sampler->tick >= schedule->last_tick || !stuck))
		return sampler->finish_by;
	if (schedule->limit && sampler->tick == schedule->limit && !stuck)
		return rt_tick_time(sampler, sampler->tick) +
		       MAX(schedule->interval, sampler->crew.config.timeout_ns);
	if (!sampler->tick && sampler->crew.config.wait_for_baseline)
		return sampler->started + RT_MAX_BASELINE_NS;
	if (!sampler->tick)
		return sampler->started + GRACE + sampler->crew.members.count * RT_MS;
	return rt_tick_time(sampler, sampler->tick) +
	       (stuck ? GRACE : MAX(schedule->interval, GRACE));
}

/* Drops answers to closed ticks that a newer one has overtaken: that one's delta spans them. */
const struct rt_record *rt_tick_record(struct rt_sampler *sampler, struct rt_member *member)
{
	struct rt_spsc *ring = member->reader.ring;
	const struct rt_record *record;

	while ((record = rt_member_head(member)) && record->tick < sampler->tick &&
	       member->sampled && rt_spsc_find_data(ring) == 0 &&
	       ring->reader.available > record->size)
		rt_spsc_consume(ring, record->size);
	return record;
}

static bool answered(const struct rt_sampler *sampler, const struct rt_member *member,
		     const struct rt_record *record)
{
	return member->ended || member->leaving ||
	       (record && (record->tick >= sampler->tick || record->last));
}

/* Returns 0 once every port has answered or had its time, 1 at a late baseline, or -EAGAIN. */
static int collect(struct rt_sampler *sampler, uint64_t deadline)
{
	const struct rt_members *members = &sampler->crew.members;
	uint64_t interval = sampler->crew.schedule.interval;

	while (sampler->cursor < members->count) {
		struct rt_member *member = members->all[sampler->cursor];
		const struct rt_record *record = rt_tick_record(sampler, member);
		uint64_t now, until;
		int err;

		if (record && !member->sampled && !answered(sampler, member, record))
			return 1;
		if (answered(sampler, member, record) ||
		    (now = rt_now()) >= (until = closing_time(sampler, member))) {
			sampler->cursor++;
			continue;
		}
		if (now >= deadline)
			return -EAGAIN;
		if (record || (sampler->tick && interval < BATCH && !sampler->finish_by))
			err = rt_sleep_until(MIN(now + BATCH, deadline));
		else
			err = rt_spsc_wait_data(member->reader.ring, MIN(until, deadline));
		if (err == -EINTR)
			return -EAGAIN;
	}
	/* With no port left, time still passes in ticks. */
	if (!members->count && !sampler->finish_by && sampler->tick &&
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
	const struct rt_members *members = &sampler->crew.members;
	const struct rt_schedule *schedule = &sampler->crew.schedule;
	uint64_t now = 0, next = RT_NEVER;
	bool busy = false, running = false;

	for (size_t i = 0; i < members->count; i++) {
		const struct rt_record *record = rt_member_head(members->all[i]);

		if (record && record->tick <= sampler->tick)
			return false;
		if (record)
			next = MIN(next, record->tick);
		running |= !members->all[i]->ended;
		busy |= members->all[i]->reader.busy_since != 0;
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

bool rt_member_overdue(const struct rt_member *member)
{
	uint64_t busy_since = member->reader.busy_since;

	return busy_since && rt_now() > MAX(busy_since, member->last_mono) + GRACE;
}

bool rt_ticks_ended(const struct rt_sampler *sampler)
{
	const struct rt_crew *crew = &sampler->crew;
	uint64_t now;

	if (!sampler->finish_by &&
	    (!crew->schedule.limit ||
	     (crew->schedule.interval && sampler->tick <= crew->schedule.limit)))
		return false;
	now = rt_now();
	for (size_t i = 0; i < crew->members.count; i++) {
		struct rt_member *member = crew->members.all[i];
		uint64_t busy = member->reader.busy_since;
		bool given_up = sampler->finish_by ? now >= sampler->finish_by :
						     busy && now > busy + crew->config.timeout_ns;

		if (!member->ended && (rt_member_head(member) || !given_up))
			return false;
	}
	return true;
}
