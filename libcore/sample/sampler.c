/* Takes the stream through the phases of each tick, and is the only part that waits. */
#include <sys/timerfd.h>

#include "libcore/counter/meter.h"
#include "libcore/sample/merger.h"

#define RESCAN_NS RT_SEC
#define RESCAN_SOON_NS (200 * RT_MS) /* while a new device is settling */

/* A port's samples always move forward in time, though an answer may follow its own lateness. */
static void stamp_sample(const struct rt_sampler *sampler, struct rt_sampled_port *sampled,
			 uint64_t mono_ns, struct rt_item *item)
{
	item->type = RT_ITEM_SAMPLE;
	item->port = sampled->reader.plan.port;
	item->sample.tick = sampler->tick;
	item->sample.mono_ns = sampled->last_mono = MAX(mono_ns, sampled->last_mono + 1);
	item->sample.wall_ns = item->sample.mono_ns + sampler->wall_offset;
	sampled->late = item->sample.late;
}

void rt_yield_sample(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
		     const struct rt_ring_sample *record, struct rt_item *item)
{
	const struct rt_port *port = sampled->reader.plan.port;
	struct rt_sample *sample = &item->sample;
	/* A port has not missed the ticks that passed before it joined. */
	bool was_ticking = sampled->last_tick || (sampled->has_sample && !port->joined);

	memcpy(sample->stamp, record->stamp, sizeof(sample->stamp));
	sample->present = record->words;
	sample->values = record->words + rt_bits_words(port->n_counters);
	sample->texts = sampled->reader.plan.texts;
	sample->missed = was_ticking ? record->tick - sampled->last_tick - 1 : 0;
	sample->late = false;
	sample->final_incomplete = record->final_incomplete;
	sample->failed = record->failed;
	stamp_sample(sampler, sampled, record->mono_ns, item);
	sampled->last_tick = record->tick;
	sampled->has_sample = true;
	sampled->ended = record->last;
	sampler->borrowed_from = sampled->reader.ring;
	sampler->borrowed_bytes = record->size;
}

void rt_yield_late(struct rt_sampler *sampler, struct rt_sampled_port *sampled, uint64_t asked_ns,
		   struct rt_item *item)
{
	item->sample = (struct rt_sample){ .present = sampler->nothing,
					   .values = sampler->nothing,
					   .late = true };
	stamp_sample(sampler, sampled, asked_ns, item);
}

/* A device that is on its way out fails every read, and is announced as gone instead. */
bool rt_yield_fault(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
		    struct rt_item *item)
{
	_Atomic uint32_t *removed = &sampled->reader.sources.removed;

	if (!*removed || !atomic_exchange(removed, 0))
		return rt_sampled_port_fault(sampled, item);
	sampler->next_rescan = 0;
	return false;
}

static bool announce(struct rt_sampler *sampler, struct rt_item *item)
{
	for (; sampler->cursor < sampler->port_set.ports.count; sampler->cursor++) {
		struct rt_sampled_port *sampled = sampler->port_set.ports.all[sampler->cursor];
		struct rt_item news = { .port = sampled->reader.plan.port };

		if (!sampled->announced) {
			sampled->announced = true;
			news.port->joined = sampler->tick > 0;
			news.type = RT_ITEM_ADDED;
		} else if (sampled->old_name[0]) {
			RT_COPY(sampler->old_name, sampled->old_name);
			sampled->old_name[0] = '\0';
			news.type = RT_ITEM_RENAMED;
			news.text = sampler->old_name;
		} else if (sampled->leaving) {
			news.type = RT_ITEM_REMOVED;
			news.end = sampled->end;
			news.sample.tick = sampler->tick;
			news.sample.mono_ns = rt_now();
			news.sample.wall_ns = news.sample.mono_ns + sampler->wall_offset;
			rt_port_set_retire(&sampler->port_set, sampler->cursor);
		} else {
			continue;
		}
		*item = news;
		return true;
	}
	return false;
}

static void enter(struct rt_sampler *sampler, enum rt_merger_phase phase)
{
	sampler->phase = phase;
	sampler->cursor = 0;
}

static void start(struct rt_sampler *sampler)
{
	sampler->started = rt_now();
	sampler->port_set.schedule.origin = sampler->started;
	sampler->next_rescan = sampler->started + RESCAN_NS;
	rt_port_set_command(&sampler->port_set, RT_CMD_BASELINE);
	enter(sampler, RT_PHASE_ANNOUNCE);
}

/* The ticks count from the baseline, unless that took so long that the first would be missed. */
static void start_ticking(struct rt_sampler *sampler)
{
	struct rt_schedule *schedule = &sampler->port_set.schedule;

	if (sampler->port_set.command >= RT_CMD_RUN)
		return;
	if (sampler->phase == RT_PHASE_START)
		start(sampler);
	if (rt_now() - schedule->origin > schedule->interval / 4)
		schedule->origin = rt_now();
	rt_port_set_command(&sampler->port_set, RT_CMD_RUN);
}

/* The set of ports does not change during the baseline or a full sample. */
static uint64_t rescan_time(const struct rt_sampler *sampler)
{
	return sampler->tick && !sampler->request.type ? sampler->next_rescan : RT_NEVER;
}

static void rescan(struct rt_sampler *sampler)
{
	rt_port_set_rescan(&sampler->port_set);
	sampler->next_rescan =
		rt_now() + (sampler->port_set.newcomers ? RESCAN_SOON_NS : RESCAN_NS);
	enter(sampler, RT_PHASE_ANNOUNCE);
}

/* The descriptor is a timer, which the awaited reader sets off early when it has a sample. */
static void arm_descriptor(const struct rt_sampler *sampler, const struct rt_wait *wait)
{
	rt_timer_set(sampler->timer_fd, wait->until);
	if (!wait->sampled)
		return;
	wait->sampled->reader.wake_fd = sampler->timer_fd;
	/* Pairs with rt_spsc_notify() in publish(): we see the sample, or the reader sees wake_fd.
	 */
	if (rt_spsc_wait_data(wait->sampled->reader.ring, 0) == 0)
		rt_timer_set(sampler->timer_fd, 0);
}

/* Returns 0 to collect again, or -EAGAIN at the consumer's `deadline` or on a signal. */
static int wait_for(const struct rt_sampler *sampler, struct rt_wait *wait, uint64_t deadline)
{
	wait->until = MIN(wait->until, rescan_time(sampler));
	if (rt_now() < deadline) {
		uint64_t until = MIN(wait->until, deadline);
		int err = wait->sampled ? rt_spsc_wait_data(wait->sampled->reader.ring, until) :
					  rt_sleep_until(until);

		if (err != -EINTR)
			return 0;
	}
	if (sampler->timer_fd >= 0)
		arm_descriptor(sampler, wait);
	return -EAGAIN;
}

/* Returns 1 with an item, -EAGAIN, or 0 to go on with whichever phase is now set. */
static int collect(struct rt_sampler *sampler, struct rt_item *item, uint64_t deadline)
{
	struct rt_wait wait = { 0 };
	enum rt_collected collected = sampler->ops->collect(sampler, &wait);

	if (collected == RT_TICK_WAITING)
		return wait_for(sampler, &wait, deadline);
	if (collected == RT_TICK_LATE_BASELINE) {
		rt_yield_sample(sampler, wait.sampled, wait.record, item);
		return 1;
	}
	start_ticking(sampler);
	sampler->wall_offset = rt_wall_offset();
	enter(sampler, RT_PHASE_EMIT);
	return 0;
}

/* Whether the port has given its last sample, or has had all of its time for it. */
static bool port_is_done(const struct rt_sampler *sampler, struct rt_sampled_port *sampled)
{
	uint64_t busy_since = sampled->reader.busy_since;

	if (sampled->ended || rt_sampled_port_head(sampled))
		return sampled->ended;
	if (sampler->request.type == RT_REQUEST_FINISH)
		return rt_now() >= sampler->request.deadline;
	return busy_since && rt_now() > busy_since + sampler->port_set.config.timeout_ns;
}

static bool stream_ends(const struct rt_sampler *sampler)
{
	const struct rt_port_set *port_set = &sampler->port_set;
	uint64_t last_tick = port_set->config.last_tick;
	bool ending = sampler->request.type == RT_REQUEST_FINISH;

	switch (port_set->config.mode) {
	case RT_MODE_ONCE:
		return true;
	case RT_MODE_PERIODIC:
		ending |= last_tick && sampler->tick >= last_tick;
		break;
	case RT_MODE_BACK_TO_BACK:
		ending |= last_tick != 0; /* each reader counts its own ticks */
		break;
	}
	for (size_t i = 0; ending && i < port_set->ports.count; i++)
		ending = port_is_done(sampler, port_set->ports.all[i]);
	return ending;
}

static void close_tick(struct rt_sampler *sampler)
{
	enter(sampler, stream_ends(sampler) ? RT_PHASE_ENDED : RT_PHASE_COLLECT);
	if (sampler->request.type == RT_REQUEST_SAMPLE && sampler->tick >= sampler->request.tick)
		sampler->request.type = RT_REQUEST_NONE;
	if (sampler->port_set.config.mode == RT_MODE_BACK_TO_BACK)
		sampler->ops = &rt_merge_back_to_back;
	sampler->tick++;
}

static int next(struct rt_stream *stream, struct rt_item *item, uint64_t deadline)
{
	struct rt_sampler *sampler = rt_container_of(stream, struct rt_sampler, stream);
	int got;

	if (sampler->borrowed_from)
		rt_spsc_consume(sampler->borrowed_from, sampler->borrowed_bytes);
	sampler->borrowed_from = NULL;
	for (;;) {
		switch (sampler->phase) {
		case RT_PHASE_START:
			start(sampler);
			break;
		case RT_PHASE_ANNOUNCE:
			if (announce(sampler, item))
				return 1;
			enter(sampler, RT_PHASE_COLLECT);
			break;
		case RT_PHASE_COLLECT:
			if (rt_now() >= rescan_time(sampler))
				rescan(sampler);
			else if ((got = collect(sampler, item, deadline)))
				return got;
			break;
		case RT_PHASE_EMIT:
			if (sampler->ops->emit(sampler, item))
				return 1;
			*item = (struct rt_item){ .type = RT_ITEM_TICK,
						  .sample.tick = sampler->tick };
			enter(sampler, RT_PHASE_CLOSE_TICK);
			return 1;
		case RT_PHASE_CLOSE_TICK:
			close_tick(sampler);
			break;
		case RT_PHASE_ENDED:
			return 0;
		}
	}
}

int rt_sampler_open(struct rt_sampler **out, struct rt_host *host,
		    const struct rt_sampler_config *config)
{
	struct rt_sampler *sampler;
	int err;

	if ((config->mode == RT_MODE_PERIODIC) != (config->interval_ns > 0))
		return -EINVAL;
	sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return -ENOMEM;
	sampler->stream.next = next;
	sampler->ops = &rt_merge_periodic;
	sampler->timer_fd = -1;
	err = rt_port_set_open(&sampler->port_set, host, config);
	if (err)
		rt_sampler_close(sampler, RT_NEVER, NULL, NULL);
	else
		*out = sampler;
	return err;
}

struct rt_stream *rt_sampler_stream(struct rt_sampler *sampler)
{
	return &sampler->stream;
}

int rt_sampler_fd(struct rt_sampler *sampler)
{
	if (sampler->timer_fd < 0)
		sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return sampler->timer_fd < 0 ? rt_errno() : sampler->timer_fd;
}

uint64_t rt_sampler_full_sample(struct rt_sampler *sampler, enum rt_window_edge edge)
{
	struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t timeout_ns =
		edge == RT_WINDOW_START ? RT_MAX_BASELINE_NS : sampler->port_set.config.timeout_ns;
	uint64_t tick, due;

	start_ticking(sampler);
	schedule->full_edge = edge;
	/* If that tick falls due meanwhile, a reader may already have taken it as a plain one. */
	do
		schedule->full_tick = tick = rt_tick_at(schedule, rt_now()) + 1;
	while (rt_tick_at(schedule, rt_now()) >= tick);
	due = MAX(rt_now(), rt_tick_time(schedule, tick - 1) + rt_shortest_interval(schedule));
	schedule->origin = due - tick * schedule->interval;
	sampler->request = (struct rt_full_request){ RT_REQUEST_SAMPLE, tick, due + timeout_ns };
	rt_port_set_command(&sampler->port_set, RT_CMD_RUN);
	/* An earlier error does not concern the new window, if a rescan no longer meets it. */
	if (edge == RT_WINDOW_START && sampler->port_set.error) {
		sampler->port_set.error_is_old = true;
		sampler->next_rescan = 0;
	}
	return tick;
}

void rt_sampler_finish(struct rt_sampler *sampler)
{
	struct rt_schedule *schedule = &sampler->port_set.schedule;

	if (sampler->request.type == RT_REQUEST_FINISH)
		return;
	start_ticking(sampler);
	if (schedule->mode == RT_MODE_PERIODIC)
		schedule->finish_tick =
			MAX(rt_tick_at(schedule, rt_now()), schedule->full_tick) + 1;
	sampler->request =
		(struct rt_full_request){ RT_REQUEST_FINISH, schedule->finish_tick,
					  rt_now() + sampler->port_set.config.timeout_ns };
	rt_port_set_command(&sampler->port_set, RT_CMD_FINISH);
}

size_t rt_sampler_ports(const struct rt_sampler *sampler)
{
	return sampler->port_set.ports.count;
}

struct rt_port *rt_sampler_port(const struct rt_sampler *sampler, size_t index)
{
	return sampler->port_set.ports.all[index]->reader.plan.port;
}

const struct rt_inventory *rt_sampler_inventory(const struct rt_sampler *sampler,
						const struct rt_port *port)
{
	return &rt_port_set_find(&sampler->port_set, port)->reader.plan.inventory;
}

enum rt_lack rt_sampler_lack(const struct rt_sampler *sampler, const struct rt_port *port)
{
	const struct rt_sampled_port *sampled = rt_port_set_find(&sampler->port_set, port);

	if (sampled->reader.plan.inventory.error)
		return RT_LACKS_NAMES;
	if (!sampled->reader.plan.inventory.has_folders)
		return RT_LACKS_FOLDERS;
	if (sampled->reader.plan.inventory.lacks_ethtool)
		return RT_LACKS_ETHTOOL;
	return rt_sources_lack(&sampled->reader.sources, &rt_source_rxe) ? RT_LACKS_RXE_BYTES :
									   RT_LACKS_NOTHING;
}

int rt_sampler_scan_error(const struct rt_sampler *sampler)
{
	return sampler->port_set.error;
}

void rt_sampler_explain(const struct rt_sampler *sampler, const struct rt_port *port, char *text,
			size_t size)
{
	rt_sources_explain(&rt_port_set_find(&sampler->port_set, port)->reader.sources, text, size);
}

int rt_sampler_close(struct rt_sampler *sampler, uint64_t deadline, rt_stuck_fn *stuck,
		     void *context)
{
	if (!sampler)
		return 0;
	if (rt_port_set_close(&sampler->port_set, deadline, stuck, context))
		return -EBUSY;
	rt_close(&sampler->timer_fd);
	free(sampler);
	return 0;
}
