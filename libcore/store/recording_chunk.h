/* The framing of a recording: a file header, and compressed chunks with checksums. */
#pragma once

#include <zstd.h>

#include "libcore/store/recording.h"
#include "libcore/util/bytes.h"

#define RT_RECORDING_MAJOR 2
#define RT_RECORDING_MINOR 0
#define RT_CHUNK_MAX ((size_t)16 << 20) /* bytes, both before and after compression */
#define RT_CHUNK_PADDING 16 /* zeros after a payload, so that words can be loaded whole */

enum rt_chunk_type {
	RT_CHUNK_PORTS = 1,
	RT_CHUNK_SAMPLES,
	RT_CHUNK_NOTES,
	RT_CHUNK_REGISTRATIONS,
	RT_CHUNK_PORT_TYPES,
};

void rt_chunk_put_file_header(struct rt_bytes *out);
/* Appends a chunk whose payload is `parts`, up to a NULL. Each part gets its own zstd block. */
int rt_chunk_put(struct rt_bytes *out, enum rt_chunk_type type, const struct rt_bytes *const *parts,
		 ZSTD_CCtx *zstd);

enum rt_chunk_outcome {
	RT_GOT_END,
	RT_GOT_CHUNK,
	RT_GOT_TORN,
	RT_GOT_DAMAGE
};

struct rt_chunk {
	uint64_t offset; /* where the chunk, or the damage, begins in the input */
	uint32_t type;
	struct rt_bytes payload;
	ZSTD_DCtx *zstd;
};

/* Returns an rt_chunk_outcome or -errno. File headers and chunks of unknown types are skipped. */
int rt_chunk_get(struct rt_chunk *chunk, struct rt_input_buffer *input);
void rt_chunk_free(struct rt_chunk *chunk);
