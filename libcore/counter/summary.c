#include "libcore/counter/summary.h"

#define BUSY_SHARE 0.01

int rt_run_begin(struct rt_run *run, struct rt_summary *summary, const struct rt_port *port)
{
	*run = (struct rt_run){ summary,
				.rises = calloc(port->n_counters + 1, sizeof(*run->rises)) };
	for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++)
		run->reordered |= port->role[role] != role;
	if (run->rises && rt_meter_init(&run->meter, port) == 0)
		return 0;
	free(run->rises);
	return -ENOMEM;
}

/* The traffic totals are in no class's sum. */
static void add_others(struct rt_run *run, const struct rt_sample *sample)
{
	const struct rt_port *port = run->meter.port;

	rt_bits_for_each(id, sample->present, port->n_counters) {
		const struct rt_delta *delta = rt_meter_delta(&run->meter, (int)id);
		struct rt_delta *rise = &run->rises[id];

		if (port->role[RT_LINK_RATE] == (int)id)
			run->busy_gbps = (double)sample->values[id] / 1000 * BUSY_SHARE;
		if (!delta)
			continue;
		rise->value += delta->value;
		rise->dt_ns += delta->dt_ns;
		if (!rise->status || !rt_delta_exact(delta))
			rise->status = delta->status;
	}
}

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

int rt_run_add(struct rt_run *run, const struct rt_sample *sample)
{
	struct rt_summary *summary = run->summary;
	uint64_t bytes = 0, ns = 0;
	bool busy = false;

	if (rt_unlikely(sample->mono_ns < run->latest.mono_ns))
		return -ERANGE;
	run->first_ns = run->first_ns ? run->first_ns : sample->mono_ns;
	run->latest.mono_ns = sample->mono_ns;
	run->latest.short_end = sample->short_end;
	summary->missed += sample->missed;
	run->latest.late = sample->late;
	run->unanswered = sample->late ? run->unanswered + (sample->tick != 0) : 0;
	rt_meter_update(&run->meter, sample);
	if (sample->late)
		return 0;
	summary->samples++;
	summary->wall_ns = sample->wall_ns;
	if (rt_unlikely(!run->meter.usual || run->reordered))
		add_others(run, sample);
#pragma GCC unroll 2
	for (int side = 0; side < 2; side++) {
		const struct rt_delta *delta =
			rt_meter_delta(&run->meter, run->meter.port->role[RT_TX_BYTES + side]);
		struct rt_flow *flow = &summary->flows[side];
		double gbps;

		if (rt_unlikely(!delta || !rt_delta_has_rate(delta))) {
			flow->lossy |= delta && (delta->value || !rt_delta_exact(delta));
			continue;
		}
		gbps = delta->value ? rt_delta_gbps(delta) : 0;
		if (rt_histogram_add(&flow->gbps, gbps, delta->dt_ns))
			return -ENOMEM;
		flow->bytes += delta->value;
		flow->ns += ns = delta->dt_ns;
		bytes = MAX(bytes, delta->value);
		if (run->busy_gbps > 0 && gbps > run->busy_gbps) {
			flow->busy_bytes += delta->value;
			flow->busy_ns += ns;
			busy = true;
		}
	}
	if (!ns)
		return 0;
	add_to_profile(summary, bytes, ns);
	summary->judged_ns += run->busy_gbps > 0 ? ns : 0;
	summary->busy_ns += busy ? ns : 0;
	summary->bursts += busy && !run->busy;
	run->busy = busy;
	return 0;
}

static void add_class(struct rt_run *run, enum rt_class class)
{
	struct rt_sum sum = rt_meter_sum(&run->meter, class),
		      *total = &run->summary->classes[class];

	total->exact = sum.exact && (total->exact || !total->members);
	total->members += sum.members;
	total->least += sum.least;
}

/* Overlapping counters are weighed over the whole run, since they are read at different times. */
void rt_run_end(struct rt_run *run, bool vanished)
{
	struct rt_meter *meter = &run->meter;
	bool silent = rt_meter_silent(meter);

	for (size_t id = 0; id < meter->port->n_counters; id++) {
		const struct rt_reading *reading = &meter->readings[id];
		bool missed = !rt_bits_test(meter->fresh, id) &&
			      rt_reading_lapsed(reading->stamp, &run->latest);
		bool lapsed = reading->seen ? missed : silent;

		/* What it did after its last reading, or its only one, is unknown. */
		if (lapsed || (reading->seen && !run->rises[id].status))
			run->rises[id].status = RT_STATUS_REMOVED;
		for (int side = 0; side < 2; side++)
			run->summary->flows[side].lossy |=
				lapsed && meter->port->role[RT_TX_BYTES + side] == (int)id;
		meter->readings[id].delta = run->rises[id];
		rt_bits_set(meter->fresh, id);
	}
	run->summary->missed += run->unanswered;
	add_class(run, RT_CLASS_LINK_CHANGES);
	run->summary->classes[RT_CLASS_LINK_CHANGES].least += vanished;
	run->summary->classes[RT_CLASS_LINK_CHANGES].members += vanished;
	for (size_t id = 0; vanished && id < meter->port->n_counters; id++)
		if (meter->readings[id].seen)
			meter->readings[id].delta.status = RT_STATUS_REMOVED;
	for (int each = RT_CLASS_ERRORS; each < RT_CLASS_LINK_CHANGES; each++)
		add_class(run, each);
	rt_meter_free(meter);
	free(run->rises);
}

void rt_summary_free(struct rt_summary *summary)
{
	for (int side = 0; side < 2; side++)
		rt_histogram_free(&summary->flows[side].gbps);
}
