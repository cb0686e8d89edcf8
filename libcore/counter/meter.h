/*
 * Turns a port's samples into deltas, each against that counter's own last reading, and adds them
 * up. Every command gets a counter's rise from here, so that all reach the same verdict.
 */
#pragma once

#include "libcore/counter/delta.h"

/* Slow counters are read once a second. An older reading than this says nothing of now. */
#define RT_SLOW_MAX_AGE_NS (1600 * RT_MS)
/* The side lane is read every second if a user has asked for it, and otherwise this often. */
#define RT_SIDE_PERIOD_NS (5 * RT_SEC)
/* A port that gives its first sample later than this has missed the start of the window. */
#define RT_MAX_BASELINE_NS (1600 * RT_MS)

static inline uint64_t rt_max_age_ns(const struct rt_counter *counter)
{
	return RT_SLOW_MAX_AGE_NS + (counter->lane == RT_LANE_SIDE ? RT_SIDE_PERIOD_NS : 0);
}

struct rt_reading {
	uint64_t raw, stamp;
	struct rt_delta delta; /* a level's is 1 if it changed, else 0 */
	struct rt_delta total; /* of all its deltas */
	bool seen;
	bool plain; /* a higher value needs no further checks */

	/* To tell clears from wraps and from light traffic. */
	bool block_cleared;	/* another counter of its block has fallen since this reading */
	bool expected_is_least; /* the true rate is not known, and may be far higher */
	unsigned suspect_intervals;
	double peak_per_ns, expected_per_ns;
};

struct rt_meter {
	const struct rt_port *port;
	struct rt_reading *readings;
	uint32_t departures; /* how often the device has gone away */
	bool traffic_only;   /* the latest sample had RT_TRAFFIC_ONLY */
	bool late;	     /* the latest sample was */
	bool missed_start;   /* its first answer came after RT_MAX_BASELINE_NS */
	uint64_t *fresh;     /* the counters that the latest sample had */
	uint64_t dt_ns;	   /* between the last two samples; 0 if the latest was late or the first */
	uint64_t asked;	   /* the time of its first sample, late or not */
	uint64_t answered; /* when the port last did */
	uint64_t samples, now; /* how many it has had, and the time of the latest */
};

int rt_meter_init(struct rt_meter *meter, const struct rt_port *port);
void rt_meter_free(struct rt_meter *meter);
void rt_meter_update(struct rt_meter *meter, const struct rt_sample *sample);

/* Before rt_meter_end(): whether the counter's latest reading is its value at the end. */
bool rt_meter_stands_at_end(const struct rt_meter *meter, size_t id, enum rt_end end);
/*
 * Closes the window, as if with one more sample. Nothing rises in it, but each counter that was not
 * followed to the end gets a delta that is not exact.
 */
void rt_meter_end(struct rt_meter *meter, enum rt_end end);
/* After rt_meter_end(): makes each counter's delta its rise over the whole window. */
void rt_meter_take_totals(struct rt_meter *meter);

/* The delta that the latest sample gave counter `id`, which may be RT_NO_COUNTER; or NULL. */
static inline const struct rt_delta *rt_meter_delta(const struct rt_meter *meter, int id)
{
	return id >= 0 && rt_bits_test(meter->fresh, (size_t)id) &&
			       meter->readings[id].delta.status != RT_STATUS_UNKNOWN ?
		       &meter->readings[id].delta :
		       NULL;
}

/* A counter that has been read before, and this time was not. One that never was is left out. */
static inline bool rt_meter_misses(const struct rt_meter *meter, size_t id)
{
	const struct rt_reading *reading = &meter->readings[id];

	if (meter->port->role[RT_UNREAD] == (int)id)
		return true;
	if (!reading->seen || rt_meter_delta(meter, (int)id))
		return false;
	/* A link that is down has no rate, but it always has a state. */
	return !rt_is_level(&meter->port->counters[id]) ||
	       (meter->port->role[RT_LINK_STATE] == (int)id &&
		meter->now > reading->stamp + RT_SLOW_MAX_AGE_NS);
}

/* A gauge's raw value, if the latest sample read it. `id` may be RT_NO_COUNTER. */
static inline bool rt_meter_gauge(const struct rt_meter *meter, int id, uint64_t *raw)
{
	if (id < 0 || !meter->dt_ns || !rt_bits_test(meter->fresh, (size_t)id))
		return false;
	*raw = meter->readings[id].raw;
	return true;
}

/* The link's state or rate, which is read once a second and stands until the next is due. */
static inline bool rt_meter_level(const struct rt_meter *meter, enum rt_role role, uint64_t *level)
{
	int id = meter->port->role[role], state = meter->port->role[RT_LINK_STATE];

	if (role == RT_LINK_RATE && state >= 0 && meter->readings[state].raw == RT_STATE_DOWN)
		return false;
	if (id < 0 || !meter->readings[id].seen ||
	    meter->now > meter->readings[id].stamp + RT_SLOW_MAX_AGE_NS)
		return false;
	*level = meter->readings[id].raw;
	return true;
}

/* Whether the port does not even give its state. Its other refusals then mean nothing. */
static inline bool rt_meter_silent(const struct rt_meter *meter)
{
	return meter->port->role[RT_LINK_STATE] >= 0 &&
	       !rt_meter_level(meter, RT_LINK_STATE, &(uint64_t){ 0 });
}
