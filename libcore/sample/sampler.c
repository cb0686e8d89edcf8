/* The merger: puts the readers' samples in order, on the caller's thread. */
#include "libcore/sample/crew.h"

#define GRACE (100 * RT_MS)
#define BATCH (10 * RT_MS) /* ticks shorter than this are collected together */
#define RESCAN RT_SEC
#define RESCAN_SOON (200 * RT_MS)

enum phase {
	START,
	ANNOUNCE,
	COLLECT,
	EMIT,
	CLOSE_TICK,
	ENDED
};

struct rt_sampler {
	struct rt_stream stream;
	struct rt_crew crew;
	enum phase phase;
	size_t cursor; /* the member that the phase has reached */
	uint64_t tick, wall_offset;
	uint64_t started, next_rescan, next_batch;
	uint64_t finish_by; /* 0 until the last tick has been ordered */
	size_t budget;	    /* back to back: bytes left of this member's turn, plus one */
	bool pressed;	    /* back to back: a ring was filling up, so there is no time to nap */
	struct rt_member *lender;
	size_t lent; /* the bytes of its ring that the last item points to */
	char old_name[RT_NAME_MAX];
	uint64_t nothing[RT_MAX_COUNTERS / 64];
};

static const struct rt_record *head(struct rt_member *member)
{
	const void *record;

	return rt_spsc_peek(member->reader.ring, &record) > 0 ? record : NULL;
}

static uint64_t tick_time(const struct rt_sampler *sampler, uint64_t tick)
{
	return sampler->crew.schedule.origin + tick * sampler->crew.schedule.interval;
}

static bool back_to_back(const struct rt_sampler *sampler)
{
	return !sampler->crew.schedule.interval && sampler->tick;
}

/* A port that is still in an earlier read does not hold up the others for a whole interval again.
 */
static uint64_t closing_time(const struct rt_sampler *sampler, const struct rt_member *member)
{
	const struct rt_schedule *schedule = &sampler->crew.schedule;
	uint64_t busy_since = member->reader.busy_since;
	bool stuck = busy_since &&
		     busy_since + schedule->interval / 2 < tick_time(sampler, sampler->tick);

	if (sampler->finish_by && (sampler->tick >= schedule->last_tick || !stuck))
		return sampler->finish_by;
	if (!sampler->tick)
		return sampler->started + GRACE + sampler->crew.members.count * RT_MS;
	return tick_time(sampler, sampler->tick) + (stuck ? GRACE : MAX(schedule->interval, GRACE));
}

/* Drops answers to closed ticks that a newer one has overtaken: that one's delta spans them. */
static const struct rt_record *current(struct rt_sampler *sampler, struct rt_member *member)
{
	struct rt_spsc *ring = member->reader.ring;
	const struct rt_record *record;

	while ((record = head(member)) && record->tick < sampler->tick && member->sampled &&
	       rt_spsc_find_data(ring) == 0 && ring->reader.available > record->size)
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
		const struct rt_record *record = current(sampler, member);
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
	    (rt_sleep_until(MIN(tick_time(sampler, sampler->tick), deadline)) ||
	     rt_now() < tick_time(sampler, sampler->tick)))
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
		const struct rt_record *record = head(members->all[i]);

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
	     now < tick_time(sampler, sampler->tick) + 2 * MAX(schedule->interval, GRACE)))
		return false;
	if (next == RT_NEVER)
		next = (now - schedule->origin) / schedule->interval;
	sampler->tick = MAX(sampler->tick + 1, next);
	return true;
}

/* Two jobs may read one file: for a total every tick, and for itself once a second. */
static bool told_already(const struct rt_plan *plan, const struct rt_input *input)
{
	for (const struct rt_job *job = plan->jobs; job < plan->jobs + plan->n_jobs; job++)
		for (const struct rt_input *twin = job->inputs; twin < job->inputs + job->n_inputs;
		     twin++)
			if (twin != input && twin->native == input->native && twin->reported)
				return true;
	return false;
}

/* One item for each job and error, the first time that its counters fail. */
static bool yield_fault(struct rt_member *member, struct rt_item *item)
{
	const struct rt_plan *plan = &member->reader.plan;
	uint32_t faults =
		atomic_load_explicit(&member->reader.sources.faults, memory_order_acquire);

	if (rt_likely(faults == member->faults_seen))
		return false;
	*item = (struct rt_item){ .type = RT_ITEM_FAULT, .port = plan->port };
	for (const struct rt_job *job = plan->jobs; job < plan->jobs + plan->n_jobs; job++) {
		for (struct rt_input *input = job->inputs; input < job->inputs + job->n_inputs;
		     input++) {
			int error = input->error;

			if (!error || input->reported || (item->count && error != item->error))
				continue;
			input->reported = true;
			if (told_already(plan, input))
				continue;
			item->error = error;
			item->text = item->count++ ? item->text : input->native->name;
		}
	}
	if (!item->count)
		member->faults_seen = faults;
	return item->count;
}

static void yield_sample(struct rt_sampler *sampler, struct rt_member *member,
			 const struct rt_record *record, struct rt_item *item)
{
	struct rt_port *port = member->reader.plan.port;
	struct rt_sample *sample = &item->sample;

	item->type = RT_ITEM_SAMPLE;
	item->port = port;
	if (record) {
		sample->tick = back_to_back(sampler) ? record->tick : sampler->tick;
		sample->mono_ns = record->mono_ns;
		memcpy(sample->stamp, record->stamp, sizeof(sample->stamp));
		sample->present = record->words;
		sample->values = record->words + rt_bits_words(port->n_counters);
		sample->missed = member->last_tick || (member->sampled && !port->joined) ?
					 record->tick - member->last_tick - 1 :
					 0;
		sample->late = false;
		sample->short_end = record->short_end;
		sample->failed = record->failed;
		member->last_tick = record->tick;
		member->sampled = true;
		member->ended = record->last;
		sampler->lender = member;
		sampler->lent = record->size;
	} else {
		*sample = (struct rt_sample){
			.tick = sampler->tick,
			.mono_ns = MIN(tick_time(sampler, sampler->tick), rt_now()),
			.present = sampler->nothing,
			.values = sampler->nothing,
			.late = true,
		};
	}
	member->last_mono = sample->mono_ns = MAX(sample->mono_ns, member->last_mono + 1);
	sample->wall_ns = sample->mono_ns + sampler->wall_offset;
}

static bool emit_in_order(struct rt_sampler *sampler, struct rt_item *item)
{
	while (sampler->cursor < sampler->crew.members.count) {
		struct rt_member *member = sampler->crew.members.all[sampler->cursor];
		const struct rt_record *record = current(sampler, member);

		if (record && record->tick > sampler->tick)
			record = NULL;
		if (member->reader.sources.removed &&
		    atomic_exchange(&member->reader.sources.removed, 0))
			sampler->next_rescan = 0;
		else if (yield_fault(member, item))
			return true;
		sampler->cursor++;
		if (member->ended)
			continue;
		yield_sample(sampler, member, record, item);
		return true;
	}
	return false;
}

/* Each ring has a turn, which is as long as what it held when the turn began. */
static bool emit_back_to_back(struct rt_sampler *sampler, struct rt_item *item)
{
	for (; sampler->cursor < sampler->crew.members.count;
	     sampler->cursor++, sampler->budget = 0) {
		struct rt_member *member = sampler->crew.members.all[sampler->cursor];
		struct rt_spsc *ring = member->reader.ring;
		const struct rt_record *record;

		if (!sampler->budget) {
			if (member->reader.sources.removed &&
			    atomic_exchange(&member->reader.sources.removed, 0))
				sampler->next_rescan = 0;
			else if (yield_fault(member, item))
				return true;
			rt_spsc_find_data(ring);
			sampler->budget = ring->reader.available + 1;
			sampler->pressed |= sampler->budget > ring->map.size / 2;
		}
		if (sampler->budget > 1 && (record = head(member))) {
			sampler->budget -= record->size;
			yield_sample(sampler, member, record, item);
			return true;
		}
	}
	return false;
}

static bool announce(struct rt_sampler *sampler, struct rt_item *item)
{
	for (; sampler->cursor < sampler->crew.members.count; sampler->cursor++) {
		struct rt_member *member = sampler->crew.members.all[sampler->cursor];
		struct rt_item news = { .port = member->reader.plan.port };

		if (!member->announced) {
			member->announced = true;
			news.port->joined = sampler->tick > 0;
			news.type = RT_ITEM_ADDED;
		} else if (member->old_name[0]) {
			RT_COPY(sampler->old_name, member->old_name);
			member->old_name[0] = '\0';
			news.type = RT_ITEM_RENAMED;
			news.text = sampler->old_name;
		} else if (member->leaving) {
			news.type = RT_ITEM_REMOVED;
			news.vanished = member->vanished;
			news.sample.tick = sampler->tick;
			news.sample.mono_ns = rt_now();
			news.sample.wall_ns = news.sample.mono_ns + sampler->wall_offset;
			rt_crew_retire(&sampler->crew, sampler->cursor);
		} else {
			continue;
		}
		*item = news;
		return true;
	}
	return false;
}

static bool all_ended(const struct rt_sampler *sampler)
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

		if (!member->ended && (head(member) || !given_up))
			return false;
	}
	return true;
}

static void enter(struct rt_sampler *sampler, enum phase phase)
{
	sampler->phase = phase;
	sampler->cursor = 0;
}

static void start(struct rt_sampler *sampler)
{
	struct rt_crew *crew = &sampler->crew;

	sampler->started = crew->schedule.origin = rt_now();
	sampler->next_rescan = sampler->started + RESCAN;
	if (crew->schedule.once)
		sampler->finish_by = sampler->started + crew->config.timeout_ns;
	rt_crew_order(crew, RT_ORDER_BASELINE);
}

/* The ticks count from the baseline, unless that took so long that the first would be missed. */
static void start_ticking(struct rt_sampler *sampler)
{
	struct rt_schedule *schedule = &sampler->crew.schedule;
	uint64_t now = rt_now();

	if (sampler->crew.order >= RT_ORDER_RUN)
		return;
	if (now - schedule->origin > schedule->interval / 4)
		schedule->origin = now;
	rt_crew_order(&sampler->crew, RT_ORDER_RUN);
}

/* Returns 0 when there is a tick to emit. */
static int await_tick(struct rt_sampler *sampler, uint64_t deadline)
{
	if (back_to_back(sampler)) {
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

/* Returns whether it has looked at the devices again. */
static bool rescan_if_due(struct rt_sampler *sampler)
{
	uint64_t now = rt_now();

	if (now < sampler->next_rescan || sampler->finish_by || !sampler->tick)
		return false;
	rt_crew_rescan(&sampler->crew);
	sampler->next_rescan = now + (sampler->crew.newcomers ? RESCAN_SOON : RESCAN);
	return true;
}

static int next(struct rt_stream *stream, struct rt_item *item, uint64_t deadline)
{
	struct rt_sampler *sampler = rt_container_of(stream, struct rt_sampler, stream);
	int err;

	if (sampler->lender)
		rt_spsc_consume(sampler->lender->reader.ring, sampler->lent);
	sampler->lender = NULL;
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
			if (!rt_nursery_alive(sampler->crew.nursery))
				return -ECHILD;
			if (rescan_if_due(sampler)) {
				enter(sampler, ANNOUNCE);
				break;
			}
			err = await_tick(sampler, sampler->finish_by || !sampler->tick ?
							  deadline :
							  MIN(deadline, sampler->next_rescan));
			if (err > 0) {
				struct rt_member *member =
					sampler->crew.members.all[sampler->cursor];

				yield_sample(sampler, member, head(member), item);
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
			if ((back_to_back(sampler) ? emit_back_to_back : emit_in_order)(sampler,
											item))
				return 1;
			*item = (struct rt_item){ .type = RT_ITEM_TICK,
						  .sample.tick = sampler->tick };
			enter(sampler, CLOSE_TICK);
			return 1;
		case CLOSE_TICK:
			sampler->tick++;
			enter(sampler, all_ended(sampler) ? ENDED : COLLECT);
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
	err = rt_crew_open(&sampler->crew, host, config);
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
	struct rt_schedule *schedule = &sampler->crew.schedule;
	uint64_t now;

	if (sampler->finish_by)
		return;
	if (sampler->phase == START) {
		start(sampler);
		enter(sampler, ANNOUNCE);
	}
	start_ticking(sampler);
	now = rt_now();
	sampler->finish_by = now + sampler->crew.config.timeout_ns;
	schedule->last_tick =
		schedule->interval ? (now - schedule->origin) / schedule->interval + 1 : 0;
	rt_crew_order(&sampler->crew, RT_ORDER_FINISH);
}

size_t rt_sampler_ports(const struct rt_sampler *sampler)
{
	return sampler->crew.members.count;
}

struct rt_port *rt_sampler_port(const struct rt_sampler *sampler, size_t index)
{
	return sampler->crew.members.all[index]->reader.plan.port;
}

enum rt_lack rt_sampler_lack(const struct rt_sampler *sampler, const struct rt_port *port)
{
	const struct rt_member *member = rt_crew_find(&sampler->crew, port);

	if (member->unnamed)
		return RT_LACKS_NAMES;
	if (!member->reader.plan.inventory.has_folders)
		return RT_LACKS_FOLDERS;
	return member->uncounted ? RT_LACKS_RXE_BYTES : RT_LACKS_NOTHING;
}

void rt_sampler_explain(const struct rt_sampler *sampler, const struct rt_port *port, char *text,
			size_t size)
{
	rt_crew_explain(&sampler->crew, rt_crew_find(&sampler->crew, port), text, size);
}

int rt_sampler_close(struct rt_sampler *sampler, uint64_t deadline, rt_stuck_fn *stuck,
		     void *context)
{
	int err = sampler ? rt_crew_close(&sampler->crew, deadline, stuck, context) : 0;

	if (!err)
		free(sampler);
	return err;
}
