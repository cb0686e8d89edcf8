/* Stands in for libcore's sampler: it plays a history, in no time, to the real commands. */
#include "libcore/sample/sampler.h"

#include "libcore/counter/meter.h"
#include "tests/model/history.h"
#include "tests/unit/check.h"

#define BOOTED_NS (UINT64_C(1800000000) * RT_SEC)
#define START_NS (5000 * RT_SEC)
#define MAX_ITEMS (4 * MAX_HISTORY_PORTS + 1)

struct played_port {
	struct rt_port port;
	struct rt_counter counters[MODEL_COUNTERS + 1];
	enum model_counter ids[MODEL_COUNTERS];
	struct port_view described; /* what the port was like then */
	uint64_t present, values[MODEL_COUNTERS + 1];
	uint32_t ever_read;
	bool sampled;
	char old_name[RT_NAME_MAX];
};

struct rt_sampler {
	struct rt_stream stream;
	struct rt_sampler_config config;
	const char *host;
	unsigned tick, first_tick, last_tick, generations;
	struct played_port *ports[MAX_HISTORY_PORTS];
	struct played_port all[(MAX_TICKS + 1) * MAX_HISTORY_PORTS];
	struct rt_item items[MAX_ITEMS]; /* of the tick in hand */
	size_t n_items, given;
};

static const struct history *history;
static unsigned single_tick;

void sampler_play(const struct history *played, unsigned tick)
{
	history = played;
	single_tick = tick;
}

static struct rt_item *push(struct rt_sampler *sampler, enum rt_item_type type,
			    struct played_port *played)
{
	uint64_t mono_ns = START_NS + sampler->tick * history->interval_ns;
	struct rt_item *item = &sampler->items[sampler->n_items++];

	CHECK(sampler->n_items <= MAX_ITEMS);
	*item = (struct rt_item){ type,
				  played ? &played->port : NULL,
				  { sampler->tick - sampler->first_tick, mono_ns,
				    mono_ns + BOOTED_NS +
					    (uint64_t)history->clock_steps_ns[sampler->tick] } };
	return item;
}

static void choose_counters(struct rt_sampler *sampler, struct played_port *played)
{
	struct rt_port *port = &played->port;

	for (int id = 0; id < MODEL_COUNTERS; id++) {
		struct rt_counter counter = history_counter(id);
		enum rt_cadence cadence;

		if ((id == LATE_COMER && !played->described.has_late_comer) ||
		    (id >= WRITE_REQUESTS && played->described.unlisted))
			continue;
		cadence = sampler->config.want(sampler->config.context, &counter);
		if (cadence == RT_READ_NEVER)
			continue;
		counter.lane = cadence != RT_READ_TICK ? RT_LANE_SLOW :
			       id <= RX_PACKETS	       ? RT_LANE_TRAFFIC :
							 RT_LANE_EXTRA;
		played->ids[port->n_counters] = id;
		played->counters[port->n_counters++] = counter;
	}
	if (played->described.unlisted)
		played->counters[port->n_counters++] = rt_unread_counter();
	rt_port_index(port);
}

static void add_port(struct rt_sampler *sampler, unsigned index, const struct port_view *view)
{
	struct played_port *played = sampler->ports[index] = &sampler->all[sampler->generations];
	struct rt_port *port = &played->port;

	played->described = *view;
	*port = (struct rt_port){ .boot_id = "boot",
				  .link_layer = "InfiniBand",
				  .number = 1,
				  .generation = sampler->generations++,
				  .dev_index = view->dev_index,
				  .joined = sampler->tick > sampler->first_tick,
				  .counters = played->counters };
	RT_COPY(port->host, sampler->host);
	snprintf(port->device, sizeof(port->device), "mlx5_%u", view->name);
	snprintf(port->registration, sizeof(port->registration), "0x%08x", view->registration);
	if (history->has_guids)
		snprintf(port->guid, sizeof(port->guid), "0002:c903:0000:%04x", index + 1);
	choose_counters(sampler, played);
	push(sampler, RT_ITEM_ADDED, played);
}

static void follow_port(struct rt_sampler *sampler, unsigned index)
{
	const struct port_view *view = &history->views[sampler->tick][index];
	struct played_port *played = sampler->ports[index];
	bool vanished =
		played && (!view->present || view->registration != played->described.registration);

	if (played && !vanished && view->name != played->described.name) {
		played->described.name = view->name;
		RT_COPY(played->old_name, played->port.device);
		push(sampler, RT_ITEM_RENAMED, played)->text = played->old_name;
	}
	if (vanished || (played && view->has_late_comer != played->described.has_late_comer)) {
		push(sampler, RT_ITEM_REMOVED, played)->end =
			vanished ? RT_END_VANISHED : RT_END_DROPPED;
		sampler->ports[index] = NULL;
	}
	if (!sampler->ports[index] && view->present)
		add_port(sampler, index, view);
}

/* Slow counters take turns within the second. A port's first and last sample have them all. */
static bool is_due(const struct rt_sampler *sampler, const struct played_port *played, size_t id)
{
	return played->counters[id].lane != RT_LANE_SLOW || !played->sampled ||
	       sampler->tick == sampler->last_tick ||
	       (sampler->tick + played->ids[id]) % (RT_SEC / history->interval_ns) == 0;
}

static void sample_port(struct rt_sampler *sampler, struct played_port *played,
			const struct port_view *view)
{
	struct rt_sample *sample = &push(sampler, RT_ITEM_SAMPLE, played)->sample;

	played->present = 0;
	sample->present = &played->present;
	sample->values = played->values;
	sample->late = view->stalled;
	/* The ticks begin only when the wait for the baseline is over. */
	if (sample->late && !sample->tick && sampler->config.wait_for_baseline) {
		sample->mono_ns -= RT_MAX_BASELINE_NS;
		sample->wall_ns -= RT_MAX_BASELINE_NS;
	}
	for (int lane = 0; lane < RT_LANES; lane++)
		sample->stamp[lane] = sample->mono_ns;
	for (size_t id = 0; !sample->late && id < played->port.n_counters; id++) {
		uint32_t bit;

		if (played->port.role[RT_UNREAD] == (int)id || !is_due(sampler, played, id))
			continue;
		bit = 1U << played->ids[id];
		if (view->unreadable & bit) {
			sample->final_incomplete |=
				sampler->tick == sampler->last_tick && played->ever_read & bit;
			continue;
		}
		played->ever_read |= bit;
		played->values[id] = view->values[played->ids[id]];
		rt_bits_set(&played->present, id);
	}
	played->sampled |= !sample->late;
}

static void play_tick(struct rt_sampler *sampler)
{
	sampler->n_items = sampler->given = 0;
	for (unsigned i = 0; i < history->n_ports; i++)
		follow_port(sampler, i);
	for (unsigned i = 0; i < history->n_ports; i++)
		if (sampler->ports[i])
			sample_port(sampler, sampler->ports[i], &history->views[sampler->tick][i]);
	push(sampler, RT_ITEM_TICK, NULL);
}

static int next(struct rt_stream *stream, struct rt_item *item, uint64_t deadline)
{
	struct rt_sampler *sampler = rt_container_of(stream, struct rt_sampler, stream);

	(void)deadline;
	if (sampler->given == sampler->n_items) {
		if (sampler->tick == sampler->last_tick)
			return 0;
		sampler->tick++;
		play_tick(sampler);
	}
	*item = sampler->items[sampler->given++];
	if (item->type == RT_ITEM_RENAMED)
		snprintf(item->port->device, sizeof(item->port->device), "mlx5_%u",
			 rt_container_of(item->port, struct played_port, port)->described.name);
	return 1;
}

int rt_sampler_open(struct rt_sampler **out, struct rt_host *host,
		    const struct rt_sampler_config *config)
{
	struct rt_sampler *sampler = *out = calloc(1, sizeof(*sampler));
	bool once = config->mode == RT_MODE_ONCE;

	CHECK(sampler);
	CHECK(once || config->last_tick == history->ticks);
	sampler->stream.next = next;
	sampler->config = *config;
	sampler->host = host->name;
	sampler->tick = sampler->first_tick = once ? single_tick : 0;
	sampler->last_tick = once ? single_tick : history->ticks;
	play_tick(sampler);
	return 0;
}

struct rt_stream *rt_sampler_stream(struct rt_sampler *sampler)
{
	return &sampler->stream;
}

int rt_sampler_fd(struct rt_sampler *sampler)
{
	(void)sampler;
	return -ENOTSUP; /* next() never has to wait */
}

uint64_t rt_sampler_full_sample(struct rt_sampler *sampler, enum rt_window_edge edge)
{
	(void)sampler, (void)edge;
	check_failed(__FILE__, __LINE__, "a history is one window");
}

void rt_sampler_finish(struct rt_sampler *sampler)
{
	(void)sampler;
	CHECK(!"a history ends by its count of ticks");
}

size_t rt_sampler_ports(const struct rt_sampler *sampler)
{
	size_t count = 0;

	for (unsigned i = 0; i < history->n_ports; i++)
		count += sampler->ports[i] != NULL;
	return count;
}

struct rt_port *rt_sampler_port(const struct rt_sampler *sampler, size_t index)
{
	for (unsigned i = 0; i < history->n_ports; i++)
		if (sampler->ports[i] && !index--)
			return &sampler->ports[i]->port;
	return NULL;
}

const struct rt_inventory *rt_sampler_inventory(const struct rt_sampler *sampler,
						const struct rt_port *port)
{
	static const struct rt_inventory whole,
		unlisted = { .error = -EACCES, .unlisted = "hw_counters" };

	(void)sampler;
	return port->role[RT_UNREAD] < 0 ? &whole : &unlisted;
}

enum rt_lack rt_sampler_lack(const struct rt_sampler *sampler, const struct rt_port *port)
{
	(void)sampler;
	return port->role[RT_UNREAD] < 0 ? RT_LACKS_NOTHING : RT_LACKS_NAMES;
}

int rt_sampler_scan_error(const struct rt_sampler *sampler)
{
	(void)sampler;
	return 0;
}

void rt_sampler_explain(const struct rt_sampler *sampler, const struct rt_port *port, char *text,
			size_t size)
{
	(void)sampler, (void)port;
	rt_copy(text, size, "from a history");
}

int rt_sampler_close(struct rt_sampler *sampler, uint64_t deadline, rt_stuck_fn *stuck,
		     void *context)
{
	(void)deadline, (void)stuck, (void)context;
	free(sampler);
	return 0;
}
