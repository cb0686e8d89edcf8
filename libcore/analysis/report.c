#include "libcore/analysis/report.h"

#include "libcore/counter/identity.h"

/* Of one run of samples. */
struct rt_span {
	uint64_t boot; /* a hash of its id */
	struct rt_instant first, last;
};

static struct rt_reported_port *owner_of(const struct rt_summary_segment *segment)
{
	return rt_container_of(segment->summary, struct rt_reported_port, summary);
}

static int index_port(struct rt_report *report, const struct rt_reported_port *reported)
{
	char key[RT_PORT_KEY_MAX];

	return rt_map_put(&report->index, key, rt_port_key(&reported->port, key), reported->place);
}

/* A port that returns, or is in several files, has one summary. The index keeps former names too.
 */
static int begin_run(struct rt_report *report, struct rt_summary_segment *segment)
{
	const struct rt_port *port = segment->meter.port;
	char key[RT_PORT_KEY_MAX];
	ssize_t index = rt_map_get(&report->index, key, rt_port_key(port, key));
	struct rt_reported_port *reported;

	if (index >= 0 && rt_port_compare(&report->ports[index]->port, port) == 0) {
		segment->summary = &report->ports[index]->summary;
		return 0;
	}
	if (RT_GROW(report->ports, report->count) || !(reported = calloc(1, sizeof(*reported))))
		return -ENOMEM;
	reported->port = *port;
	reported->port.counters = NULL;
	reported->rail = (struct rt_rail){ reported->port.link_layer, &reported->summary };
	reported->place = report->count;
	report->ports[report->count++] = reported;
	segment->summary = &reported->summary;
	return index_port(report, reported);
}

static int check_spans(const struct rt_span *a, const struct rt_span *b)
{
	if (a->boot == b->boot)
		return a->first.mono_ns < b->last.mono_ns && b->first.mono_ns < a->last.mono_ns ?
			       -ERANGE :
			       0;
	if (rt_boots_overlap(a->last, b->last) ||
	    (a->first.wall_ns < b->last.wall_ns && b->first.wall_ns < a->last.wall_ns))
		return -EEXIST;
	return 0;
}

static int end_run(struct rt_summary_segment *segment, enum rt_end end)
{
	struct rt_reported_port *reported = owner_of(segment);
	const struct rt_meter *meter = &segment->meter;
	const char *boot = meter->port->boot_id;
	uint64_t wall_ns = segment->summary->wall_ns;
	struct rt_span span = { rt_hash(RT_HASH_START, boot, strlen(boot)),
				{ meter->asked, wall_ns - (meter->answered - meter->asked) },
				{ meter->answered, wall_ns } };
	int err = 0;

	rt_segment_end(segment, end);
	if (!meter->samples)
		return 0;
	for (size_t i = 0; !err && i < reported->n_spans; i++)
		err = check_spans(&reported->spans[i], &span);
	if (!err && !(err = RT_GROW(reported->spans, reported->n_spans)))
		reported->spans[reported->n_spans++] = span;
	return err;
}

int rt_report_add(struct rt_report *report, const struct rt_item *item)
{
	void *segment;
	int err = rt_port_table_follow(&report->segments, item, &segment);

	if (err || !segment)
		return err;
	if (rt_likely(item->type == RT_ITEM_SAMPLE))
		return rt_segment_add(segment, &item->sample);
	if (item->type == RT_ITEM_ADDED)
		return begin_run(report, segment);
	if (item->type != RT_ITEM_RENAMED)
		return item->type == RT_ITEM_REMOVED ? end_run(segment, item->end) : 0;
	RT_COPY(owner_of(segment)->port.device, item->port->device);
	return index_port(report, owner_of(segment));
}

static int by_name(const void *a, const void *b)
{
	return rt_port_compare(&(*(struct rt_reported_port *const *)a)->port,
			       &(*(struct rt_reported_port *const *)b)->port);
}

int rt_report_finish(struct rt_report *report)
{
	struct rt_rail **rails = calloc(report->count + 1, sizeof(*rails));

	if (!rails)
		return -ENOMEM;
	for (size_t i = 0; i < report->count; i++)
		rails[i] = &report->ports[i]->rail;
	rt_find_slow_rails(rails, report->count);
	free(rails);
	if (report->count)
		qsort(report->ports, report->count, sizeof(*report->ports), by_name);
	return 0;
}

void rt_report_free(struct rt_report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		rt_summary_free(&report->ports[i]->summary);
		free(report->ports[i]->spans);
		free(report->ports[i]);
	}
	free(report->ports);
	rt_map_free(&report->index);
	rt_port_table_free(&report->segments);
}
