/* The merger: puts the readers' samples in order, on the caller's thread. */
#include "libcore/sample/merger.h"

#define RESCAN RT_SEC
#define RESCAN_SOON (200 * RT_MS)

/* When a sample that has not come was asked for. */
static uint64_t due_time(const struct rt_sampler *sampler)
{
	if (!sampler->tick)
		return sampler->started;
	return rt_back_to_back(sampler) ? rt_now() :
					  MIN(rt_tick_time(sampler, sampler->tick), rt_now());
}

static void yield_sample(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
			 const struct rt_ring_sample *record, struct rt_item *item)
{
	struct rt_port *port = sampled->reader.plan.port;
	struct rt_sample *sample = &item->sample;

	item->type = RT_ITEM_SAMPLE;
	item->port = port;
	sampled->late = !record;
	if (record) {
		sample->tick = rt_back_to_back(sampler) ? record->tick : sampler->tick;
		sample->mono_ns = record->mono_ns;
		memcpy(sample->stamp, record->stamp, sizeof(sample->stamp));
		sample->present = record->words;
		sample->values = record->words + rt_bits_words(port->n_counters);
		sample->missed = sampled->last_tick || (sampled->has_sample && !port->joined) ?
					 record->tick - sampled->last_tick - 1 :
					 0;
		sample->late = false;
		sample->final_incomplete = record->final_incomplete;
		sample->failed = record->failed;
		sampled->last_tick = record->tick;
		sampled->has_sample = true;
		sampled->ended = record->last;
		sampler->borrowed_from = sampled;
		sampler->borrowed_bytes = record->size;
	} else {
		*sample = (struct rt_sample){
			.tick = sampler->tick,
			.mono_ns = due_time(sampler),
			.present = sampler->nothing,
			.values = sampler->nothing,
			.late = true,
		};
	}
	sampled->last_mono = sample->mono_ns = MAX(sample->mono_ns, sampled->last_mono + 1);
	sample->wall_ns = sample->mono_ns + sampler->wall_offset;
}

/* A device that is on its way out fails every read, and is announced as gone instead. */
static bool yield_fault(struct rt_sampler *sampler, struct rt_sampled_port *sampled,
			struct rt_item *item)
{
	_Atomic uint32_t *removed = &sampled->reader.sources.removed;

	if (!*removed || !atomic_exchange(removed, 0))
		return rt_sampled_port_fault(sampled, item);
	sampler->next_rescan = 0;
	return false;
}

static bool emit_in_order(struct rt_sampler *sampler, struct rt_item *item)
{
	uint64_t limit = sampler->port_set.schedule.limit;

	while (sampler->cursor < sampler->port_set.ports.count) {
		struct rt_sampled_port *sampled = sampler->port_set.ports.all[sampler->cursor];
		const struct rt_ring_sample *record = rt_tick_record(sampler, sampled);

		if (record && record->tick > sampler->tick)
			record = NULL;
		if (yield_fault(sampler, sampled, item))
			return true;
		sampler->cursor++;
		/* Past the last tick there is only its answer to wait for, and to be late for once.
		 */
		if (sampled->ended || (!record && sampled->late && limit && sampler->tick > limit))
			continue;
		yield_sample(sampler, sampled, record, item);
		return true;
	}
	return false;
}

/* Each ring has a turn, which is as long as what it held when the turn began. */
static bool emit_back_to_back(struct rt_sampler *sampler, struct rt_item *item)
{
	for (; sampler->cursor < sampler->port_set.ports.count;
	     sampler->cursor++, sampler->budget = 0) {
		struct rt_sampled_port *sampled = sampler->port_set.ports.all[sampler->cursor];
		struct rt_spsc *ring = sampled->reader.ring;
		const struct rt_ring_sample *record;

		if (!sampler->budget) {
			if (yield_fault(sampler, sampled, item))
				return true;
			rt_spsc_find_data(ring);
			sampler->budget = ring->reader.available + 1;
			sampler->pressed |= sampler->budget > ring->map.size / 2;
			if (!ring->reader.available && rt_sampled_port_overdue(sampled)) {
				yield_sample(sampler, sampled, NULL, item);
				return true;
			}
		}
		if (sampler->budget > 1 && (record = rt_sampled_port_head(sampled))) {
			sampler->budget -= record->size;
			yield_sample(sampler, sampled, record, item);
			return true;
		}
	}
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
			news.end = sampled->vanished ? RT_END_VANISHED : RT_END_DROPPED;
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

static void enter(struct rt_sampler *sampler, enum phase phase)
{
	sampler->phase = phase;
	sampler->cursor = 0;
}

static void start(struct rt_sampler *sampler)
{
	struct rt_port_set *port_set = &sampler->port_set;

	sampler->started = port_set->schedule.origin = rt_now();
	sampler->next_rescan = sampler->started + RESCAN;
	if (port_set->schedule.once)
		sampler->finish_by = sampler->started + port_set->config.timeout_ns;
	rt_port_set_command(port_set, RT_CMD_BASELINE);
}

/* The ticks count from the baseline, unless that took so long that the first would be missed. */
static void start_ticking(struct rt_sampler *sampler)
{
	struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t now = rt_now();

	if (sampler->port_set.command >= RT_CMD_RUN)
		return;
	if (now - schedule->origin > schedule->interval / 4)
		schedule->origin = now;
	rt_port_set_command(&sampler->port_set, RT_CMD_RUN);
}

/* Returns whether it has looked at the devices again. */
static bool rescan_if_due(struct rt_sampler *sampler)
{
	uint64_t now = rt_now();

	if (now < sampler->next_rescan || sampler->finish_by || !sampler->tick)
		return false;
	rt_port_set_rescan(&sampler->port_set);
	sampler->next_rescan = now + (sampler->port_set.newcomers ? RESCAN_SOON : RESCAN);
	return true;
}

static int next(struct rt_stream *stream, struct rt_item *item, uint64_t deadline)
{
	struct rt_sampler *sampler = rt_container_of(stream, struct rt_sampler, stream);
	int err;

	if (sampler->borrowed_from)
		rt_spsc_consume(sampler->borrowed_from->reader.ring, sampler->borrowed_bytes);
	sampler->borrowed_from = NULL;
	for (;;) {
		switch (sampler->phase) {
		case START:
			start(sampler);
			enter(sampler, ANNOUNCE);
			break;
		case ANNOUNCE:
			if (announce(sampler, item))
				return 1;
			enter(sampler, COLLECT);
			break;
		case COLLECT:
			if (rescan_if_due(sampler)) {
				enter(sampler, ANNOUNCE);
				break;
			}
			err = rt_tick_await(sampler, sampler->finish_by || !sampler->tick ?
							     deadline :
							     MIN(deadline, sampler->next_rescan));
			if (err > 0) {
				struct rt_sampled_port *sampled =
					sampler->port_set.ports.all[sampler->cursor];

				yield_sample(sampler, sampled, rt_sampled_port_head(sampled), item);
				return 1;
			}
			if (err && rt_now() >= sampler->next_rescan && sampler->tick &&
			    !sampler->finish_by)
				break;
			if (err)
				return err;
			start_ticking(sampler);
			sampler->wall_offset = rt_wall_offset();
			enter(sampler, EMIT);
			break;
		case EMIT:
			if ((rt_back_to_back(sampler) ? emit_back_to_back : emit_in_order)(sampler,
											   item))
				return 1;
			*item = (struct rt_item){ .type = RT_ITEM_TICK,
						  .sample.tick = sampler->tick };
			enter(sampler, CLOSE_TICK);
			return 1;
		case CLOSE_TICK:
			sampler->tick++;
			enter(sampler, sampler->port_set.schedule.once || rt_ticks_ended(sampler) ?
					       ENDED :
					       COLLECT);
			break;
		case ENDED:
			return 0;
		}
	}
}

int rt_sampler_open(struct rt_sampler **out, struct rt_host *host,
		    const struct rt_sampler_config *config)
{
	struct rt_sampler *sampler = calloc(1, sizeof(*sampler));
	int err;

	if (!sampler)
		return -ENOMEM;
	sampler->stream.next = next;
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

void rt_sampler_finish(struct rt_sampler *sampler)
{
	struct rt_schedule *schedule = &sampler->port_set.schedule;
	uint64_t now;

	if (sampler->finish_by)
		return;
	if (sampler->phase == START) {
		start(sampler);
		enter(sampler, ANNOUNCE);
	}
	start_ticking(sampler);
	now = rt_now();
	sampler->finish_by = now + sampler->port_set.config.timeout_ns;
	schedule->last_tick =
		schedule->interval ? (now - schedule->origin) / schedule->interval + 1 : 0;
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

enum rt_lack rt_sampler_lack(const struct rt_sampler *sampler, const struct rt_port *port)
{
	const struct rt_sampled_port *sampled = rt_port_set_find(&sampler->port_set, port);

	if (sampled->reader.plan.inventory.error)
		return RT_LACKS_NAMES;
	if (!sampled->reader.plan.inventory.has_folders)
		return RT_LACKS_FOLDERS;
	return rt_sources_lack(&sampled->reader.sources, &rt_source_rxe) ? RT_LACKS_RXE_BYTES :
									   RT_LACKS_NOTHING;
}

int rt_sampler_unlisted(const struct rt_sampler *sampler, const struct rt_port *port,
			const char **what)
{
	const struct rt_inventory *inventory =
		&rt_port_set_find(&sampler->port_set, port)->reader.plan.inventory;

	*what = inventory->unlisted;
	return inventory->error;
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
	int err = sampler ? rt_port_set_close(&sampler->port_set, deadline, stuck, context) : 0;

	if (!err)
		free(sampler);
	return err;
}
