#include "libcore/sample/lanes.h"

#include "libcore/counter/meter.h"

#define SLOW_PERIOD RT_SEC
#define MAX_CACHE_WAIT_NS (100 * RT_MS)
#define MAX_QUEUE_NS (50 * RT_MS)
#define REPEATS 2
#define MAX_REPEATING_NS (500 * RT_MS)
/* A slow group's turn is one of SLOW_TURNS in the second. The strides keep neighbours apart. */
#define SLOW_TURNS 101
#define PORT_STRIDE 7
#define GROUP_STRIDE 37

/* The outcome of reading one lane's groups for one sample. */
struct pass {
	uint64_t stamp, uncertainty_ns;
	bool any, failed, cached;
	bool lost;    /* something failed that has worked before */
	bool starved; /* something failed for want of descriptors or memory */
};

/* Some kernels leave the wide file at 0, and on others the narrow file has 64 bits. */
static bool wider_value(const struct rt_input *narrow, const struct rt_input *wide, uint64_t *value)
{
	bool narrow_counts = narrow->ok && narrow->value != UINT32_MAX;

	*value = MAX(narrow_counts ? narrow->value : 0, wide->ok ? wide->value : 0);
	/* Falling back on the other file for one read would make the total jump. */
	if (narrow->ok != narrow->ever_ok || wide->ok != wide->ever_ok)
		return false;
	return narrow_counts || (wide->ok && (wide->value || !narrow->ok));
}

static bool output_value(const struct rt_read_group *group, const struct rt_output *output,
			 uint64_t *sum)
{
	if (output->twins)
		return wider_value(&group->inputs[output->parts[0]],
				   &group->inputs[output->parts[1]], sum);
	*sum = 0;
	for (size_t i = 0; i < output->n_parts; i++) {
		if (!group->inputs[output->parts[i]].ok)
			return false;
		*sum += group->inputs[output->parts[i]].value;
	}
	return true;
}

static bool is_due(const struct rt_reader *reader, const struct rt_read_group *group, uint64_t now)
{
	return now + reader->schedule->interval / 2 >= group->due;
}

/* Whether a full sample can have a new value of the group, at once or after a short wait. */
static bool is_fresh_soon(const struct rt_reader *reader, const struct rt_read_group *group,
			  uint64_t now)
{
	return group->lane == RT_LANE_SLOW ||
	       group->due < now + reader->schedule->interval + MAX_CACHE_WAIT_NS;
}

/* Slow groups are spread over the second, within a port and between ports. */
static void reschedule(struct rt_reader *reader, struct rt_read_group *group, uint64_t now)
{
	size_t turn = (reader->stagger * PORT_STRIDE +
		       (size_t)(group - reader->plan.groups) * GROUP_STRIDE) %
		      SLOW_TURNS;
	uint64_t interval = reader->schedule->interval;

	if (group->lane != RT_LANE_SLOW) {
		uint64_t apart = rt_group_cache_ns(group);

		group->due = apart ? group->stamp + apart + interval / 2 : 0;
	} else if (!group->due) {
		group->due =
			now + (interval >= SLOW_PERIOD / 2 ? SLOW_PERIOD :
							     SLOW_PERIOD / SLOW_TURNS * (1 + turn));
	} else if (is_due(reader, group, now)) {
		/* A group that a full sample has read out of turn keeps its turn. */
		group->due = MAX(group->due + SLOW_PERIOD, now + SLOW_PERIOD / 2);
	}
}

/* Stuck devices can hold all the host's slots, so the wait for one is short. Returns the time. */
static uint64_t acquire_slots(struct rt_reader *reader, uint64_t now)
{
	rt_fifo_sem_wait(reader->card, RT_NEVER);
	if (reader->host)
		rt_fifo_sem_wait(reader->host, now + MAX_QUEUE_NS);
	return rt_now();
}

static void release_slots(struct rt_reader *reader)
{
	if (reader->host)
		rt_fifo_sem_post(reader->host);
	rt_fifo_sem_post(reader->card);
}

static void run_helper(struct rt_thread *thread)
{
	struct rt_helper *helper = rt_container_of(thread, struct rt_helper, thread);

	rt_group_read(helper->group);
	rt_fifo_sem_post(helper->reader->card);
}

/* A single read goes without the probe and takes many commands, so helper threads share them. */
static void start_helpers(struct rt_reader *reader)
{
	struct rt_helper *helper = reader->helpers;

	for (size_t i = 0; i < reader->plan.n_groups && helper < reader->helpers + RT_HELPERS;
	     i++) {
		struct rt_read_group *group = &reader->plan.groups[i];

		if (group->handle->cost != RT_COST_PER_COUNTER || !rt_fifo_sem_try(reader->card))
			continue;
		*helper = (struct rt_helper){ .reader = reader, .group = group };
		if (rt_thread_start(&helper->thread, run_helper) == 0)
			group->helper = helper++;
		else
			rt_fifo_sem_post(reader->card);
	}
}

static void note_outcome(struct pass *pass, const struct rt_read_group *group)
{
	for (const struct rt_input *input = group->inputs; input < group->inputs + group->n_inputs;
	     input++) {
		pass->any |= input->ok;
		pass->failed |= !input->ok;
		pass->lost |= !input->ok && input->ever_ok;
		pass->starved |= input->starved;
	}
}

static struct pass read_lane(struct rt_reader *reader, enum rt_lane lane, bool all, uint64_t now)
{
	struct pass pass = { 0 };
	uint64_t groups = 0, offsets = 0;

	/* The helpers have the first groups, so go backwards and wait for those last. */
	for (size_t i = reader->plan.n_groups; i--;) {
		struct rt_read_group *group = &reader->plan.groups[i];

		if (group->lane != lane)
			continue;
		group->ran =
			is_due(reader, group, now) || (all && is_fresh_soon(reader, group, now));
		if (!group->ran)
			continue;
		/* Wait until the kernel has replaced the value in its cache. */
		if (lane != RT_LANE_SLOW && !is_due(reader, group, now))
			rt_sleep_until(group->due - reader->schedule->interval / 2);
		if (group->helper)
			rt_thread_join(&group->helper->thread, RT_NEVER);
		else
			rt_group_read(group);
		reschedule(reader, group, now);
		pass.cached |= group->due;
		note_outcome(&pass, group);
		offsets += group->stamp - now;
		pass.uncertainty_ns += group->uncertainty_ns;
		groups++;
	}
	pass.stamp = groups ? now + offsets / groups : now;
	return pass;
}

/* Reads traffic counters that the driver refreshes only periodically, and notes if they moved. */
static struct pass read_refreshed(struct rt_reader *reader, uint64_t now)
{
	struct pass pass = read_lane(reader, RT_LANE_TRAFFIC, true, now);
	const int16_t *role = reader->plan.port->role;
	uint64_t digest = RT_HASH_START, value;

	if (!pass.any) {
		reader->refresh.next_poll = now + reader->refresh.period_ns / 10;
		return pass;
	}
	for (const struct rt_read_group *group = reader->plan.groups;
	     group < reader->plan.groups + reader->plan.n_groups; group++)
		for (size_t i = 0; group->lane == RT_LANE_TRAFFIC && i < group->n_outputs; i++)
			for (int total = RT_TX_BYTES; total <= RT_RX_PACKETS; total++)
				if (group->outputs[i].id == role[total] &&
				    output_value(group, &group->outputs[i], &value))
					digest = rt_hash(digest, &value, sizeof(value));
	rt_refresh_observe(&reader->refresh, digest != reader->refresh_digest, pass.stamp);
	reader->refresh_digest = digest;
	pass.stamp = reader->refresh.stamp;
	return pass;
}

static bool too_uncertain(const struct rt_reader *reader, enum rt_lane lane,
			  const struct pass *pass, uint64_t last_uncertainty_ns)
{
	return rt_timing_too_uncertain(
		(struct rt_uncertainties){ last_uncertainty_ns, pass->uncertainty_ns,
					   reader->usual_uncertainty_ns[lane] },
		pass->stamp - reader->accepted[lane].stamp,
		reader->schedule->mode == RT_MODE_BACK_TO_BACK);
}

/* Whether a read that began at `start` was held up, and there is time for another. */
static bool worth_repeating(const struct rt_reader *reader, enum rt_lane lane,
			    const struct pass *pass, bool all, uint64_t start)
{
	uint64_t interval = reader->schedule->interval;
	uint64_t previous_ns = reader->accepted[lane].uncertainty_ns;

	if (!pass->any || pass->cached || reader->schedule->mode == RT_MODE_ONCE)
		return false;
	/* A baseline has no interval yet to be judged against. */
	if (!reader->accepted[lane].stamp)
		return pass->uncertainty_ns > MAX(RT_MS, interval / 100);
	if (!all && rt_now() - start + reader->usual_uncertainty_ns[lane] >= interval / 2)
		return false;
	/* A slow read would also make the next interval uncertain. */
	if (too_uncertain(reader, lane, pass, pass->uncertainty_ns))
		return true;
	/* If the previous read was the slow one, only a last sample can wait for a longer interval.
	 */
	return (all || pass->uncertainty_ns > previous_ns) &&
	       too_uncertain(reader, lane, pass, previous_ns);
}

static struct pass read_with_repeats(struct rt_reader *reader, enum rt_lane lane, bool all,
				     uint64_t now)
{
	struct pass pass = read_lane(reader, lane, all, now);

	for (int repeats = 0;; repeats++) {
		if (pass.any)
			reader->usual_uncertainty_ns[lane] = rt_timing_usual(
				reader->usual_uncertainty_ns[lane], pass.uncertainty_ns);
		if (!worth_repeating(reader, lane, &pass, all, now) ||
		    (repeats && rt_now() - now > MAX_REPEATING_NS))
			return pass;
		/* A last sample cannot be withheld, so it keeps trying as its interval grows. */
		if (repeats >= REPEATS && !(all && reader->accepted[lane].stamp))
			return pass;
		if (repeats >= REPEATS)
			rt_sleep_until(rt_now() + RT_IDLE_POLL_NS);
		pass = read_lane(reader, lane, true, rt_now());
	}
}

/* Reads a lane that is due every tick. Withholds values whose time is too uncertain to give a rate.
 */
static struct pass read_timed(struct rt_reader *reader, enum rt_lane lane, bool all, uint64_t now)
{
	uint64_t last_stamp = reader->accepted[lane].stamp;
	struct pass pass;

	if (lane == RT_LANE_TRAFFIC && reader->refresh.period_ns) {
		pass = read_refreshed(reader, now);
		pass.any &= pass.stamp > last_stamp + reader->refresh.period_ns / 2 ||
			    !last_stamp || (all && pass.stamp > last_stamp);
	} else {
		pass = read_with_repeats(reader, lane, all, now);
		if (last_stamp && !all &&
		    too_uncertain(reader, lane, &pass, reader->accepted[lane].uncertainty_ns))
			pass.any = false;
	}
	if (pass.any) {
		reader->accepted[lane].stamp = pass.stamp;
		reader->accepted[lane].uncertainty_ns = pass.uncertainty_ns;
	}
	return pass;
}

/* Copies the values into `record`. Returns one more than the highest id that is present. */
static size_t fill(const struct rt_reader *reader, const struct pass *passes,
		   struct rt_ring_sample *record)
{
	size_t words = rt_bits_words(reader->plan.port->n_counters), top = 0;
	uint64_t *values = record->words + words;

	memset(record->words, 0, words * sizeof(uint64_t));
	for (const struct rt_read_group *group = reader->plan.groups;
	     group < reader->plan.groups + reader->plan.n_groups; group++) {
		for (size_t i = 0; group->ran && passes[group->lane].any && i < group->n_outputs;
		     i++) {
			size_t id = group->outputs[i].id;

			if (!output_value(group, &group->outputs[i], &values[id]))
				continue;
			rt_bits_set(record->words, id);
			if (rt_unlikely(group->inputs[group->outputs[i].parts[0]].text))
				reader->plan.texts[id] =
					group->inputs[group->outputs[i].parts[0]].text;
			top = MAX(top, id + 1);
		}
	}
	return top;
}

void rt_lanes_poll(struct rt_reader *reader)
{
	read_refreshed(reader, acquire_slots(reader, rt_now()));
	release_slots(reader);
}

void rt_lanes_forget(struct rt_reader *reader)
{
	memset(reader->accepted, 0, sizeof(reader->accepted));
	for (size_t i = 0; i < reader->plan.n_groups; i++) {
		struct rt_read_group *group = &reader->plan.groups[i];

		if (group->lane == RT_LANE_SIDE)
			continue;
		if (!is_fresh_soon(reader, group, rt_now()))
			group->due = 0;
		group->retry.at = 0;
		for (size_t input = 0; input < group->n_inputs; input++)
			group->inputs[input].retry.at = 0;
	}
}

/*
 * Gates leave out a counter that was never read, as one that the device refuses, but leave out
 * nothing of a port that has not given its state. So the state is withheld after a shortage,
 * or if the side lane has never answered.
 */
static void note_incomplete(const struct rt_port *port, const struct pass *passes,
			    struct rt_ring_sample *record)
{
	int state = port->role[RT_LINK_STATE];

	for (int lane = 0; lane < RT_LANES; lane++) {
		record->final_incomplete |= passes[lane].lost || passes[lane].starved;
		if (passes[lane].starved && state >= 0)
			rt_bits_clear(record->words, (size_t)state);
	}
}

/* How long a sample may wait for the side lane, and still be in time itself. */
static uint64_t side_patience(const struct rt_reader *reader, uint64_t tick,
			      enum rt_purpose purpose)
{
	const struct rt_schedule *schedule = reader->schedule;

	if (purpose & RT_CLOSES_WINDOW)
		return schedule->timeout / 4 * 3;
	if (purpose & RT_OPENS_WINDOW && (tick || schedule->wait_for_baseline))
		return RT_MAX_BASELINE_NS / 4 * 3;
	return tick && schedule->interval >= SLOW_PERIOD / 2 ? schedule->interval / 2 : 0;
}

static void start_side(struct rt_reader *reader, enum rt_purpose purpose, uint64_t deadline)
{
	/* A read that began earlier does not show a window's edge. */
	if (purpose != RT_PLAIN)
		rt_side_reader_collect(&reader->side, deadline);
	if (purpose != RT_PLAIN || rt_now() + reader->schedule->interval / 2 >= reader->side.due)
		rt_side_reader_start(&reader->side, purpose & RT_OPENS_WINDOW);
}

static struct pass collect_side(struct rt_reader *reader, uint64_t deadline)
{
	bool collected = rt_side_reader_collect(&reader->side, deadline);
	struct pass pass = { .stamp = collected ? reader->side.stamp : 0,
			     .lost = !collected,
			     .starved = !collected && !reader->has_side_values };

	reader->has_side_values |= collected;
	for (struct rt_read_group *group = reader->plan.groups;
	     group < reader->plan.groups + reader->plan.n_groups; group++)
		if (group->lane == RT_LANE_SIDE && (group->ran = collected))
			note_outcome(&pass, group);
	return pass;
}

/* Returns when the reading began. The traffic is read nearest to the tick's own time. */
static uint64_t read_lanes(struct rt_reader *reader, uint64_t tick, enum rt_purpose purpose,
			   struct pass *passes)
{
	uint64_t now = rt_now(), side_deadline = now + side_patience(reader, tick, purpose);
	bool all = purpose != RT_PLAIN, once = reader->schedule->mode == RT_MODE_ONCE;

	atomic_store_explicit(&reader->busy_since, now, memory_order_relaxed);
	passes[RT_LANE_SIDE] = (struct pass){ 0 };
	if (reader->has_side_lane && !tick) {
		start_side(reader, purpose, side_deadline);
		if (!once)
			passes[RT_LANE_SIDE] = collect_side(reader, side_deadline);
		now = rt_now();
	}
	now = acquire_slots(reader, now);
	if (once && reader->plan.inventory.dev_index >= 0)
		start_helpers(reader);
	if (tick) {
		passes[RT_LANE_TRAFFIC] = read_timed(reader, RT_LANE_TRAFFIC, all, now);
		passes[RT_LANE_EXTRA] = read_timed(reader, RT_LANE_EXTRA, all, now);
		passes[RT_LANE_SLOW] = read_lane(reader, RT_LANE_SLOW, all, now);
	} else {
		passes[RT_LANE_SLOW] = read_lane(reader, RT_LANE_SLOW, all, now);
		passes[RT_LANE_EXTRA] = read_timed(reader, RT_LANE_EXTRA, all, now);
		passes[RT_LANE_TRAFFIC] = read_timed(reader, RT_LANE_TRAFFIC, all, now);
	}
	release_slots(reader);
	if (reader->has_side_lane && tick)
		start_side(reader, purpose, side_deadline);
	if (reader->has_side_lane && (tick || once))
		passes[RT_LANE_SIDE] = collect_side(reader, side_deadline);
	return now;
}

uint64_t rt_lanes_read(struct rt_reader *reader, enum rt_purpose purpose,
		       struct rt_ring_sample *record, size_t *values)
{
	struct pass passes[RT_LANES];
	uint64_t began = read_lanes(reader, record->tick, purpose, passes);

	*values = fill(reader, passes, record);
	record->failed = passes[RT_LANE_TRAFFIC].failed;
	record->final_incomplete = false;
	record->mono_ns = reader->refresh.period_ns ? began : passes[RT_LANE_TRAFFIC].stamp;
	for (int lane = 0; lane < RT_LANES; lane++)
		record->stamp[lane] = passes[lane].stamp;
	if (purpose & RT_CLOSES_WINDOW)
		note_incomplete(reader->plan.port, passes, record);
	return began;
}
