#include "libcore/analysis/summary.h"

#define BUSY_SHARE 0.01

static void add_to_profile(struct rt_summary *summary, uint64_t bytes, uint64_t ns)
{
	if (rt_unlikely(summary->bin_ns[summary->bin] >= summary->bin_width)) {
		if (!summary->bin_width) {
			summary->bin_width = ns / 2 + 1;
		} else if (++summary->bin == RT_PROFILE_BINS) {
			for (size_t bin = 0; bin < RT_PROFILE_BINS; bin++) {
				bool used = bin < RT_PROFILE_BINS / 2;

				summary->bin_bytes[bin] =
					used ? summary->bin_bytes[2 * bin] +
							summary->bin_bytes[2 * bin + 1] :
					       0;
				summary->bin_ns[bin] =
					used ? summary->bin_ns[2 * bin] +
							summary->bin_ns[2 * bin + 1] :
					       0;
			}
			summary->bin = RT_PROFILE_BINS / 2;
			summary->bin_width = summary->bin_ns[0];
		}
	}
	summary->bin_bytes[summary->bin] += bytes;
	summary->bin_ns[summary->bin] += ns;
}

int rt_segment_add(struct rt_summary_segment *segment, const struct rt_sample *sample)
{
	struct rt_summary *summary = segment->summary;
	int rate = segment->meter.port->role[RT_LINK_RATE];
	uint64_t bytes = 0, ns = 0;
	bool busy = false;

	if (rt_unlikely(sample->mono_ns < segment->meter.now))
		return -ERANGE;
	summary->missed += sample->missed;
	segment->unanswered = sample->late ? segment->unanswered + (sample->tick != 0) : 0;
	rt_meter_update(&segment->meter, sample);
	if (sample->late)
		return 0;
	summary->samples++;
	summary->wall_ns = sample->wall_ns;
	if (rate >= 0 && rt_unlikely(rt_bits_test(sample->present, (size_t)rate)))
		segment->busy_gbps = (double)sample->values[rate] / 1000 * BUSY_SHARE;
#pragma GCC unroll 2
	for (int side = 0; side < 2; side++) {
		const struct rt_delta *delta = rt_meter_delta(
			&segment->meter, segment->meter.port->role[RT_TX_BYTES + side]);
		struct rt_flow *flow = &summary->flows[side];
		double gbps;

		if (rt_unlikely(!delta || !rt_delta_has_rate(delta)))
			continue;
		gbps = delta->value ? rt_delta_gbps(delta) : 0;
		if (rt_histogram_add(&flow->gbps, gbps, delta->dt_ns))
			return -ENOMEM;
		flow->bytes += delta->value;
		flow->ns += ns = delta->dt_ns;
		bytes = MAX(bytes, delta->value);
		if (segment->busy_gbps > 0 && gbps > segment->busy_gbps) {
			flow->busy_bytes += delta->value;
			flow->busy_ns += ns;
			busy = true;
		}
	}
	if (!ns)
		return 0;
	add_to_profile(summary, bytes, ns);
	summary->judged_ns += segment->busy_gbps > 0 ? ns : 0;
	summary->busy_ns += busy ? ns : 0;
	summary->bursts += busy && !segment->busy;
	segment->busy = busy;
	return 0;
}

static void add_class(struct rt_summary_segment *segment, enum rt_class class)
{
	struct rt_sum sum = rt_class_sum(&segment->meter, class),
		      *total = &segment->summary->classes[class];

	total->exact = sum.exact && (total->exact || !total->members);
	total->members += sum.members;
	total->least += sum.least;
}

/* Overlapping counters are weighed over the whole run, since they are read at different times. */
void rt_segment_end(struct rt_summary_segment *segment, enum rt_end end)
{
	struct rt_summary *summary = segment->summary;
	struct rt_meter *meter = &segment->meter;
	const int16_t *role = meter->port->role;

	rt_meter_end(meter, end);
	rt_meter_take_totals(meter);
	for (int side = 0; side < 2; side++) {
		int id = role[RT_TX_BYTES + side] >= 0 ? role[RT_TX_BYTES + side] : role[RT_UNREAD];

		if (id >= 0)
			rt_delta_add(&summary->flows[side].total, &meter->readings[id].delta);
	}
	for (int each = RT_CLASS_ERRORS; rt_class_has_sum(each); each++)
		add_class(segment, each);
	summary->missed += segment->unanswered;
	summary->departures += meter->departures;
}

void rt_summary_free(struct rt_summary *summary)
{
	for (int side = 0; side < 2; side++)
		rt_histogram_free(&summary->flows[side].gbps);
}
