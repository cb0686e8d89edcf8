#include "cmd/export/perfetto.h"

#include "cmd/stream/rate_rows.h"
#include "libcore/util/name_list.h"

#define FIRST_PID 1000000000 /* above any real one, which a merged trace has too */
#define LABEL_MAX (RT_HOST_MAX + 2 * RT_NAME_MAX)

struct track {
	int id, class; /* it is of one or the other */
	bool gbps;
	uint64_t end_ns; /* of its last value; 0 if it has had none */
	char key[RT_NAME_MAX + sizeof(RATE_SUFFIX)];
};

struct tracked_port {
	struct rt_meter meter;
	struct track *tracks;
	size_t n_tracks;
	uint64_t pid;
	char name[RT_NAME_MAX + 16];
};

struct open_series {
	uint64_t pid, end_ns;
	char key[RT_NAME_MAX];
};

static void release_port(void *entry)
{
	free(((struct tracked_port *)entry)->tracks);
}

struct perfetto perfetto_for(struct output *out, const char *counters)
{
	return (struct perfetto){ out, counters,
				  .ports = RT_PORT_TABLE(struct tracked_port, .metered = true,
							 .release = release_port) };
}

static char *put_quoted(char *to, const char *text)
{
	*to++ = '"';
	to = put_json_text(to, text);
	*to++ = '"';
	return to;
}

/* Microseconds, from integers: a double would lose the last digits of a Unix time. */
static char *put_micros(char *to, int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;

	if (ns < 0)
		*to++ = '-';
	to = put_uint(to, size / 1000);
	put_uint(to, 1000 + size % 1000);
	*to = '.';
	return to + 4;
}

/* Leaves the event open, with room for `more` bytes of names. */
static char *begin_event(struct perfetto *perfetto, const char *phase, const char *name,
			 uint64_t pid, size_t more)
{
	char *at = output_room(perfetto->out, (strlen(name) + more) * ESCAPE_GROWTH + 512);

	at = stpcpy(stpcpy(at, perfetto->comma ? ",\n{\"ph\":\"" : "\n{\"ph\":\""), phase);
	at = put_quoted(stpcpy(at, "\",\"name\":"), name);
	perfetto->comma = true;
	return put_uint(stpcpy(at, ",\"pid\":"), pid);
}

static char *put_time(struct perfetto *perfetto, char *at, uint64_t wall_ns)
{
	perfetto->first_ns = perfetto->first_ns ? MIN(perfetto->first_ns, wall_ns) : wall_ns;
	perfetto->last_ns = MAX(perfetto->last_ns, wall_ns);
	return put_micros(stpcpy(at, ",\"ts\":"), (int64_t)(wall_ns - perfetto->base_ns));
}

static void end_event(struct perfetto *perfetto, char *at)
{
	output_advance(perfetto->out, stpcpy(at, "}}"));
	output_flush_if_full(perfetto->out);
}

static uint64_t process_named(struct perfetto *perfetto, const char *label)
{
	ssize_t pid = rt_map_get(&perfetto->processes, label, strlen(label));
	char *at;

	if (pid >= 0)
		return (uint64_t)pid;
	pid = FIRST_PID + (ssize_t)perfetto->processes.count;
	die_on_oom(rt_map_put(&perfetto->processes, label, strlen(label), (size_t)pid));
	at = begin_event(perfetto, "M", "process_name", (uint64_t)pid, strlen(label));
	end_event(perfetto, put_quoted(stpcpy(at, ",\"tid\":0,\"args\":{\"name\":"), label));
	return (uint64_t)pid;
}

static uint64_t host_process(struct perfetto *perfetto, const char *host)
{
	char label[LABEL_MAX];

	snprintf(label, sizeof(label), "RDMA %s", host);
	return process_named(perfetto, label);
}

static char *begin_values(struct perfetto *perfetto, const char *name, uint64_t pid,
			  uint64_t wall_ns, size_t values)
{
	char *at = begin_event(perfetto, "C", name, pid, values * sizeof(struct track));

	return stpcpy(put_time(perfetto, at, wall_ns), ",\"args\":{");
}

static char *put_value(char *at, const char *key, double value)
{
	if (at[-1] != '{')
		*at++ = ',';
	at = put_quoted(at, key);
	*at++ = ':';
	return put_real(at, value);
}

static struct track *add_track(struct tracked_port *tracked, int id, bool gbps, const char *key,
			       const char *suffix)
{
	struct track *track;

	XGROW(tracked->tracks, tracked->n_tracks);
	track = &tracked->tracks[tracked->n_tracks++];
	*track = (struct track){ id, .gbps = gbps };
	snprintf(track->key, sizeof(track->key), "%s%s", key, suffix);
	return track;
}

static void name_tracks(struct tracked_port *tracked, const struct rt_port *port)
{
	snprintf(tracked->name, sizeof(tracked->name), "%s/%u", port->device, port->number);
}

static void add_port(struct perfetto *perfetto, struct tracked_port *tracked,
		     const struct rt_port *port)
{
	tracked->pid = host_process(perfetto, port->host);
	name_tracks(tracked, port);
	for (int role = 0; role < RT_TOTALS; role++)
		add_track(tracked, port->role[role], role <= RT_RX_BYTES,
			  rate_columns[RATE_TX_GBPS + role].name, "");
	for (size_t id = 0; id < port->n_counters; id++)
		if (!rt_is_level(&port->counters[id]) && (int)id != port->role[RT_RX_DROPS] &&
		    counter_filter_matches(perfetto->counters, &port->counters[id]))
			add_track(tracked, (int)id, false, port->counters[id].name, RATE_SUFFIX);
	for (int each = RT_CLASS_ERRORS; rt_class_has_sum(each); each++)
		if (rt_list_has(perfetto->counters, rt_class_name(each)))
			add_track(tracked, RT_NO_COUNTER, false, rt_class_name(each), RATE_SUFFIX)
				->class
				= each;
	for (size_t id = 0; perfetto->counters && id < port->n_counters; id++)
		available_counters_add(&perfetto->available_counters, &port->counters[id]);
}

/* Returns the interval of the track's latest value, or 0 if it has none. */
static uint64_t value_of(const struct track *track, const struct rt_meter *meter, double *value)
{
	const struct rt_delta *delta = rt_meter_delta(meter, track->id);

	if (track->class) {
		struct rt_sum sum = rt_class_sum(meter, (enum rt_class)track->class);

		*value = sum.per_sec;
		return rt_sum_has_rate(&sum) ? sum.dt_ns : 0;
	}
	if (!delta || !rt_delta_has_rate(delta))
		return 0;
	*value = track->gbps ? rt_delta_gbps(delta) : rt_delta_per_sec(delta);
	return delta->dt_ns;
}

/* A value stands at the start of its own interval. Those that start together share an event. */
static void put_sample(struct perfetto *perfetto, struct tracked_port *tracked,
		       const struct rt_sample *sample)
{
	uint64_t open_dt = 0;
	char *at = NULL;

	rt_meter_update(&tracked->meter, sample);
	for (struct track *track = tracked->tracks; track < tracked->tracks + tracked->n_tracks;
	     track++) {
		double value;
		uint64_t dt_ns = value_of(track, &tracked->meter, &value);

		if (!dt_ns)
			continue;
		if (at && dt_ns != open_dt)
			end_event(perfetto, at);
		if (!at || dt_ns != open_dt)
			at = begin_values(perfetto, tracked->name, tracked->pid,
					  sample->wall_ns - dt_ns, tracked->n_tracks);
		at = put_value(at, track->key, value);
		open_dt = dt_ns;
		track->end_ns = sample->wall_ns;
	}
	if (at)
		end_event(perfetto, at);
}

/* A track holds its last value for ever, unless it is brought down. */
static void close_track(struct perfetto *perfetto, const char *name, uint64_t pid, const char *key,
			uint64_t end_ns)
{
	if (end_ns)
		end_event(perfetto,
			  put_value(begin_values(perfetto, name, pid, end_ns, 1), key, 0));
}

static void close_tracks(struct perfetto *perfetto, struct tracked_port *tracked)
{
	for (size_t i = 0; i < tracked->n_tracks; i++) {
		close_track(perfetto, tracked->name, tracked->pid, tracked->tracks[i].key,
			    tracked->tracks[i].end_ns);
		tracked->tracks[i].end_ns = 0;
	}
}

static void put_series(struct perfetto *perfetto, const struct rt_note *note)
{
	struct open_series series = { 0 };
	char label[LABEL_MAX];
	ssize_t index;

	snprintf(label, sizeof(label), "RDMA %s: %s %u", note->host, note->comm, note->pid);
	series.pid = process_named(perfetto, label);
	RT_COPY(series.key, note->name);
	index = rt_map_get(&perfetto->series, &series, sizeof(series));
	if (index < 0) {
		index = (ssize_t)perfetto->n_open_series;
		XGROW(perfetto->open_series, perfetto->n_open_series);
		perfetto->open_series[perfetto->n_open_series++] = series;
		die_on_oom(rt_map_put(&perfetto->series, &series, sizeof(series), (size_t)index));
	}
	perfetto->open_series[index].end_ns = note->wall_ns;
	end_event(perfetto,
		  put_value(begin_values(perfetto, "verbs", series.pid,
					 note->wall_ns - note->duration_ns, 1),
			    series.key,
			    rt_delta_gbps(&(struct rt_delta){ note->bytes, note->duration_ns })));
}

/* A mark is an instant on the host's row; a call is a slice that ends when it returned. */
static void put_note(struct perfetto *perfetto, const struct rt_note *note)
{
	uint64_t pid = host_process(perfetto, note->host);
	char *at = begin_event(perfetto, note->duration_ns ? "X" : "i", note->name, pid,
			       2 * RT_NOTE_MAX);

	at = put_time(perfetto, at, note->wall_ns - note->duration_ns);
	at = note->duration_ns ? put_micros(stpcpy(at, ",\"dur\":"), (int64_t)note->duration_ns) :
				 stpcpy(at, ",\"s\":\"p\"");
	at = put_uint(stpcpy(at, ",\"tid\":"),
		      note->duration_ns ? FIRST_PID + UINT64_C(100000000) + note->pid : 0);
	at = stpcpy(at, note->kind == RT_NOTE_MARK ? ",\"cat\":\"mark\",\"args\":{" :
						     ",\"cat\":\"rdma\",\"args\":{");
	if (note->pid)
		at = put_value(at, "pid", note->pid);
	if (note->bytes)
		at = put_value(at, "bytes", (double)note->bytes);
	if (note->comm[0])
		at = put_quoted(stpcpy(at, at[-1] == '{' ? "\"comm\":" : ",\"comm\":"), note->comm);
	if (note->detail[0])
		at = put_quoted(stpcpy(at, at[-1] == '{' ? "\"detail\":" : ",\"detail\":"),
				note->detail);
	end_event(perfetto, at);
}

void perfetto_take(struct perfetto *perfetto, const struct rt_item *item)
{
	struct tracked_port *tracked = port_entry(&perfetto->ports, item);

	if (item->type == RT_ITEM_SAMPLE) {
		put_sample(perfetto, tracked, &item->sample);
	} else if (item->type == RT_ITEM_ADDED) {
		add_port(perfetto, tracked, item->port);
	} else if (item->type == RT_ITEM_RENAMED) {
		close_tracks(perfetto, tracked);
		name_tracks(tracked, item->port);
	} else if (item->type == RT_ITEM_REMOVED) {
		close_tracks(perfetto, tracked);
	} else if (item->type == RT_ITEM_NOTE && item->note->kind != RT_NOTE_SERIES) {
		put_note(perfetto, item->note);
	} else if (item->type == RT_ITEM_NOTE && item->note->duration_ns) {
		put_series(perfetto, item->note);
	}
}

void perfetto_end(struct perfetto *perfetto)
{
	for (size_t i = 0; i < perfetto->n_open_series; i++) {
		const struct open_series *series = &perfetto->open_series[i];

		close_track(perfetto, "verbs", series->pid, series->key, series->end_ns);
	}
	rt_port_table_free(&perfetto->ports);
	free(perfetto->open_series);
	free(perfetto->available_counters.counters);
	rt_map_free(&perfetto->processes);
	rt_map_free(&perfetto->series);
}
