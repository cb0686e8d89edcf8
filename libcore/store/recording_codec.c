#include "libcore/store/recording_codec.h"

#include <assert.h>

#include "libcore/counter/catalogue.h"

#define RATIO_BITS 20
#define PER_BYTE_BITS 32
#define GOOD_GUESS 4

static_assert(RT_CLASS_TRAFFIC == 1 && RT_CLASS_GAUGE == 3 && RT_CLASS_CONGESTION == 7 &&
		      RT_KIND_LEVEL == 3 && RT_LANES == 3 && RT_NOTE_SERIES == 2,
	      "recordings hold these numbers");

void rt_put_preamble(struct rt_bytes *out, const struct rt_preamble *preamble)
{
	rt_put_varint(out, preamble->recording);
	rt_put_varint(out, preamble->mono_ns);
	rt_put_varint(out, preamble->wall_ns);
	rt_put_varint(out, preamble->interval_ns);
	rt_put_string(out, preamble->host);
}

void rt_get_preamble(struct rt_cursor *in, struct rt_preamble *preamble)
{
	preamble->recording = rt_get_varint(in);
	preamble->mono_ns = rt_get_varint(in);
	preamble->wall_ns = rt_get_varint(in);
	preamble->interval_ns = rt_get_varint(in);
	RT_GET_STRING(in, preamble->host);
}

void rt_put_port(struct rt_bytes *out, const struct rt_port *port)
{
	const char *texts[] = { port->device, port->boot_id, port->guid, port->link_layer,
				port->netdev };

	rt_put_varint(out, port->generation);
	for (size_t i = 0; i < RT_COUNT(texts); i++)
		rt_put_string(out, texts[i]);
	rt_put_varint(out, port->number);
	rt_put_varint(out, (uint64_t)(port->dev_index + 1));
	rt_put_varint(out, port->joined);
	rt_put_varint(out, port->n_counters);
	for (size_t id = 0; id < port->n_counters; id++) {
		const struct rt_counter *counter = &port->counters[id];
		const uint8_t facts[] = { counter->class, counter->kind, counter->lane,
					  counter->bits, counter->scale };

		rt_put_string(out, counter->name);
		for (size_t i = 0; i < RT_COUNT(facts); i++)
			rt_put_varint(out, facts[i]);
	}
}

struct rt_port *rt_get_port(struct rt_cursor *in, const char *host)
{
	struct rt_port *port = calloc(1, sizeof(*port));

	if (!port)
		return NULL;
	RT_COPY(port->host, host);
	port->generation = (uint32_t)rt_get_bounded(in, UINT32_MAX);
	RT_GET_STRING(in, port->device);
	RT_GET_STRING(in, port->boot_id);
	RT_GET_STRING(in, port->guid);
	RT_GET_STRING(in, port->link_layer);
	RT_GET_STRING(in, port->netdev);
	port->number = (uint32_t)rt_get_bounded(in, UINT32_MAX);
	port->dev_index = (int64_t)rt_get_bounded(in, UINT32_MAX) - 1;
	port->joined = rt_get_bounded(in, 1);
	port->n_counters = rt_get_bounded(in, RT_MAX_COUNTERS);
	port->counters = calloc(port->n_counters + 1, sizeof(*port->counters));
	for (size_t id = 0; port->counters && !in->failed && id < port->n_counters; id++) {
		struct rt_counter *counter = &port->counters[id];

		RT_GET_STRING(in, counter->name);
		counter->class = (uint8_t)rt_get_bounded(in, RT_CLASS_CONGESTION);
		counter->kind = (uint8_t)rt_get_bounded(in, RT_KINDS - 1);
		counter->lane = (uint8_t)rt_get_bounded(in, RT_LANES - 1);
		counter->bits = (uint8_t)rt_get_bounded(in, 64);
		counter->scale = (uint8_t)rt_get_bounded(in, UINT8_MAX);
		in->failed |= !counter->bits || !counter->scale;
	}
	if (in->failed || !port->counters) {
		rt_port_free(port);
		return NULL;
	}
	rt_port_index(port);
	return port;
}

void rt_put_note(struct rt_bytes *out, const struct rt_note *note)
{
	const uint64_t numbers[] = { note->kind, note->mono_ns, note->duration_ns, note->pid,
				     note->bytes };

	for (size_t i = 0; i < RT_COUNT(numbers); i++)
		rt_put_varint(out, numbers[i]);
	rt_put_string(out, note->name);
	rt_put_string(out, note->comm);
	rt_put_string(out, note->detail);
}

void rt_get_note(struct rt_cursor *in, struct rt_note *note)
{
	note->kind = (enum rt_note_kind)rt_get_bounded(in, UINT8_MAX);
	note->mono_ns = rt_get_varint(in);
	note->duration_ns = rt_get_varint(in);
	note->pid = (uint32_t)rt_get_bounded(in, UINT32_MAX);
	note->bytes = rt_get_varint(in);
	note->name = rt_get_string(in, RT_NOTE_MAX);
	note->comm = rt_get_string(in, RT_NAME_MAX);
	note->detail = rt_get_string(in, RT_NOTE_MAX);
}

int rt_track_init(struct rt_track *track, const struct rt_port *port)
{
	size_t n_counters = port->n_counters, words = rt_bits_words(n_counters);

	*track = (struct rt_track){ .n_counters = n_counters,
				    .present =
					    calloc(words + 2 * n_counters + 1, sizeof(uint64_t)) };
	if (!track->present)
		return -ENOMEM;
	track->paired = n_counters > RT_RX_PACKETS;
	for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++)
		track->paired =
			track->paired && strcmp(port->counters[role].name, rt_role_name(role)) == 0;
	track->values = track->present + words;
	track->rises = track->values + n_counters;
	return 0;
}

void rt_track_free(struct rt_track *track)
{
	free(track->present);
}

void rt_track_restart(struct rt_track *track, uint64_t chunk)
{
	memset(track->present, 0,
	       (rt_bits_words(track->n_counters) + 2 * track->n_counters) * sizeof(uint64_t));
	track->mono_ns = track->dt_ns = track->read_ns = track->read_dt_ns = 0;
	track->per_byte[0] = track->per_byte[1] = 0;
	track->n_present = 0;
	track->usual = false;
	track->chunk = chunk;
}

/*
 * A counter is expected to rise as it last did, in proportion to the time. All of this is modulo
 * 2^64, so a poor guess costs bytes and never a value. Returns the proportion, in fixed point.
 */
static inline uint64_t advance(struct rt_track *track, uint64_t mono_ns)
{
	uint64_t dt_ns = track->read_ns ? mono_ns - track->read_ns : 0,
		 last_dt_ns = track->read_dt_ns;

	track->dt_ns = track->mono_ns ? mono_ns - track->mono_ns : 0;
	track->mono_ns = mono_ns;
	if (!(track->present[0] & 1))
		return 0;
	track->read_ns = mono_ns;
	track->read_dt_ns = dt_ns;
	return last_dt_ns ? (dt_ns << RATIO_BITS) / last_dt_ns : 0;
}

static inline bool counts_packets(const struct rt_track *track, size_t id)
{
	return id - RT_TX_PACKETS < 2 && track->paired;
}

/* Packets follow the bytes of the same sample, which have come just before. */
static inline uint64_t expected(const struct rt_track *track, size_t id, uint64_t ratio)
{
	if (counts_packets(track, id))
		return track->values[id] +
		       (track->rises[id - RT_TX_PACKETS] * track->per_byte[id - RT_TX_PACKETS] >>
			PER_BYTE_BITS);
	return track->values[id] + (track->rises[id] * ratio >> RATIO_BITS);
}

static inline void remember(struct rt_track *track, size_t id, uint64_t value, uint64_t miss)
{
	track->rises[id] = track->values[id] ? value - track->values[id] : 0;
	track->values[id] = value;
	if (rt_unlikely(counts_packets(track, id) && miss + GOOD_GUESS > 2 * GOOD_GUESS) &&
	    track->rises[id - RT_TX_PACKETS])
		track->per_byte[id - RT_TX_PACKETS] =
			(track->rises[id] << PER_BYTE_BITS) / track->rises[id - RT_TX_PACKETS];
}

static inline void stand_still(struct rt_track *track)
{
	if (rt_likely(track->usual))
		memset(track->rises, 0, RT_USUAL_COUNTERS * sizeof(*track->rises));
	else
		rt_bits_for_each(id, track->present, track->n_counters)
			track->rises[id] = 0;
}

/* `lanes` gets a bit for each whose stamp is in use, and is not the sample's time. */
static unsigned flags_of(const struct rt_track *track, const struct rt_port *port,
			 const struct rt_sample *sample, unsigned *lanes)
{
	unsigned op =
		RT_OP_STILL | (sample->late ? RT_OP_LATE : 0) | (sample->missed ? RT_OP_MISSED : 0);

	if (memcmp(track->present, sample->present,
		   rt_bits_words(port->n_counters) * sizeof(uint64_t)) != 0)
		op |= RT_OP_PRESENCE;
	rt_bits_for_each(id, sample->present, port->n_counters) {
		if (sample->values[id] != track->values[id])
			op &= ~(unsigned)RT_OP_STILL;
		if (sample->stamp[port->counters[id].lane] != sample->mono_ns)
			*lanes |= 1U << port->counters[id].lane;
	}
	return op | (*lanes ? RT_OP_STAMPS : 0);
}

void rt_put_sample(struct rt_bytes *control, struct rt_noise_writer *noise, struct rt_track *track,
		   const struct rt_port *port, const struct rt_sample *sample)
{
	unsigned lanes = 0, op = flags_of(track, port, sample, &lanes);
	uint64_t ratio;

	rt_put_bytes(control,
		     &(uint8_t){ (uint8_t)(op | (sample->short_end ? RT_OP_SHORT_END : 0)) }, 1);
	rt_put_varint(control, port->generation);
	if (op & RT_OP_MISSED)
		rt_put_varint(control, sample->missed);
	for (size_t word = 0; op & RT_OP_PRESENCE && word < rt_bits_words(port->n_counters); word++)
		rt_put_varint(control, track->present[word] = sample->present[word]);
	rt_noise_put(noise, sample->mono_ns - track->mono_ns - track->dt_ns);
	for (int lane = 0; op & RT_OP_STAMPS && lane < RT_LANES; lane++)
		rt_noise_put(noise, lanes >> lane & 1 ? sample->stamp[lane] - sample->mono_ns : 0);
	ratio = advance(track, sample->mono_ns);
	if (op & RT_OP_STILL) {
		stand_still(track);
		return;
	}
	rt_bits_for_each(id, sample->present, port->n_counters) {
		uint64_t miss = sample->values[id] - expected(track, id, ratio);

		rt_noise_put(noise, miss);
		remember(track, id, sample->values[id], miss);
	}
}

static void get_presence(struct rt_cursor *control, struct rt_track *track)
{
	track->n_present = 0;
	for (size_t word = 0; word < rt_bits_words(track->n_counters); word++) {
		size_t bits = MIN(track->n_counters - 64 * word, 64);

		track->present[word] = rt_get_bounded(control, UINT64_MAX >> (64 - bits));
		track->n_present += (size_t)__builtin_popcountll(track->present[word]);
	}
	track->usual = track->paired && track->n_present == RT_USUAL_COUNTERS &&
		       track->present[0] == RT_USUAL_PRESENCE;
}

static inline __attribute__((always_inline)) void
get_value(struct rt_track *track, struct rt_noise_reader *noise, size_t id, uint64_t ratio)
{
	uint64_t miss = rt_noise_get(noise);

	remember(track, id, expected(track, id, ratio) + miss, miss);
}

void rt_get_sample(struct rt_cursor *control, struct rt_noise_reader *shared,
		   struct rt_track *track, unsigned op, struct rt_sample *sample)
{
	struct rt_noise_reader noise = *shared; /* a copy stays in registers */
	uint64_t mono_ns, ratio;

	sample->late = op & RT_OP_LATE;
	sample->short_end = op & RT_OP_SHORT_END;
	sample->missed = op & RT_OP_MISSED ? rt_get_varint(control) : 0;
	if (rt_unlikely(op & RT_OP_PRESENCE))
		get_presence(control, track);
	if (rt_unlikely(rt_noise_left(&noise) <
			(op & RT_OP_STAMPS ? 1U + RT_LANES : 1) +
				(op & RT_OP_STILL ? 0 : track->n_present))) {
		control->failed = true;
		return;
	}
	sample->mono_ns = mono_ns = track->mono_ns + track->dt_ns + rt_noise_get(&noise);
	for (int lane = 0; lane < RT_LANES; lane++)
		sample->stamp[lane] = mono_ns;
	for (int lane = 0; rt_unlikely(op & RT_OP_STAMPS) && lane < RT_LANES; lane++)
		sample->stamp[lane] += rt_noise_get(&noise);
	ratio = advance(track, mono_ns);
	if (op & RT_OP_STILL) {
		stand_still(track);
	} else if (rt_likely(track->usual)) {
#pragma GCC unroll 4
		for (size_t id = 0; id < RT_USUAL_COUNTERS; id++)
			get_value(track, &noise, id, ratio);
	} else {
		rt_bits_for_each(id, track->present, track->n_counters)
			get_value(track, &noise, id, ratio);
	}
	sample->present = track->present;
	sample->values = track->values;
	*shared = noise;
}
