/* Encodes and decodes the payloads of a recording's chunks. */
#pragma once

#include "libcore/counter/stream.h"
#include "libcore/store/recording_residuals.h"

/* The first byte of an entry in a chunk of samples: two bits of kind, and flags above them. */
enum {
	RT_OP_SAMPLE,
	RT_OP_TICK,
	RT_OP_REMOVED,
	RT_OP_VANISHED,
	RT_OP_MASK = 3,
	RT_OP_END = RT_OP_TICK | 4, /* the recording is complete */
	RT_OP_MOVED = RT_OP_VANISHED | 4,
	RT_OP_LATE = 4,
	RT_OP_PRESENCE = 8, /* the presence bits differ from the last sample's, and follow */
	RT_OP_STILL = 16,   /* no value has changed */
	RT_OP_MISSED = 32,
	RT_OP_STAMPS = 64, /* some lane's stamp is not the sample's time */
	RT_OP_FINAL_INCOMPLETE = 128,
};

/* Every chunk begins with this. */
struct rt_preamble {
	uint64_t recording; /* random, so that the chunks of two recordings cannot be confused */
	uint64_t mono_ns, wall_ns, interval_ns;
	char host[RT_HOST_MAX];
};

/*
 * Predicts a port's next sample from its earlier ones in the same chunk. Writer and reader keep the
 * same state, so only the residuals (the value minus the prediction) are stored.
 */
struct rt_predictor {
	uint64_t mono_ns, dt_ns;
	uint64_t read_ns, read_dt_ns; /* as above, of the samples that have the first counter */
	uint64_t *present, *values, *rises;
	uint64_t per_byte[2]; /* packets per byte, sent and received, in fixed point */
	bool paired;	      /* the first four counters are the bytes and the packets */
	unsigned lanes; /* that have a stamp; the side lane has one only if the port uses it */
	size_t n_counters;
	size_t n_present;  /* only the reader sets this and `traffic_only` */
	bool traffic_only; /* the bytes and packets are present, and nothing else */
	uint64_t chunk;	   /* the number of the chunk that this state is from */
};

void rt_put_preamble(struct rt_bytes *out, const struct rt_preamble *preamble);
void rt_get_preamble(struct rt_cursor *in, struct rt_preamble *preamble);
void rt_put_port(struct rt_bytes *out, const struct rt_port *port);
/* Returns NULL if the description is invalid, or if memory runs out. */
struct rt_port *rt_get_port(struct rt_cursor *in, const char *host);
void rt_put_note(struct rt_bytes *out, const struct rt_note *note);
void rt_get_note(struct rt_cursor *in, struct rt_note *note);

int rt_predictor_init(struct rt_predictor *predictor, const struct rt_port *port);
void rt_predictor_free(struct rt_predictor *predictor);
/* Forgets all samples, so that each chunk can be read without the others. */
void rt_predictor_restart(struct rt_predictor *predictor, uint64_t chunk);

/* The flags and the port's id go to `control`, where they repeat and so compress well. */
void rt_put_sample(struct rt_bytes *control, struct rt_residual_writer *residuals,
		   struct rt_predictor *predictor, const struct rt_port *port,
		   const struct rt_sample *sample);
/* The caller has read `op` and the port's id. Too few residuals set control->failed. */
void rt_get_sample(struct rt_cursor *control, struct rt_residual_reader *residuals,
		   struct rt_predictor *predictor, unsigned op, struct rt_sample *sample);
