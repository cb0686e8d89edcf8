#include "libcore/store/recording_chunk.h"

#include <endian.h>
#include <zlib.h>

#define MAGIC "RDMATOP\x1a"
#define SYNC "\x89RTC"
#define COMPRESSION_LEVEL 1

/* Both headers are little-endian, and end in the CRC-32 of their other fields. */
struct file_header {
	char magic[8];
	uint16_t major, minor;
	uint32_t check;
};

struct chunk_header {
	char sync[4];
	uint32_t type, length, payload_check;
	uint32_t check;
};

static uint32_t checksum(const void *data, size_t length)
{
	return htole32((uint32_t)crc32_z(0, data, length));
}

void rt_chunk_put_file_header(struct rt_bytes *out)
{
	struct file_header header = { .major = htole16(RT_RECORDING_MAJOR),
				      .minor = htole16(RT_RECORDING_MINOR) };

	memcpy(header.magic, MAGIC, sizeof(header.magic));
	header.check = checksum(&header, offsetof(struct file_header, check));
	rt_put_bytes(out, &header, sizeof(header));
}

/* A flush ends zstd's block, so that the next part gets entropy tables of its own. */
static bool compress_parts(ZSTD_CCtx *zstd, ZSTD_outBuffer *packed,
			   const struct rt_bytes *const *parts, size_t size)
{
	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setPledgedSrcSize(zstd, size);
	for (; *parts; parts++)
		if ((*parts)->failed ||
		    ZSTD_compressStream2(zstd, packed,
					 &(ZSTD_inBuffer){ (*parts)->data, (*parts)->used },
					 parts[1] ? ZSTD_e_flush : ZSTD_e_end))
			return false;
	return true;
}

int rt_chunk_put(struct rt_bytes *out, enum rt_chunk_type type, const struct rt_bytes *const *parts,
		 ZSTD_CCtx *zstd)
{
	struct chunk_header header = { .type = htole32(type) };
	ZSTD_outBuffer packed = { 0 };
	size_t size = 0;

	for (size_t i = 0; parts[i]; i++) {
		size += parts[i]->used;
		packed.size += ZSTD_compressBound(parts[i]->used);
	}
	if (packed.size > RT_CHUNK_MAX)
		return -E2BIG;
	if (!rt_bytes_room(out, sizeof(header) + packed.size))
		return -ENOMEM;
	packed.dst = out->data + out->used + sizeof(header);
	if (!compress_parts(zstd, &packed, parts, size))
		return -ENOMEM;
	memcpy(header.sync, SYNC, sizeof(header.sync));
	header.length = htole32((uint32_t)packed.pos);
	header.payload_check = checksum(packed.dst, packed.pos);
	header.check = checksum(&header, offsetof(struct chunk_header, check));
	rt_put_bytes(out, &header, sizeof(header));
	out->used += packed.pos;
	return 0;
}

static bool has_magic(const struct rt_input_buffer *input, size_t offset, const char *magic)
{
	return rt_input_left(input) >= offset + strlen(magic) &&
	       !memcmp(input->at + offset, magic, strlen(magic));
}

/* Also true if the file header is damaged, or if the input ends within the magic number. */
bool rt_is_recording(struct rt_input_buffer *input)
{
	return rt_input_need(input, 64) == 0 && rt_input_left(input) &&
	       (!memcmp(input->at, MAGIC, MIN(rt_input_left(input), strlen(MAGIC))) ||
		has_magic(input, sizeof(struct file_header), SYNC));
}

static bool at_valid_header(const struct rt_input_buffer *input, const char *magic, void *header,
			    size_t size)
{
	uint32_t check;

	if (rt_input_left(input) < size || !has_magic(input, 0, magic))
		return false;
	memcpy(header, input->at, size);
	memcpy(&check, input->at + size - sizeof(check), sizeof(check));
	return check == checksum(header, size - sizeof(check));
}

static bool at_file_header(const struct rt_input_buffer *input, struct file_header *header)
{
	return at_valid_header(input, MAGIC, header, sizeof(*header));
}

static bool at_chunk_header(const struct rt_input_buffer *input, struct chunk_header *header)
{
	return at_valid_header(input, SYNC, header, sizeof(*header)) &&
	       le32toh(header->length) <= RT_CHUNK_MAX;
}

/*
 * Skips to the next valid header. `expected_end` is where the bad header or chunk should have
 * ended. If the input ends or another recording begins before that, the file was cut (RT_GOT_TORN).
 */
static int recover(struct rt_input_buffer *input, uint64_t expected_end)
{
	struct chunk_header chunk;
	struct file_header file;

	for (input->at++;; input->at++) {
		int err = rt_input_need(input, sizeof(chunk));

		if (err)
			return err;
		if (!rt_input_left(input) || at_file_header(input, &file) ||
		    rt_input_at_gzip(input))
			return rt_input_offset(input) < expected_end ? RT_GOT_TORN : RT_GOT_DAMAGE;
		if (at_chunk_header(input, &chunk))
			return RT_GOT_DAMAGE;
	}
}

static int unpack(struct rt_chunk *chunk, const void *packed, size_t length)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed, length);

	if (size > RT_CHUNK_MAX)
		return RT_GOT_DAMAGE;
	if (!chunk->zstd)
		chunk->zstd = ZSTD_createDCtx();
	chunk->payload.used = 0;
	if (!chunk->zstd || !rt_bytes_room(&chunk->payload, size + RT_CHUNK_PADDING))
		return -ENOMEM;
	chunk->payload.used = size;
	memset(chunk->payload.data + size, 0, RT_CHUNK_PADDING);
	return ZSTD_decompressDCtx(chunk->zstd, chunk->payload.data, size, packed, length) == size ?
		       RT_GOT_CHUNK :
		       RT_GOT_DAMAGE;
}

int rt_chunk_get(struct rt_chunk *chunk, struct rt_input_buffer *input)
{
	for (;;) {
		struct chunk_header header;
		struct file_header file;
		int err = rt_input_need(input, sizeof(header));
		size_t length;

		if (err || !rt_input_left(input))
			return err ? err : RT_GOT_END;
		if (rt_input_at_gzip(input)) {
			err = rt_input_enter_gzip(input);
			if (err)
				return err;
			continue;
		}
		chunk->offset = rt_input_offset(input);
		if (at_file_header(input, &file)) {
			if (le16toh(file.major) > RT_RECORDING_MAJOR)
				return rt_input_complain(
					input,
					"its format, %u, is newer than this rdmatop can read",
					le16toh(file.major));
			input->at += sizeof(file);
			continue;
		}
		if (!at_chunk_header(input, &header))
			return recover(input,
				       chunk->offset + (*input->at == *SYNC ? sizeof(header) :
									      sizeof(file)));
		length = le32toh(header.length);
		err = rt_input_need(input, sizeof(header) + length);
		if (err)
			return err;
		if (rt_input_left(input) < sizeof(header) + length ||
		    checksum(input->at + sizeof(header), length) != header.payload_check)
			return recover(input, chunk->offset + sizeof(header) + length);
		input->at += sizeof(header) + length;
		chunk->type = le32toh(header.type);
		if (chunk->type >= RT_CHUNK_PORTS && chunk->type <= RT_CHUNK_PORT_TYPES)
			return unpack(chunk, input->at - length, length);
	}
}

void rt_chunk_free(struct rt_chunk *chunk)
{
	ZSTD_freeDCtx(chunk->zstd);
	free(chunk->payload.data);
}
