/* Whether a counter's readings reach both ends of a stream. If not, its rise is unknown. */
#pragma once

#include "libcore/counter/types.h"

/* Slow counters are read once a second; a reading that has outlived its turn says nothing of now.
 */
#define RT_LEVEL_LIFE (1600 * RT_MS)

/* How a port's stream began. All zeros until it has. */
struct rt_outset {
	uint64_t mono_ns;
	bool baseline; /* with a try at every counter */
};

static inline struct rt_outset rt_outset_of(const struct rt_sample *first)
{
	return (struct rt_outset){ first->mono_ns, !first->tick && !first->late };
}

/* Whether a counter that is first read in `sample` may have risen unseen since the outset. */
static inline bool rt_reading_tardy(const struct rt_outset *outset, const struct rt_port *port,
				    const struct rt_sample *sample, size_t id)
{
	if (!sample->values[id] || port->counters[id].kind == RT_KIND_LEVEL)
		return false;
	return port->joined ||
	       sample->mono_ns > outset->mono_ns + (outset->baseline ? 0 : RT_LEVEL_LIFE);
}

/* Whether a counter last read at `stamp`, and not in a final `latest`, ends as unknown. */
static inline bool rt_reading_lapsed(uint64_t stamp, const struct rt_sample *latest)
{
	return latest->short_end || latest->late || latest->mono_ns > stamp + 2 * RT_LEVEL_LIFE;
}
