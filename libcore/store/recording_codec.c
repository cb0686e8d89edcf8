#include "libcore/store/recording_codec.h"

#include <assert.h>

#include "libcore/counter/catalogue.h"

#define RATIO_BITS 20
#define PER_BYTE_BITS 32
#define MAX_GOOD_RESIDUAL 4

static_assert(RT_CLASS_TRAFFIC == 1 && RT_CLASS_GAUGE == 3 && RT_CLASS_CONGESTION == 7 &&
		      RT_CLASS_QUALITY == 9 && RT_KIND_LEVEL == 3 && RT_KIND_REAL == 4 &&
		      RT_LANE_SIDE == 3 && RT_NOTE_SERIES == 2,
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
		const uint8_t properties[] = { counter->class, counter->kind, counter->lane,
					       counter->bits, counter->scale };

		rt_put_string(out, counter->name);
		for (size_t i = 0; i < RT_COUNT(properties); i++)
			rt_put_varint(out, properties[i]);
	}
}

struct rt_port *rt_get_port(struct rt_cursor *in, const char *host)
{
	struct rt_port *port = calloc(1, sizeof(*port));

	if (!port)
		return NULL;
	RT_COPY(port->host, host);
	port->old_format = true; /* until its type follows */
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
		counter->class = (uint8_t)rt_get_bounded(in, UINT8_MAX);
		if (counter->class > RT_CLASS_CONGESTION &&
		    counter->class != RT_CLASS_QUALITY) /* of a later release */
			counter->class = RT_CLASS_OTHER;
		counter->kind = (uint8_t)rt_get_bounded(in, RT_KIND_REAL);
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

int rt_predictor_init(struct rt_predictor *predictor, const struct rt_port *port)
{
	size_t n_counters = port->n_counters, words = rt_bits_words(n_counters);

	*predictor = (struct rt_predictor){ .n_counters = n_counters,
					    .present = calloc(words + 2 * n_counters + 1,
							      sizeof(uint64_t)) };
	if (!predictor->present)
		return -ENOMEM;
	predictor->lanes = RT_LANE_SIDE;
	for (size_t id = 0; id < n_counters; id++)
		predictor->lanes = MAX(predictor->lanes, port->counters[id].lane + 1U);
	predictor->paired = n_counters > RT_RX_PACKETS;
	for (int role = RT_TX_BYTES; role <= RT_RX_PACKETS; role++)
		predictor->paired = predictor->paired &&
				    strcmp(port->counters[role].name, rt_role_name(role)) == 0;
	predictor->values = predictor->present + words;
	predictor->rises = predictor->values + n_counters;
	return 0;
}

void rt_predictor_free(struct rt_predictor *predictor)
{
	free(predictor->present);
}

void rt_predictor_restart(struct rt_predictor *predictor, uint64_t chunk)
{
	memset(predictor->present, 0,
	       (rt_bits_words(predictor->n_counters) + 2 * predictor->n_counters) *
		       sizeof(uint64_t));
	predictor->mono_ns = predictor->dt_ns = predictor->read_ns = predictor->read_dt_ns = 0;
	predictor->per_byte[0] = predictor->per_byte[1] = 0;
	predictor->n_present = 0;
	predictor->traffic_only = false;
	predictor->chunk = chunk;
}

/*
 * Moves the predictor on to a sample's time. A counter is expected to keep its last rate, so this
 * returns the ratio of this interval to the last, in fixed point. All arithmetic is modulo 2^64: a
 * poor prediction costs bytes, but never changes a value.
 */
static inline uint64_t advance(struct rt_predictor *predictor, uint64_t mono_ns)
{
	uint64_t dt_ns = predictor->read_ns ? mono_ns - predictor->read_ns : 0,
		 last_dt_ns = predictor->read_dt_ns;

	predictor->dt_ns = predictor->mono_ns ? mono_ns - predictor->mono_ns : 0;
	predictor->mono_ns = mono_ns;
	if (!(predictor->present[0] & 1))
		return 0;
	predictor->read_ns = mono_ns;
	predictor->read_dt_ns = dt_ns;
	return last_dt_ns ? (dt_ns << RATIO_BITS) / last_dt_ns : 0;
}

static inline bool counts_packets(const struct rt_predictor *predictor, size_t id)
{
	return id - RT_TX_PACKETS < 2 && predictor->paired;
}

/* Packets are predicted from the bytes of the same sample, which are coded just before them. */
static inline uint64_t expected(const struct rt_predictor *predictor, size_t id, uint64_t ratio)
{
	if (counts_packets(predictor, id))
		return predictor->values[id] + (predictor->rises[id - RT_TX_PACKETS] *
							predictor->per_byte[id - RT_TX_PACKETS] >>
						PER_BYTE_BITS);
	return predictor->values[id] + (predictor->rises[id] * ratio >> RATIO_BITS);
}

static inline void remember(struct rt_predictor *predictor, size_t id, uint64_t value,
			    uint64_t residual)
{
	predictor->rises[id] = predictor->values[id] ? value - predictor->values[id] : 0;
	predictor->values[id] = value;
	if (rt_unlikely(counts_packets(predictor, id) &&
			residual + MAX_GOOD_RESIDUAL > 2 * MAX_GOOD_RESIDUAL) &&
	    predictor->rises[id - RT_TX_PACKETS])
		predictor->per_byte[id - RT_TX_PACKETS] = (predictor->rises[id] << PER_BYTE_BITS) /
							  predictor->rises[id - RT_TX_PACKETS];
}

static inline void stand_still(struct rt_predictor *predictor)
{
	if (rt_likely(predictor->traffic_only))
		memset(predictor->rises, 0, RT_TRAFFIC_COUNTERS * sizeof(*predictor->rises));
	else
		rt_bits_for_each(id, predictor->present, predictor->n_counters)
			predictor->rises[id] = 0;
}

/* Sets a bit in `lanes` for each lane that is present, and whose stamp is not the sample's time. */
static unsigned flags_of(const struct rt_predictor *predictor, const struct rt_port *port,
			 const struct rt_sample *sample, unsigned *lanes)
{
	unsigned op =
		RT_OP_STILL | (sample->late ? RT_OP_LATE : 0) | (sample->missed ? RT_OP_MISSED : 0);

	if (memcmp(predictor->present, sample->present,
		   rt_bits_words(port->n_counters) * sizeof(uint64_t)) != 0)
		op |= RT_OP_PRESENCE;
	rt_bits_for_each(id, sample->present, port->n_counters) {
		if (sample->values[id] != predictor->values[id])
			op &= ~(unsigned)RT_OP_STILL;
		if (sample->stamp[port->counters[id].lane] != sample->mono_ns)
			*lanes |= 1U << port->counters[id].lane;
	}
	return op | (*lanes ? RT_OP_STAMPS : 0);
}

void rt_put_sample(struct rt_bytes *control, struct rt_residual_writer *residuals,
		   struct rt_predictor *predictor, const struct rt_port *port,
		   const struct rt_sample *sample)
{
	unsigned lanes = 0, op = flags_of(predictor, port, sample, &lanes);
	uint64_t ratio;

	rt_put_bytes(control,
		     &(uint8_t){ (uint8_t)(op | (sample->final_incomplete ? RT_OP_FINAL_INCOMPLETE :
									    0)) },
		     1);
	rt_put_varint(control, port->generation);
	if (op & RT_OP_MISSED)
		rt_put_varint(control, sample->missed);
	for (size_t word = 0; op & RT_OP_PRESENCE && word < rt_bits_words(port->n_counters); word++)
		rt_put_varint(control, predictor->present[word] = sample->present[word]);
	rt_residual_put(residuals, sample->mono_ns - predictor->mono_ns - predictor->dt_ns);
	for (unsigned lane = 0; op & RT_OP_STAMPS && lane < predictor->lanes; lane++)
		rt_residual_put(residuals,
				lanes >> lane & 1 ? sample->stamp[lane] - sample->mono_ns : 0);
	ratio = advance(predictor, sample->mono_ns);
	if (op & RT_OP_STILL) {
		stand_still(predictor);
		return;
	}
	rt_bits_for_each(id, sample->present, port->n_counters) {
		uint64_t residual = sample->values[id] - expected(predictor, id, ratio);

		rt_residual_put(residuals, residual);
		remember(predictor, id, sample->values[id], residual);
	}
}

static void get_presence(struct rt_cursor *control, struct rt_predictor *predictor)
{
	predictor->n_present = 0;
	for (size_t word = 0; word < rt_bits_words(predictor->n_counters); word++) {
		size_t bits = MIN(predictor->n_counters - 64 * word, 64);

		predictor->present[word] = rt_get_bounded(control, UINT64_MAX >> (64 - bits));
		predictor->n_present += (size_t)__builtin_popcountll(predictor->present[word]);
	}
	predictor->traffic_only = predictor->paired &&
				  predictor->n_present == RT_TRAFFIC_COUNTERS &&
				  predictor->present[0] == RT_TRAFFIC_ONLY;
}

static inline __attribute__((always_inline)) void get_value(struct rt_predictor *predictor,
							    struct rt_residual_reader *residuals,
							    size_t id, uint64_t ratio)
{
	uint64_t residual = rt_residual_get(residuals);

	remember(predictor, id, expected(predictor, id, ratio) + residual, residual);
}

void rt_get_sample(struct rt_cursor *control, struct rt_residual_reader *shared,
		   struct rt_predictor *predictor, unsigned op, struct rt_sample *sample)
{
	struct rt_residual_reader residuals = *shared; /* a copy stays in registers */
	uint64_t mono_ns, ratio;

	sample->late = op & RT_OP_LATE;
	sample->final_incomplete = op & RT_OP_FINAL_INCOMPLETE;
	sample->missed = op & RT_OP_MISSED ? rt_get_varint(control) : 0;
	if (rt_unlikely(op & RT_OP_PRESENCE))
		get_presence(control, predictor);
	if (rt_unlikely(rt_residual_left(&residuals) <
			(op & RT_OP_STAMPS ? 1 + predictor->lanes : 1) +
				(op & RT_OP_STILL ? 0 : predictor->n_present))) {
		control->failed = true;
		return;
	}
	sample->mono_ns = mono_ns =
		predictor->mono_ns + predictor->dt_ns + rt_residual_get(&residuals);
	for (int lane = 0; lane < RT_LANES; lane++)
		sample->stamp[lane] = mono_ns;
	for (unsigned lane = 0; rt_unlikely(op & RT_OP_STAMPS) && lane < predictor->lanes; lane++)
		sample->stamp[lane] += rt_residual_get(&residuals);
	ratio = advance(predictor, mono_ns);
	if (op & RT_OP_STILL) {
		stand_still(predictor);
	} else if (rt_likely(predictor->traffic_only)) {
#pragma GCC unroll 4
		for (size_t id = 0; id < RT_TRAFFIC_COUNTERS; id++)
			get_value(predictor, &residuals, id, ratio);
	} else {
		rt_bits_for_each(id, predictor->present, predictor->n_counters)
			get_value(predictor, &residuals, id, ratio);
	}
	sample->texts = NULL;
	sample->present = predictor->present;
	sample->values = predictor->values;
	*shared = residuals;
}
