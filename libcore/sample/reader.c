#include "libcore/sample/reader.h"

#include <sys/prctl.h>

#include "libcore/util/futex.h"

#define SLOW_PERIOD RT_SEC
#define MAX_RING_BYTES ((size_t)128 << 10)
#define MAX_CACHE_WAIT_NS (100 * RT_MS)
#define MAX_QUEUE_NS (50 * RT_MS)
#define IDLE_POLL_NS (10 * RT_MS)
#define REPEATS 2
#define MAX_REPEATING_NS (500 * RT_MS)

/* The jobs of one lane that ran for one sample. */
struct pass {
	uint64_t stamp, uncertainty_ns;
	bool any, failed, cached;
	bool lost;    /* something failed that has worked before */
	bool starved; /* something failed for want of descriptors or memory */
};

static size_t record_size(const struct rt_port *port, size_t values)
{
	return sizeof(struct rt_ring_sample) +
	       (rt_bits_words(port->n_counters) + values) * sizeof(uint64_t);
}

/* Some kernels have the wide file and leave it at 0, and some narrow ones prove to have 64 bits. */
static bool wider_value(const struct rt_input *narrow, const struct rt_input *wide, uint64_t *value)
{
	bool narrow_counts = narrow->ok && narrow->value != UINT32_MAX;

	*value = MAX(narrow_counts ? narrow->value : 0, wide->ok ? wide->value : 0);
	/* Falling back on the other for one read would make the total jump. */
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

/* Slow jobs are spread over the second, within a port and between ports. */
static void reschedule(struct rt_reader *reader, struct rt_read_group *group, uint64_t now)
{
	size_t place = reader->stagger * 7 + (size_t)(group - reader->plan.groups) * 37;
	uint64_t interval = reader->schedule->interval;

	if (group->lane != RT_LANE_SLOW) {
		uint64_t apart = rt_group_cache_ns(group);

		group->due = apart ? group->stamp + apart + interval / 2 : 0;
	} else if (!group->due) {
		group->due =
			now + (interval >= SLOW_PERIOD / 2 ? SLOW_PERIOD :
							     SLOW_PERIOD / 101 * (1 + place % 101));
	} else {
		group->due = MAX(group->due + SLOW_PERIOD, now + SLOW_PERIOD / 2);
	}
}

/* Stuck devices can fill the host's gate, so the wait for it is short. Returns the time. */
static uint64_t enter(struct rt_reader *reader, uint64_t now)
{
	rt_fifo_sem_wait(reader->card, RT_NEVER);
	if (reader->host)
		rt_fifo_sem_wait(reader->host, now + MAX_QUEUE_NS);
	return rt_now();
}

static void leave(struct rt_reader *reader)
{
	if (reader->host)
		rt_fifo_sem_post(reader->host);
	rt_fifo_sem_post(reader->card);
}

static void help(struct rt_thread *thread)
{
	struct rt_helper *helper = rt_container_of(thread, struct rt_helper, thread);

	rt_group_read(helper->group);
	rt_fifo_sem_post(helper->reader->card);
}

/* A single read goes without the probe, so its many commands are given side by side. */
static void delegate(struct rt_reader *reader)
{
	struct rt_helper *helper = reader->helpers;

	for (size_t i = 0; i < reader->plan.n_groups && helper < reader->helpers + RT_HELPERS;
	     i++) {
		struct rt_read_group *group = &reader->plan.groups[i];

		if (group->handle->cost != RT_COST_PER_COUNTER || !rt_fifo_sem_try(reader->card))
			continue;
		*helper = (struct rt_helper){ .reader = reader, .group = group };
		if (rt_thread_start(&helper->thread, help) == 0)
			group->helper = helper++;
		else
			rt_fifo_sem_post(reader->card);
	}
}

static struct pass read_lane(struct rt_reader *reader, enum rt_lane lane, bool all, uint64_t now)
{
	struct pass pass = { 0 };
	uint64_t groups = 0, offsets = 0;

	/* From the end, so that the helpers' jobs, which come early, are waited for late. */
	for (size_t i = reader->plan.n_groups; i--;) {
		struct rt_read_group *group = &reader->plan.groups[i];

		if (group->lane != lane)
			continue;
		group->ran = now + reader->schedule->interval / 2 >= group->due;
		/* For a last sample it is worth waiting until a cached value has been replaced. */
		if (!group->ran && all &&
		    (lane == RT_LANE_SLOW ||
		     group->due < now + reader->schedule->interval + MAX_CACHE_WAIT_NS)) {
			if (lane != RT_LANE_SLOW)
				rt_sleep_until(group->due - reader->schedule->interval / 2);
			group->ran = true;
		}
		if (!group->ran)
			continue;
		if (group->helper)
			rt_thread_join(&group->helper->thread, RT_NEVER);
		else
			rt_group_read(group);
		reschedule(reader, group, now);
		pass.cached |= group->due;
		for (size_t input = 0; input < group->n_inputs; input++) {
			pass.any |= group->inputs[input].ok;
			pass.failed |= !group->inputs[input].ok;
			pass.lost |= !group->inputs[input].ok && group->inputs[input].ever_ok;
			pass.starved |= group->inputs[input].starved;
		}
		offsets += group->stamp - now;
		pass.uncertainty_ns += group->uncertainty_ns;
		groups++;
	}
	pass.stamp = groups ? now + offsets / groups : now;
	return pass;
}

/* Polls a source that moves only now and then. */
static struct pass follow(struct rt_reader *reader, uint64_t now)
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
		pass->stamp - reader->accepted[lane].stamp, !reader->schedule->interval);
}

/* Whether a read that began at `start` was held up, and there is time for another. */
static bool worth_repeating(const struct rt_reader *reader, enum rt_lane lane,
			    const struct pass *pass, bool all, uint64_t start)
{
	uint64_t interval = reader->schedule->interval,
		 last = reader->accepted[lane].uncertainty_ns;

	if (!pass->any || pass->cached || reader->schedule->once)
		return false;
	if (!reader->accepted[lane].stamp)
		return pass->uncertainty_ns > MAX(RT_MS, interval / 100);
	/* One that takes more than its share of the margin would cost the next read its rate. */
	return (((all || pass->uncertainty_ns > last) && too_uncertain(reader, lane, pass, last)) ||
		too_uncertain(reader, lane, pass, pass->uncertainty_ns)) &&
	       (all || rt_now() - start + reader->usual_uncertainty_ns[lane] < interval / 2);
}

static struct pass read_steadily(struct rt_reader *reader, enum rt_lane lane, bool all,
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
		/* A last sample cannot be withheld, so it tries on while its interval grows. */
		if (repeats >= REPEATS && !(all && reader->accepted[lane].stamp))
			return pass;
		if (repeats >= REPEATS)
			rt_sleep_until(rt_now() + IDLE_POLL_NS);
		pass = read_lane(reader, lane, true, rt_now());
	}
}

/* Reads a lane of every tick, and withholds values whose time is too uncertain to give a rate. */
static struct pass read_timed(struct rt_reader *reader, enum rt_lane lane, bool all, uint64_t now)
{
	uint64_t last_stamp = reader->accepted[lane].stamp;
	struct pass pass;

	if (lane == RT_LANE_TRAFFIC && reader->refresh.period_ns) {
		pass = follow(reader, now);
		pass.any &= pass.stamp > last_stamp + reader->refresh.period_ns / 2 ||
			    !last_stamp || (all && pass.stamp > last_stamp);
	} else {
		pass = read_steadily(reader, lane, all, now);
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

/* Returns one more than the highest id that it filled in. */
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
			top = MAX(top, id + 1);
		}
	}
	return top;
}

/* The last sample of a source that moves only now and then is worth nothing until it next has. */
static void await_refresh(struct rt_reader *reader)
{
	const struct rt_refresh *refresh = &reader->refresh;
	uint64_t start = rt_now(), until = start + refresh->period_ns * 8 / 5;
	uint32_t command;

	while (refresh->edge < start && (command = reader->command) != RT_CMD_STOP &&
	       rt_now() < until) {
		rt_futex_wait(&reader->command, command, MIN(refresh->next_poll, until));
		follow(reader, enter(reader, rt_now()));
		leave(reader);
	}
}

/*
 * A counter that was never read passes for one that the device refuses, and gates leave it out.
 * They leave out nothing of a port that has not given its state.
 */
static void withhold_state(const struct rt_port *port, struct rt_ring_sample *record)
{
	int state = port->role[RT_LINK_STATE];

	if (state >= 0)
		rt_bits_clear(record->words, (size_t)state);
	record->final_incomplete = true;
}

/* Returns whether it was sent. The first and last are of everything, and wait for room. */
static bool take(struct rt_reader *reader, uint64_t tick, bool last)
{
	const struct rt_port *port = reader->plan.port;
	size_t size = record_size(port, port->n_counters), top;
	struct pass passes[RT_LANES];
	bool all = last || !tick;
	struct rt_ring_sample *record;
	uint64_t now;

	if (last && reader->refresh.period_ns)
		await_refresh(reader);
	while (!(record = rt_spsc_reserve(reader->ring, size, 0))) {
		if (reader->command == RT_CMD_STOP || (reader->schedule->interval && !all))
			return false;
		rt_spsc_wait_room(reader->ring, size, rt_now() + IDLE_POLL_NS);
	}
	now = rt_now();
	atomic_store_explicit(&reader->busy_since, now, memory_order_relaxed);
	now = enter(reader, now);
	if (reader->schedule->once && reader->plan.inventory.dev_index >= 0)
		delegate(reader);
	/* The traffic is read nearest to the tick: last for the baseline, and otherwise first. */
	for (int i = 0; i < RT_LANES; i++) {
		enum rt_lane lane = tick ? i : RT_LANES - 1 - i;

		passes[lane] =
			(lane == RT_LANE_SLOW ? read_lane : read_timed)(reader, lane, all, now);
	}
	leave(reader);

	top = fill(reader, passes, record);
	record->size = (uint32_t)record_size(port, top);
	record->last = last;
	record->final_incomplete = last && (passes[0].lost || passes[1].lost || passes[2].lost);
	if (last && (passes[0].starved || passes[1].starved || passes[2].starved))
		withhold_state(port, record);
	record->failed = passes[RT_LANE_TRAFFIC].failed;
	record->tick = tick;
	for (int lane = 0; lane < RT_LANES; lane++)
		record->stamp[lane] = passes[lane].stamp;
	record->mono_ns = reader->refresh.period_ns ? now : passes[RT_LANE_TRAFFIC].stamp;
	atomic_store_explicit(&reader->busy_since, 0, memory_order_relaxed);
	/* Back to back, a withheld read is simply done again, and a dead port must not spin. */
	if (!reader->schedule->interval && !all && !top) {
		if (reader->withheld++ < 3)
			return false;
		rt_sleep_until(now + IDLE_POLL_NS);
	}
	reader->withheld = 0;
	rt_spsc_commit(reader->ring, record->size);
	rt_spsc_notify(reader->ring);
	return true;
}

static enum rt_reader_cmd wait_command(struct rt_reader *reader, enum rt_reader_cmd least)
{
	uint32_t command;

	while ((command = reader->command) < least)
		rt_futex_wait(&reader->command, command, RT_NEVER);
	return command;
}

/* Returns the tick to take. One that is over half an interval past is missed, not made up. */
static uint64_t wait_tick(struct rt_reader *reader, uint64_t tick)
{
	const struct rt_schedule *schedule = reader->schedule;

	while (schedule->interval && reader->command == RT_CMD_RUN) {
		uint64_t now = rt_now(), due;

		tick = MAX(tick,
			   (now - schedule->origin + schedule->interval / 2) / schedule->interval);
		due = schedule->origin + tick * schedule->interval;
		if (now >= due)
			break;
		if (reader->refresh.period_ns && now >= reader->refresh.next_poll) {
			follow(reader, enter(reader, now));
			leave(reader);
			continue;
		}
		rt_futex_wait(&reader->command, RT_CMD_RUN,
			      reader->refresh.period_ns ? MIN(due, reader->refresh.next_poll) :
							  due);
	}
	return tick;
}

/* A port that joins in mid-run has its baseline anywhere, and too short an interval is noisy. */
static uint64_t first_tick(const struct rt_reader *reader)
{
	const struct rt_schedule *schedule = reader->schedule;
	uint64_t earliest =
		reader->accepted[RT_LANE_TRAFFIC].stamp + MIN(schedule->interval / 2, 100 * RT_MS);

	return schedule->interval && earliest > schedule->origin ?
		       (earliest - schedule->origin) / schedule->interval + 1 :
		       1;
}

static void run(struct rt_thread *thread)
{
	struct rt_reader *reader = rt_container_of(thread, struct rt_reader, thread);
	const struct rt_schedule *schedule = reader->schedule;
	uint64_t taken = 0;

	prctl(PR_SET_TIMERSLACK, 1UL);
	if (wait_command(reader, RT_CMD_BASELINE) == RT_CMD_STOP)
		return;
	take(reader, 0, schedule->once);
	if (schedule->once)
		return;
	if (wait_command(reader, RT_CMD_RUN) == RT_CMD_STOP)
		return;
	for (uint64_t tick = wait_tick(reader, first_tick(reader));
	     reader->command == RT_CMD_RUN;) {
		bool last = schedule->limit && tick >= schedule->limit,
		     sent = take(reader, tick, last);

		if (last)
			return;
		taken = sent ? tick : taken;
		tick = wait_tick(reader, tick + (sent || schedule->interval));
	}
	if (reader->command != RT_CMD_FINISH)
		return;
	/* Too short a last interval would give a noisy rate. */
	rt_futex_wait(&reader->command, RT_CMD_FINISH,
		      reader->accepted[RT_LANE_TRAFFIC].stamp +
			      MIN(schedule->interval, 50 * RT_MS));
	take(reader, MAX(schedule->last_tick, taken + 1), true);
}

int rt_reader_start(struct rt_reader *reader)
{
	const struct rt_schedule *schedule = reader->schedule;
	size_t record = record_size(reader->plan.port, reader->plan.port->n_counters);
	size_t records = schedule->once ? 1 : 8 + 2 * RT_SEC / MAX(schedule->interval, RT_US);
	size_t size = MAX(MIN(records * record, MAX_RING_BYTES), 4 * record);
	int err = rt_spsc_create(&reader->ring, roundup(size, rt_page_size()));

	if (err)
		return err;
	rt_spsc_close_fd(reader->ring);
	reader->refresh.period_ns = schedule->once ? 0 : reader->plan.refresh_ns;
	return rt_thread_start(&reader->thread, run);
}

void rt_reader_command(struct rt_reader *reader, enum rt_reader_cmd command)
{
	if (command > reader->command) {
		reader->command = command;
		rt_futex_wake(&reader->command);
	}
}
