#include <sys/random.h>

#include "libcore/counter/port_table.h"
#include "libcore/store/recording_chunk.h"
#include "libcore/store/recording_codec.h"

#define CHUNK_FULL_BYTES ((size_t)1 << 20)
#define MAX_CLOCK_DRIFT_NS (200 * RT_US)
/* A port's samples cannot be read without its description, so a copy must survive damage. */
#define DESCRIPTION_COPIES 2
#define DESCRIBE_EVERY_NS (60 * RT_SEC)

struct recorded_port {
	const struct rt_port *port;
	struct rt_predictor predictor;
};

struct rt_recorder {
	struct rt_recorder_config config;
	struct rt_preamble preamble;
	struct rt_port_table ports; /* of struct recorded_port */
	struct rt_bytes descriptions, registrations, types, control, notes, prefix, out;
	struct rt_residual_writer residuals;
	uint64_t chunk, tick, first_tick, now, described_at;
	ZSTD_CCtx *zstd;
	int error;
};

static int start_port(struct recorded_port *recorded, const struct rt_port *port)
{
	recorded->port = port;
	return rt_predictor_init(&recorded->predictor, port);
}

static void release_port(void *entry)
{
	rt_predictor_free(&((struct recorded_port *)entry)->predictor);
}

int rt_recorder_open(struct rt_recorder **out, const struct rt_recorder_config *config)
{
	struct rt_recorder *recorder = calloc(1, sizeof(*recorder));
	struct rt_preamble *preamble;

	if (!recorder || !(recorder->zstd = ZSTD_createCCtx())) {
		free(recorder);
		return -ENOMEM;
	}
	recorder->config = *config;
	recorder->ports = RT_PORT_TABLE(struct recorded_port, .release = release_port);
	recorder->chunk = 1;
	preamble = &recorder->preamble;
	*preamble = (struct rt_preamble){ .interval_ns = config->interval_ns };
	if (getrandom(&preamble->recording, sizeof(preamble->recording), GRND_NONBLOCK) < 0)
		preamble->recording = rt_clock(CLOCK_REALTIME);
	RT_COPY(preamble->host, config->host);
	rt_chunk_put_file_header(&recorder->out);
	*out = recorder;
	return 0;
}

static void pack(struct rt_recorder *recorder, enum rt_chunk_type type, const struct rt_bytes *body)
{
	const struct rt_bytes *parts[] = { &recorder->prefix, body, NULL, NULL, NULL };

	if (!body->used || recorder->error)
		return;
	recorder->prefix.used = 0;
	rt_put_preamble(&recorder->prefix, &recorder->preamble);
	if (type == RT_CHUNK_SAMPLES) {
		rt_put_varint(&recorder->prefix, recorder->first_tick);
		rt_put_varint(&recorder->prefix, body->used);
		rt_put_varint(&recorder->prefix, recorder->residuals.widths.used);
		parts[2] = &recorder->residuals.widths;
		parts[3] = &recorder->residuals.bits;
	}
	recorder->error = rt_chunk_put(&recorder->out, type, parts, recorder->zstd);
}

static void pack_descriptions(struct rt_recorder *recorder)
{
	for (int copy = 0; copy < DESCRIPTION_COPIES; copy++) {
		pack(recorder, RT_CHUNK_PORTS, &recorder->descriptions);
		pack(recorder, RT_CHUNK_REGISTRATIONS, &recorder->registrations);
		pack(recorder, RT_CHUNK_PORT_TYPES, &recorder->types);
	}
	recorder->descriptions.used = recorder->registrations.used = recorder->types.used = 0;
}

static void describe(struct rt_recorder *recorder, const struct rt_port *port)
{
	rt_put_port(&recorder->descriptions, port);
	rt_put_varint(&recorder->types, port->generation);
	rt_put_varint(&recorder->types, port->type);
	if (port->registration[0]) {
		rt_put_varint(&recorder->registrations, port->generation);
		rt_put_string(&recorder->registrations, port->registration);
	}
	if (recorder->descriptions.used > CHUNK_FULL_BYTES)
		pack_descriptions(recorder);
}

int rt_recorder_flush(struct rt_recorder *recorder)
{
	pack_descriptions(recorder);
	pack(recorder, RT_CHUNK_SAMPLES, &recorder->control);
	pack(recorder, RT_CHUNK_NOTES, &recorder->notes);
	if (recorder->out.used && !recorder->error)
		recorder->error = recorder->config.sink(recorder->config.context,
							recorder->out.data, recorder->out.used);
	recorder->control.used = recorder->notes.used = recorder->out.used = 0;
	rt_residual_clear(&recorder->residuals);
	recorder->first_tick = recorder->tick;
	recorder->chunk++;
	if (!recorder->described_at)
		recorder->described_at = recorder->now;
	if (recorder->now - recorder->described_at > DESCRIBE_EVERY_NS) {
		const struct recorded_port *recorded;

		rt_port_table_for_each(recorded, &recorder->ports)
			describe(recorder, recorded->port);
		recorder->described_at = recorder->now;
	}
	return recorder->error;
}

int rt_recorder_finish(struct rt_recorder *recorder)
{
	rt_put_varint(&recorder->control, RT_OP_END);
	rt_put_varint(&recorder->control, 0);
	return rt_recorder_flush(recorder);
}

/* A chunk stores one offset between the clocks, so a step of the wall clock starts a new chunk. */
static void follow_clocks(struct rt_recorder *recorder, uint64_t mono_ns, uint64_t wall_ns)
{
	struct rt_preamble *preamble = &recorder->preamble;
	uint64_t drift = (wall_ns - mono_ns) - (preamble->wall_ns - preamble->mono_ns);

	if ((recorder->control.used || recorder->notes.used) &&
	    drift + MAX_CLOCK_DRIFT_NS > 2 * MAX_CLOCK_DRIFT_NS)
		rt_recorder_flush(recorder);
	if (!recorder->control.used && !recorder->notes.used) {
		preamble->mono_ns = mono_ns;
		preamble->wall_ns = wall_ns;
	}
	recorder->now = MAX(recorder->now, mono_ns);
}

static unsigned op_of_end(enum rt_end end)
{
	if (end == RT_END_MOVED)
		return RT_OP_MOVED;
	return end == RT_END_VANISHED ? RT_OP_VANISHED : RT_OP_REMOVED;
}

static void put_port_item(struct rt_recorder *recorder, const struct rt_item *item)
{
	bool added = item->type == RT_ITEM_ADDED;
	bool described = added || item->type == RT_ITEM_RENAMED;
	struct recorded_port *recorded;
	void *entry;

	/* A flush writes descriptions first, so flush the samples from before this change now. */
	if (described && recorder->control.used)
		rt_recorder_flush(recorder);
	if (rt_port_table_follow(&recorder->ports, item, &entry) ||
	    (added && start_port(entry, item->port))) {
		recorder->error = -ENOMEM;
		return;
	}
	recorded = entry;
	if (described) {
		describe(recorder, item->port);
	} else if (item->type == RT_ITEM_SAMPLE) {
		follow_clocks(recorder, item->sample.mono_ns, item->sample.wall_ns);
		if (recorded->predictor.chunk != recorder->chunk)
			rt_predictor_restart(&recorded->predictor, recorder->chunk);
		rt_put_sample(&recorder->control, &recorder->residuals, &recorded->predictor,
			      item->port, &item->sample);
	} else if (item->type == RT_ITEM_REMOVED) {
		follow_clocks(recorder, item->sample.mono_ns, item->sample.wall_ns);
		rt_put_varint(&recorder->control, op_of_end(item->end));
		rt_put_varint(&recorder->control, item->port->generation);
		rt_put_varint(&recorder->control, item->sample.mono_ns);
	}
}

int rt_recorder_put(struct rt_recorder *recorder, const struct rt_item *item)
{
	if (recorder->error)
		return recorder->error;
	if (item->port) {
		put_port_item(recorder, item);
	} else if (item->type == RT_ITEM_NOTE) {
		follow_clocks(recorder, item->note->mono_ns, item->note->wall_ns);
		rt_put_note(&recorder->notes, item->note);
	} else if (item->type == RT_ITEM_TICK) {
		rt_put_varint(&recorder->control, RT_OP_TICK);
		rt_put_varint(&recorder->control, item->sample.tick - recorder->tick);
		recorder->tick = item->sample.tick + 1;
	}
	if (recorder->control.used + recorder->residuals.widths.used +
		    recorder->residuals.bits.used + recorder->notes.used >
	    CHUNK_FULL_BYTES)
		rt_recorder_flush(recorder);
	return recorder->error;
}

void rt_recorder_close(struct rt_recorder *recorder)
{
	if (!recorder)
		return;
	rt_port_table_free(&recorder->ports);
	free(recorder->descriptions.data);
	free(recorder->registrations.data);
	free(recorder->types.data);
	free(recorder->control.data);
	free(recorder->residuals.widths.data);
	free(recorder->residuals.bits.data);
	free(recorder->notes.data);
	free(recorder->prefix.data);
	free(recorder->out.data);
	ZSTD_freeCCtx(recorder->zstd);
	free(recorder);
}
