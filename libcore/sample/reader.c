#include "libcore/sample/reader.h"

#include <sys/prctl.h>

#include "libcore/sample/lanes.h"
#include "libcore/util/futex.h"

#define MAX_RING_BYTES ((size_t)128 << 10)
#define MAX_WITHHELD 3

static size_t record_size(const struct rt_port *port, size_t values)
{
	return sizeof(struct rt_ring_sample) +
	       (rt_bits_words(port->n_counters) + values) * sizeof(uint64_t);
}

/* The caller must look at the command and the schedule again afterwards. */
static void doze(struct rt_reader *reader, uint64_t deadline)
{
	rt_futex_wait(&reader->woken, 0, deadline);
	reader->woken = 0;
}

/* Periodically refreshed counters are out of date until the driver next refreshes them. */
static void await_refresh(struct rt_reader *reader)
{
	const struct rt_refresh *refresh = &reader->refresh;
	uint64_t start = rt_now(), until = start + refresh->period_ns * 8 / 5;

	while (refresh->edge < start && reader->command != RT_CMD_STOP && rt_now() < until) {
		doze(reader, MIN(refresh->next_poll, until));
		rt_lanes_poll(reader);
	}
}

/* Returns NULL if the sample is not to be taken. A plain periodic tick does not wait for room. */
static struct rt_ring_sample *reserve(struct rt_reader *reader, enum rt_purpose purpose)
{
	size_t size = record_size(reader->plan.port, reader->plan.port->n_counters);
	bool may_wait = purpose != RT_PLAIN || reader->schedule->mode != RT_MODE_PERIODIC;
	struct rt_ring_sample *record;

	while (!(record = rt_spsc_reserve(reader->ring, size, 0)) && may_wait &&
	       reader->command != RT_CMD_STOP)
		rt_spsc_wait_room(reader->ring, size, rt_now() + RT_IDLE_POLL_NS);
	return record;
}

static void publish(struct rt_reader *reader, const struct rt_ring_sample *record)
{
	reader->withheld = 0;
	reader->taken = MAX(reader->taken, record->tick);
	rt_spsc_commit(reader->ring, record->size);
	rt_spsc_notify(reader->ring);
	if (rt_unlikely(reader->wake_fd >= 0))
		rt_timer_set(atomic_exchange(&reader->wake_fd, -1), 0);
}

static void take_sample(struct rt_reader *reader, uint64_t tick, enum rt_purpose purpose)
{
	const struct rt_port *port = reader->plan.port;
	struct rt_ring_sample *record;
	uint64_t began;
	size_t values;

	if (purpose & RT_OPENS_WINDOW)
		rt_lanes_forget(reader);
	if (purpose & RT_CLOSES_WINDOW && reader->refresh.period_ns)
		await_refresh(reader);
	record = reserve(reader, purpose);
	if (!record)
		return;
	record->tick = tick;
	began = rt_lanes_read(reader, purpose, record, &values);
	record->size = (uint32_t)record_size(port, values);
	record->last = purpose & RT_ENDS_STREAM;
	atomic_store_explicit(&reader->busy_since, 0, memory_order_relaxed);
	/* Back to back, a withheld read is simply done again, but a dead port must not spin. */
	if (!values && purpose == RT_PLAIN && reader->schedule->mode == RT_MODE_BACK_TO_BACK) {
		if (reader->withheld++ < MAX_WITHHELD)
			return;
		rt_sleep_until(began + RT_IDLE_POLL_NS);
	}
	publish(reader, record);
}

/* Returns false if the reader is to stop instead. */
static bool await_command(struct rt_reader *reader, enum rt_reader_cmd command)
{
	while (reader->command < command)
		doze(reader, RT_NEVER);
	return reader->command != RT_CMD_STOP;
}

/*
 * Waits for `tick`, and returns the tick to take. A tick that is over half an interval past is
 * missed, and not made up. A full sample is never missed.
 */
static uint64_t await_tick(struct rt_reader *reader, uint64_t tick)
{
	const struct rt_schedule *schedule = reader->schedule;

	while (reader->command == RT_CMD_RUN) {
		uint64_t now = rt_now(), due;
		uint64_t poll = reader->refresh.period_ns ? reader->refresh.next_poll : RT_NEVER;

		tick = MAX(tick, rt_tick_at(schedule, now + schedule->interval / 2));
		due = rt_tick_time(schedule, tick);
		/* The merger moves the origin after it sets full_tick, so we look in this order. */
		if (schedule->full_tick > reader->taken) {
			tick = schedule->full_tick;
			due = rt_tick_time(schedule, tick);
		}
		if (now >= due)
			break;
		if (now >= poll)
			rt_lanes_poll(reader);
		else
			doze(reader, MIN(due, poll));
	}
	return tick;
}

/* A port that joins in mid-run has its baseline anywhere, and too short an interval is noisy. */
static uint64_t first_tick(const struct rt_reader *reader)
{
	uint64_t margin = MIN(reader->schedule->interval / 2, 100 * RT_MS);

	return rt_tick_at(reader->schedule, reader->accepted[RT_LANE_TRAFFIC].stamp + margin) + 1;
}

static enum rt_purpose purpose_of(const struct rt_schedule *schedule, uint64_t tick)
{
	if (schedule->last_tick && tick >= schedule->last_tick)
		return RT_CLOSES_WINDOW | RT_ENDS_STREAM;
	if (tick == schedule->full_tick)
		return schedule->full_edge == RT_WINDOW_START ? RT_OPENS_WINDOW : RT_CLOSES_WINDOW;
	return RT_PLAIN;
}

static void take_ticks(struct rt_reader *reader)
{
	const struct rt_schedule *schedule = reader->schedule;
	bool periodic = schedule->mode == RT_MODE_PERIODIC;
	uint64_t earliest;

	for (uint64_t tick = periodic ? first_tick(reader) : 1;; tick++) {
		enum rt_purpose purpose;

		tick = periodic ? await_tick(reader, tick) : reader->taken + 1;
		if (reader->command != RT_CMD_RUN)
			break;
		purpose = purpose_of(schedule, tick);
		take_sample(reader, tick, purpose);
		if (purpose & RT_ENDS_STREAM)
			return;
	}
	earliest = reader->accepted[RT_LANE_TRAFFIC].stamp + rt_shortest_interval(schedule);
	while (reader->command == RT_CMD_FINISH && rt_now() < earliest)
		doze(reader, earliest);
	if (reader->command == RT_CMD_FINISH)
		take_sample(reader, MAX(schedule->finish_tick, reader->taken + 1),
			    RT_CLOSES_WINDOW | RT_ENDS_STREAM);
}

static void run(struct rt_thread *thread)
{
	struct rt_reader *reader = rt_container_of(thread, struct rt_reader, thread);

	prctl(PR_SET_TIMERSLACK, 1UL);
	if (!await_command(reader, RT_CMD_BASELINE))
		return;
	if (reader->schedule->mode == RT_MODE_ONCE) {
		take_sample(reader, 0, RT_OPENS_WINDOW | RT_CLOSES_WINDOW | RT_ENDS_STREAM);
	} else {
		take_sample(reader, 0, RT_OPENS_WINDOW);
		if (await_command(reader, RT_CMD_RUN))
			take_ticks(reader);
	}
	rt_side_reader_collect(&reader->side, RT_NEVER);
}

int rt_reader_start(struct rt_reader *reader)
{
	const struct rt_schedule *schedule = reader->schedule;
	size_t record = record_size(reader->plan.port, reader->plan.port->n_counters);
	bool once = schedule->mode == RT_MODE_ONCE;
	size_t records = once ? 1 : 8 + 2 * RT_SEC / MAX(schedule->interval, RT_US);
	size_t size = MAX(MIN(records * record, MAX_RING_BYTES), 4 * record);
	int err = rt_spsc_create(&reader->ring, roundup(size, rt_page_size()));

	if (err)
		return err;
	rt_spsc_close_fd(reader->ring);
	reader->refresh.period_ns = once ? 0 : reader->plan.refresh_ns;
	reader->taken = schedule->full_tick;
	reader->wake_fd = -1;
	reader->side = (struct rt_side_reader){ &reader->plan, &reader->sources };
	reader->has_side_lane = rt_plan_has_side_lane(&reader->plan);
	return rt_thread_start(&reader->thread, run);
}

void rt_reader_command(struct rt_reader *reader, enum rt_reader_cmd command)
{
	if (command > reader->command)
		reader->command = command;
	if (!atomic_exchange(&reader->woken, 1))
		rt_futex_wake(&reader->woken);
}
