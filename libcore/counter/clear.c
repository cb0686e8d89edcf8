#include "libcore/counter/clear.h"

#include "libcore/counter/catalogue.h"

#define MAX_BYTES_PER_NS 200 /* 1.6 Tb/s */
#define MAX_SUSPECT_INTERVALS 300
#define MARGIN 1.25 /* by which traffic may vary, and still be the same traffic */

enum {
	BLOCK_PMA = 1,	  /* counters/ and counters_ext/ */
	BLOCK_DRIVER = 2, /* hw_counters and ethtool */
	BLOCK_KERNEL = 4, /* what the kernel itself counts of a netdev or a PCI device */
};

static bool is_total(const struct rt_port *port, size_t id)
{
	for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++)
		if (port->role[role] == (int)id)
			return true;
	return false;
}

/* Stored files do not say where a counter was read, so this goes by its name and unit. */
static rt_blocks block_of(const struct rt_port *port, size_t id)
{
	const char *name = port->counters[id].name;
	int bytes = MAX(port->role[RT_TX_BYTES], port->role[RT_RX_BYTES]);

	if (rt_role_of(rt_base_name(name)) == RT_CARRIER_DOWNS || strstr(name, "pcie_aer_"))
		return BLOCK_KERNEL;
	/* Only the PMA counts traffic in words. */
	if (is_total(port, id))
		return bytes >= 0 && port->counters[bytes].scale == 4 ? BLOCK_PMA : BLOCK_DRIVER;
	return rt_pma_field(name) || strncmp(name, "port_", 5) == 0 ? BLOCK_PMA : BLOCK_DRIVER;
}

static double value_of(const struct rt_counter *counter, const struct rt_reading *reading)
{
	return (double)reading->raw * counter->scale;
}

/* Whether the counter could have climbed from 0 to its present value in its last interval. */
static bool could_have_restarted(const struct rt_counter *counter, const struct rt_reading *reading)
{
	return value_of(counter, reading) <=
	       MAX_BYTES_PER_NS * ((double)reading->delta.dt_ns + (double)RT_MS);
}

/* The difference of the two readings stays as a lower bound, but a wrap's does not. */
static void doubt(struct rt_reading *reading)
{
	if (reading->delta.status == RT_STATUS_WRAPPED) {
		reading->total.value -= reading->delta.value;
		reading->delta.value = 0;
	}
	reading->delta.status = RT_STATUS_RESET;
	rt_delta_add(&reading->total, &(struct rt_delta){ .status = RT_STATUS_RESET });
}

/* A tool that has cleared once may do so in every interval, and then nothing need ever fall. */
static void suspect(const struct rt_counter *counter, struct rt_reading *reading,
		    const struct rt_delta *previous)
{
	double least; /* the rate, if it was cleared at the very start of the interval */

	if (counter->class != RT_CLASS_TRAFFIC || !reading->delta.dt_ns)
		return;
	least = value_of(counter, reading) / (double)reading->delta.dt_ns;
	if (!reading->suspect_intervals) {
		reading->expected_per_ns =
			rt_delta_has_rate(previous) ? rt_delta_per_ns(previous) : 0;
		reading->expected_is_least = false;
	}
	reading->expected_is_least |= least > MARGIN * reading->expected_per_ns;
	reading->expected_per_ns = MAX(reading->expected_per_ns, least);
	reading->suspect_intervals = MAX_SUSPECT_INTERVALS;
	reading->plain = false;
}

/* Such a counter would hold less than one interval's traffic, and seem to rise very little. */
static void check_suspect(const struct rt_counter *counter, struct rt_reading *reading)
{
	double expected = reading->expected_per_ns * (double)reading->delta.dt_ns;

	reading->suspect_intervals--;
	if (!rt_delta_exact(&reading->delta) || !reading->delta.value)
		return;
	if (!could_have_restarted(counter, reading) ||
	    (value_of(counter, reading) > MARGIN * expected &&
	     (!reading->expected_is_least || (double)reading->delta.value >= expected / 2)))
		reading->suspect_intervals = 0;
	else
		doubt(reading);
}

static void share_doubt(const struct rt_counter *counter, struct rt_reading *reading)
{
	enum rt_status status = reading->delta.status;

	if (status == RT_STATUS_UNKNOWN || status == RT_STATUS_WRAPPED ||
	    (status == RT_STATUS_OK && could_have_restarted(counter, reading)))
		doubt(reading);
}

/* Whether a counter's fall is evidence that its block was cleared. */
static bool shows_clear(const struct rt_counter *counter, const struct rt_reading *reading,
			const struct rt_reading *previous)
{
	/* One that we do not know may be a gauge, which falls by itself. */
	if (counter->class == RT_CLASS_OTHER)
		return rt_catalogue_knows(counter->name);
	/* A 32-bit count of messages goes all the way round within minutes. */
	return counter->class != RT_CLASS_TRAFFIC ||
	       !rt_could_have_wrapped(counter, previous->raw, reading->raw, reading->delta.dt_ns);
}

rt_blocks rt_clear_check(struct rt_meter *meter, size_t id, const struct rt_reading *previous)
{
	const struct rt_counter *counter = &meter->port->counters[id];
	struct rt_reading *reading = &meter->readings[id];
	bool block_cleared = reading->block_cleared;

	reading->block_cleared = false;
	if (reading->delta.status == RT_STATUS_RESET) {
		if (!shows_clear(counter, reading, previous))
			return 0;
		suspect(counter, reading, &previous->delta);
		return block_of(meter->port, id);
	}
	if (block_cleared)
		share_doubt(counter, reading);
	if (reading->suspect_intervals)
		check_suspect(counter, reading);
	return 0;
}

void rt_clear_spread(struct rt_meter *meter, rt_blocks cleared)
{
	const struct rt_port *port = meter->port;

	for (size_t id = 0; id < port->n_counters; id++) {
		struct rt_reading *reading = &meter->readings[id];

		if (rt_is_level(&port->counters[id]) || !(block_of(port, id) & cleared))
			continue;
		if (rt_bits_test(meter->fresh, id)) {
			share_doubt(&port->counters[id], reading);
		} else {
			reading->block_cleared = true;
			reading->plain = false;
		}
	}
}
