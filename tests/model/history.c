#include "tests/model/history.h"

#include "libcore/counter/delta.h"
#include "tests/unit/check.h"

#define BIT(counter) (1U << (counter))
#define PMA_COUNTERS                                                                             \
	(BIT(TX_BYTES) | BIT(RX_BYTES) | BIT(TX_PACKETS) | BIT(RX_PACKETS) | BIT(SYMBOL_ERROR) | \
	 BIT(LINK_DOWNED) | BIT(XMIT_DISCARDS))
#define DRIVER_COUNTERS \
	(BIT(WRITE_REQUESTS) | BIT(SEQUENCE_ERRORS) | BIT(ICRC_ERRORS) | BIT(ECN_MARKS))
#define STATE_DOWN 1

/* A port as it really is. */
struct port {
	struct port_view view;
	uint32_t refused;      /* a bit for each counter that it never gives */
	uint32_t unwitnessed;  /* and for each whose clearing need not make anything fall */
	uint64_t words_per_ms; /* of traffic */
	unsigned stalled_for, away_for, failing_for;
};

struct world {
	struct history *history;
	struct truth *truth;
	struct port ports[MAX_HISTORY_PORTS];
	unsigned tick, names, registrations;
};

struct rt_counter history_counter(enum model_counter counter)
{
	static const char *const names[MODEL_COUNTERS] = {
		"tx_bytes",
		"rx_bytes",
		"tx_packets",
		"rx_packets",
		"link_state",
		"link_rate_mbps",
		"symbol_error",
		"link_downed",
		"port_xmit_discards",
		"rx_write_requests",
		"packet_seq_err",
		"rx_icrc_encapsulated",
		"np_ecn_marked_roce_packets",
		"vendor_level",
		"np_cnp_sent",
	};
	struct rt_counter described;

	rt_catalogue_describe(&described, names[counter],
			      PMA_COUNTERS & BIT(counter) ? RT_WIDTH_PMA : RT_WIDTH_NARROW);
	described.scale = counter <= RX_BYTES ? 4 : 1;
	return described;
}

static unsigned below(unsigned limit)
{
	return (unsigned)(check_random() % limit);
}

static void add(struct world *world, struct port *port, enum model_counter id, uint64_t steps)
{
	struct rt_counter counter = history_counter(id);
	uint64_t top = rt_counter_top(&counter), *value = &port->view.values[id];

	*value = counter.kind == RT_KIND_SATURATES ? MIN(*value + steps, top) :
						     (*value + steps) & top;
	world->truth->lossy |= steps && (rt_counter_saturated(&counter, *value) || !*value);
	/* A wrap that lands on 0 looks like a clear, or if it is the first reading, like no event.
	 */
	world->truth->erased |= steps && !*value && port->view.unreadable & BIT(id);
}

static void set_to_zero(struct port *port, uint32_t counters)
{
	for (int id = 0; id < MODEL_COUNTERS; id++)
		if (counters & BIT(id))
			port->view.values[id] = 0;
}

static void errors(struct world *world, struct port *port)
{
	add(world, port, below(2) ? SYMBOL_ERROR : ICRC_ERRORS, 1 + below(below(2) ? 3 : 900));
	world->truth->rose[ERRORS] = true;
}

static void retransmits(struct world *world, struct port *port)
{
	add(world, port, SEQUENCE_ERRORS, 1 + below(40));
	world->truth->rose[RETRANSMITS] = true;
}

static void flap(struct world *world, struct port *port)
{
	add(world, port, LINK_DOWNED, 1);
	port->view.values[LINK_STATE] = below(2) ? STATE_DOWN : RT_STATE_ACTIVE;
	world->truth->rose[ERRORS] = world->truth->rose[LINK_CHANGES] = true;
}

static void saturate(struct world *world, struct port *port)
{
	add(world, port, SYMBOL_ERROR, UINT16_MAX);
	world->truth->rose[ERRORS] = true;
}

static void clear(struct world *world, struct port *port)
{
	static const uint32_t choices[] = { PMA_COUNTERS, DRIVER_COUNTERS,
					    PMA_COUNTERS | DRIVER_COUNTERS };
	uint32_t counters = choices[below(RT_COUNT(choices))];

	set_to_zero(port, counters);
	world->truth->lossy = world->truth->cleared = true;
	world->truth->erased |= counters & port->unwitnessed;
}

static void errors_and_clear(struct world *world, struct port *port)
{
	(below(2) ? errors : retransmits)(world, port);
	clear(world, port);
}

/* When all of the RDMA stack is restarted, the kernel gives out the same index again. */
static void reload(struct world *world, struct port *port)
{
	port->view.registration = ++world->registrations;
	if (below(2))
		port->view.dev_index = port->view.registration;
	if (below(2))
		set_to_zero(port, PMA_COUNTERS | DRIVER_COUNTERS);
	world->truth->lossy = world->truth->rose[LINK_CHANGES] = true;
}

static void vanish(struct world *world, struct port *port)
{
	reload(world, port);
	port->away_for = 1 + below(MAX_TICKS);
}

static void rename_port(struct world *world, struct port *port)
{
	port->view.name = world->names++;
	world->truth->renamed = true;
}

static void stall(struct world *world, struct port *port)
{
	(void)world;
	port->stalled_for = 1 + below(6);
}

static void fail_reads(struct world *world, struct port *port)
{
	static const enum model_counter choices[] = { SYMBOL_ERROR, SEQUENCE_ERRORS, ICRC_ERRORS };

	/* One that fails at both ends would be taken for one that the device always refuses. */
	if (port->failing_for ||
	    (world->tick &&
	     world->history->views[0][port - world->ports].unreadable != port->refused))
		return;
	port->view.unreadable |= BIT(choices[below(RT_COUNT(choices))]);
	port->failing_for = 1 + below(world->tick ? 6 : world->history->ticks - 1);
}

static void gain_counter(struct world *world, struct port *port)
{
	port->view.has_late_comer = true;
	port->view.unlisted = false;
	world->truth->lossy = true;
}

static const struct event {
	const char *name;
	void (*happen)(struct world *world, struct port *port);
} events[] = {
	{ "errors", errors },
	{ "retransmits", retransmits },
	{ "flap", flap },
	{ "saturation", saturate },
	{ "clear", clear },
	{ "errors, then a clear", errors_and_clear },
	{ "reload", reload },
	{ "vanishes", vanish },
	{ "rename", rename_port },
	{ "stall", stall },
	{ "failing reads", fail_reads },
	{ "a new counter", gain_counter },
};

static void tell(struct world *world, const struct port *port, const char *what)
{
	char *story = world->history->story;
	size_t length = strlen(story);

	snprintf(story + length, sizeof(world->history->story) - length,
		 "# tick %u, port %td: %s\n", world->tick, port - world->ports, what);
}

static void plug_in(struct world *world, struct port *port)
{
	*port = (struct port){ .unwitnessed = PMA_COUNTERS | DRIVER_COUNTERS };
	port->view.name = world->names++;
	port->view.dev_index = port->view.registration = ++world->registrations;
	port->view.values[LINK_STATE] = RT_STATE_ACTIVE;
	port->view.values[LINK_RATE] = 400000;
	port->view.unreadable = port->refused = below(4) ? 0 : BIT(XMIT_DISCARDS);
	port->words_per_ms = below(4) ? below(6000000) : 0;
}

/* A port that has been in use for long, and has had its faults. */
static void age(struct world *world, struct port *port)
{
	uint64_t *values = port->view.values;

	for (int id = TX_BYTES; id <= RX_PACKETS; id++)
		values[id] = (UINT64_C(1) << 44) + (check_random() >> 20);
	values[WRITE_REQUESTS] = 1 + below(UINT32_MAX);
	values[ECN_MARKS] = 1 + below(1000000);
	values[SYMBOL_ERROR] = below(2) * below(20);
	values[LINK_DOWNED] = below(2) * below(20);
	values[ICRC_ERRORS] = below(2) * below(20);
	values[SEQUENCE_ERRORS] =
		below(2) ? UINT32_MAX - below(30) : below(2) * below(UINT32_MAX - 9999);
	port->unwitnessed = 0;
	if (!below(6)) {
		tell(world, port, "has never been congested");
		values[ECN_MARKS] = 0;
		port->unwitnessed = DRIVER_COUNTERS;
	}
	if (!below(30)) {
		tell(world, port, "link_downed is saturated");
		add(world, port, LINK_DOWNED, UINT8_MAX);
	}
}

static void begin(struct world *world, struct port *port)
{
	plug_in(world, port);
	if (below(6))
		age(world, port);
	else
		tell(world, port, "has never been used");
	if (!below(25)) {
		tell(world, port, "stall");
		stall(world, port);
	} else if (!below(25)) {
		tell(world, port, "failing reads");
		fail_reads(world, port);
	} else if (!below(25)) {
		tell(world, port, "hw_counters cannot be listed");
		port->view.unlisted = world->truth->lossy = true;
	}
}

static void pass_interval(struct world *world, struct port *port, unsigned one_in)
{
	uint64_t words = port->words_per_ms * (world->history->interval_ns / RT_MS);

	port->stalled_for -= port->stalled_for > 0;
	port->away_for -= port->away_for > 0;
	if (port->failing_for && !--port->failing_for)
		port->view.unreadable = port->refused;
	if (!port->away_for && !below(one_in)) {
		const struct event *event = &events[below(RT_COUNT(events))];

		tell(world, port, event->name);
		event->happen(world, port);
	}
	for (int id = TX_BYTES; id <= RX_PACKETS; id++)
		add(world, port, id, id <= RX_BYTES ? words : words / 1024);
	add(world, port, WRITE_REQUESTS, words / 64);
	port->view.values[VENDOR_GAUGE] = below(1000);
}

static void show(struct world *world, unsigned index)
{
	struct port *port = &world->ports[index];
	struct port_view *view = &world->history->views[world->tick][index];

	*view = port->view;
	view->present = !port->away_for;
	view->stalled = port->stalled_for;
	/* In between, the next reading makes up for one that is missing. */
	if (!world->tick || world->tick == world->history->ticks)
		world->truth->lossy |= view->stalled || view->unreadable != port->refused;
}

void history_invent(struct history *history)
{
	struct world world = { history, &history->truth };
	unsigned one_in, join_at;

	*history = (struct history){ .n_ports = 1 + below(MAX_HISTORY_PORTS - 1),
				     .ticks = 4 + below(MAX_TICKS - 3),
				     .interval_ns = below(2) ? RT_SEC : RT_SEC / 4,
				     .has_guids = below(4) };
	one_in = 1 + history->ticks * history->n_ports / (1 + below(4));
	join_at = below(8) ? 0 : 1 + below(history->ticks - 1);
	for (unsigned i = 0; i < history->n_ports; i++) {
		begin(&world, &world.ports[i]);
		show(&world, i);
	}
	for (world.tick = 1; world.tick <= history->ticks; world.tick++) {
		history->clock_steps_ns[world.tick] =
			history->clock_steps_ns[world.tick - 1] +
			(below(3) ? 0 : (int64_t)below(RT_SEC) - 500000000);
		for (unsigned i = 0; i < history->n_ports; i++) {
			pass_interval(&world, &world.ports[i], one_in);
			show(&world, i);
		}
		if (world.tick == join_at) {
			plug_in(&world, &world.ports[history->n_ports]);
			tell(&world, &world.ports[history->n_ports], "is plugged in");
			show(&world, history->n_ports++);
			history->truth.joined = true;
		}
	}
}
