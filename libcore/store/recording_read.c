#include "libcore/counter/port_table.h"
#include "libcore/store/recording_chunk.h"
#include "libcore/store/recording_codec.h"

#define MAX_GENERATIONS ((uint32_t)1 << 20)

struct replayed {
	struct rt_port *port;
	struct rt_predictor predictor;
	uint64_t mono_ns, wall_ns; /* of its last sample */
};

struct rt_replay {
	struct rt_stream stream;
	struct rt_input_buffer *input;
	struct rt_chunk chunk;
	struct rt_preamble preamble;
	struct rt_cursor body;
	struct rt_residual_reader residuals;
	struct rt_port_table ports; /* of struct replayed */
	size_t n_present;
	size_t closing;	 /* slots of `ports` that are yet to be emptied, after a recording's end */
	enum rt_end end; /* how that recording ended */
	uint64_t chunks, tick, wall_offset;
	bool ended;
	bool open;	 /* the recording has ports, and RT_OP_END has not come */
	bool unfinished; /* RT_ITEM_UNFINISHED is due */
	int error;
	struct rt_note note;
	char old_name[RT_NAME_MAX];
};

static void release_port(void *entry)
{
	struct replayed *replayed = entry;

	rt_port_free(replayed->port);
	rt_predictor_free(&replayed->predictor);
}

static inline struct replayed *find_port(const struct rt_replay *replay, uint64_t id)
{
	return id < replay->ports.size ? replay->ports.entries[id] : NULL;
}

static int damage(struct rt_replay *replay, struct rt_item *item, int error)
{
	*item = (struct rt_item){ .type = RT_ITEM_DAMAGE,
				  .count = replay->chunk.offset,
				  .error = error };
	return 1;
}

static int malformed(struct rt_replay *replay, struct rt_item *item)
{
	replay->body = (struct rt_cursor){ 0 };
	return damage(replay, item, -EBADMSG);
}

static int remove_port(struct rt_replay *replay, const struct replayed *replayed, enum rt_end end,
		       struct rt_item *item)
{
	*item = (struct rt_item){ .type = RT_ITEM_REMOVED,
				  .port = replayed->port,
				  .end = end,
				  .sample = { replay->tick, replayed->mono_ns,
					      replayed->wall_ns } };
	replay->n_present--;
	return rt_port_table_change(&replay->ports, item, &(void *){ NULL }) ? -ENOMEM : 1;
}

static int add_port(struct rt_replay *replay, struct rt_port *port, struct rt_item *item)
{
	struct replayed *replayed;
	void *entry;

	*item = (struct rt_item){ .type = RT_ITEM_ADDED, .port = port };
	if (rt_port_table_change(&replay->ports, item, &entry)) {
		rt_port_free(port);
		return -ENOMEM;
	}
	replayed = entry;
	replayed->port = port;
	replay->n_present++;
	replay->open = true;
	return rt_predictor_init(&replayed->predictor, port) ? -ENOMEM : 1;
}

static void close_recording(struct rt_replay *replay)
{
	replay->closing = replay->ports.size;
	replay->unfinished = replay->open;
	replay->end = replay->open ? RT_END_CUT : RT_END_WHOLE;
	replay->open = false;
}

static int refuse_port(struct rt_replay *replay, struct rt_port *port)
{
	rt_port_free(port);
	replay->ended = true;
	replay->error =
		rt_input_complain(replay->input, "it has a host with over %d ports", RT_MAX_PORTS);
	close_recording(replay);
	return 0;
}

/* The next_*() functions return 1 with an item, 0 for an entry that gives none, or -errno. */
static int next_description(struct rt_replay *replay, struct rt_item *item)
{
	struct rt_port *port = rt_get_port(&replay->body, replay->preamble.host), *known;
	bool renamed;

	if (!port || port->generation >= MAX_GENERATIONS) {
		rt_port_free(port);
		return malformed(replay, item);
	}
	if (!find_port(replay, port->generation))
		return replay->n_present < RT_MAX_PORTS ? add_port(replay, port, item) :
							  refuse_port(replay, port);
	known = find_port(replay, port->generation)->port;
	renamed = strcmp(known->device, port->device) != 0;
	RT_COPY(replay->old_name, known->device);
	RT_COPY(known->device, port->device);
	rt_port_free(port);
	*item = (struct rt_item){ .type = RT_ITEM_RENAMED,
				  .port = known,
				  .text = replay->old_name };
	return renamed;
}

static int next_registration(struct rt_replay *replay, struct rt_item *item)
{
	struct replayed *replayed = find_port(replay, rt_get_varint(&replay->body));
	const char *registration = rt_get_string(&replay->body, RT_NAME_MAX);

	if (replay->body.failed)
		return malformed(replay, item);
	if (replayed)
		RT_COPY(replayed->port->registration, registration);
	return 0;
}

static int next_type(struct rt_replay *replay, struct rt_item *item)
{
	struct replayed *replayed = find_port(replay, rt_get_varint(&replay->body));
	uint64_t type = rt_get_varint(&replay->body);

	if (replay->body.failed)
		return malformed(replay, item);
	if (replayed) {
		replayed->port->type = type < RT_TYPES ? (uint8_t)type : RT_TYPE_PHYSICAL;
		replayed->port->old_format = false;
	}
	return 0;
}

static int next_note(struct rt_replay *replay, struct rt_item *item)
{
	struct rt_note *note = &replay->note;

	rt_get_note(&replay->body, note);
	if (replay->body.failed)
		return malformed(replay, item);
	note->host = replay->preamble.host;
	note->wall_ns = note->mono_ns + replay->wall_offset;
	*item = (struct rt_item){ .type = RT_ITEM_NOTE, .note = note };
	return note->kind < RT_NOTE_KINDS;
}

static inline int next_entry(struct rt_replay *replay, struct rt_item *item)
{
	unsigned op = *replay->body.at++;
	uint64_t number = rt_get_varint(&replay->body);
	struct replayed *replayed;

	if ((op & RT_OP_MASK) == RT_OP_TICK) {
		if (rt_unlikely(op == RT_OP_END)) {
			replay->open = false;
			return 0;
		}
		item->type = RT_ITEM_TICK;
		item->port = NULL;
		item->sample.tick = replay->tick + number;
		replay->tick += number + 1;
		return 1;
	}
	replayed = find_port(replay, number);
	if (rt_unlikely(!replayed))
		return malformed(replay, item);
	if (rt_unlikely((op & RT_OP_MASK) != RT_OP_SAMPLE)) {
		replayed->mono_ns = rt_get_varint(&replay->body);
		replayed->wall_ns = replayed->mono_ns + replay->wall_offset;
		if (op == RT_OP_MOVED)
			return remove_port(replay, replayed, RT_END_MOVED, item);
		return remove_port(replay, replayed,
				   op == RT_OP_VANISHED ? RT_END_VANISHED : RT_END_DROPPED, item);
	}
	if (rt_unlikely(replayed->predictor.chunk != replay->chunks))
		rt_predictor_restart(&replayed->predictor, replay->chunks);
	rt_get_sample(&replay->body, &replay->residuals, &replayed->predictor, op, &item->sample);
	if (rt_unlikely(replay->body.failed))
		return malformed(replay, item);
	item->type = RT_ITEM_SAMPLE;
	item->port = replayed->port;
	item->sample.tick = replay->tick;
	replayed->mono_ns = item->sample.mono_ns;
	replayed->wall_ns = item->sample.wall_ns = item->sample.mono_ns + replay->wall_offset;
	return 1;
}

/* Points `residuals` at the widths and bits, and leaves only the control bytes in `body`. */
static bool open_samples(struct rt_replay *replay)
{
	struct rt_cursor *body = &replay->body;
	const unsigned char *end = body->end;
	uint64_t control, widths;

	replay->tick = rt_get_varint(body);
	control = rt_get_bounded(body, RT_CHUNK_MAX);
	widths = rt_get_bounded(body, RT_CHUNK_MAX);
	if (control + widths > (size_t)(end - body->at))
		return false;
	body->end = body->at + control;
	return rt_residual_open(&replay->residuals, body->end, body->end + widths, end);
}

static int next_chunk(struct rt_replay *replay, struct rt_item *item)
{
	const struct rt_bytes *payload = &replay->chunk.payload;
	uint64_t recording = replay->preamble.recording;
	struct rt_cursor *body = &replay->body;
	int got = rt_chunk_get(&replay->chunk, replay->input);

	*body = (struct rt_cursor){ 0 };
	if (got == RT_GOT_TORN || got == RT_GOT_DAMAGE)
		return damage(replay, item, got == RT_GOT_TORN ? -ENODATA : -EBADMSG);
	if (got != RT_GOT_CHUNK) {
		replay->ended = true;
		replay->error = got;
		close_recording(replay);
		return 0;
	}
	*body = (struct rt_cursor){ payload->data, payload->data + payload->used };
	rt_get_preamble(body, &replay->preamble);
	replay->wall_offset = replay->preamble.wall_ns - replay->preamble.mono_ns;
	replay->chunks++;
	if (recording != replay->preamble.recording)
		close_recording(replay);
	if (replay->chunk.type == RT_CHUNK_SAMPLES)
		body->failed |= !open_samples(replay);
	return body->failed ? malformed(replay, item) : 0;
}

static int step(struct rt_replay *replay, struct rt_item *item)
{
	if (rt_unlikely(replay->closing)) {
		struct replayed *replayed = find_port(replay, replay->ports.size - replay->closing);

		if (replay->unfinished) {
			replay->unfinished = false;
			*item = (struct rt_item){ .type = RT_ITEM_UNFINISHED };
			return 1;
		}
		replay->closing--;
		return replayed ? remove_port(replay, replayed, replay->end, item) : 0;
	}
	if (replay->body.at == replay->body.end)
		return next_chunk(replay, item);
	if (rt_likely(replay->chunk.type == RT_CHUNK_SAMPLES))
		return next_entry(replay, item);
	if (replay->chunk.type == RT_CHUNK_PORTS)
		return next_description(replay, item);
	if (replay->chunk.type == RT_CHUNK_PORT_TYPES)
		return next_type(replay, item);
	return replay->chunk.type == RT_CHUNK_NOTES ? next_note(replay, item) :
						      next_registration(replay, item);
}

static int next(struct rt_stream *stream, struct rt_item *item, uint64_t deadline)
{
	struct rt_replay *replay = rt_container_of(stream, struct rt_replay, stream);
	int got = 0;

	(void)deadline;
	while (!got && (!replay->ended || replay->closing))
		got = step(replay, item);
	return got ? got : replay->error;
}

int rt_replay_open(struct rt_replay **replay, struct rt_input_buffer *input)
{
	*replay = calloc(1, sizeof(**replay));
	if (!*replay)
		return -ENOMEM;
	(*replay)->stream.next = next;
	(*replay)->input = input;
	(*replay)->ports = RT_PORT_TABLE(struct replayed, .release = release_port);
	return 0;
}

struct rt_stream *rt_replay_stream(struct rt_replay *replay)
{
	return &replay->stream;
}

void rt_replay_close(struct rt_replay *replay)
{
	if (!replay)
		return;
	rt_port_table_free(&replay->ports);
	rt_chunk_free(&replay->chunk);
	free(replay);
}
