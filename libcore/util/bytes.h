/* Writes varints and strings to a buffer that grows, and reads them from untrusted bytes. */
#pragma once

#include "libcore/util/base.h"

#define RT_VARINT_MAX 10

/* After a failed allocation, writes are dropped and `failed` stays set. */
struct rt_bytes {
	unsigned char *data;
	size_t used, size;
	bool failed;
};

/* Reads past the end give 0 and set `failed`. */
struct rt_cursor {
	const unsigned char *at, *end;
	bool failed;
};

static inline bool rt_bytes_room(struct rt_bytes *bytes, size_t length)
{
	unsigned char *data;

	if (rt_likely(bytes->data && bytes->size - bytes->used >= length))
		return true;
	data = realloc(bytes->data, 2 * (bytes->used + length) + 1);
	if (data)
		*bytes = (struct rt_bytes){ data, bytes->used, 2 * (bytes->used + length),
					    bytes->failed };
	bytes->failed |= !data;
	return data;
}

static inline void rt_put_bytes(struct rt_bytes *bytes, const void *data, size_t length)
{
	if (length && rt_bytes_room(bytes, length)) {
		memcpy(bytes->data + bytes->used, data, length);
		bytes->used += length;
	}
}

static inline void rt_put_varint(struct rt_bytes *bytes, uint64_t value)
{
	if (!rt_bytes_room(bytes, RT_VARINT_MAX))
		return;
	for (; value >= 0x80; value >>= 7)
		bytes->data[bytes->used++] = (unsigned char)(value | 0x80);
	bytes->data[bytes->used++] = (unsigned char)value;
}

/* Zigzag encoding: a difference modulo 2^64 that is near zero, on either side, becomes small. */
static inline uint64_t rt_fold_sign(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline void rt_put_signed(struct rt_bytes *bytes, uint64_t value)
{
	rt_put_varint(bytes, rt_fold_sign(value));
}

static inline void rt_put_string(struct rt_bytes *bytes, const char *text)
{
	rt_put_bytes(bytes, text ? text : "", text ? strlen(text) + 1 : 1);
}

static inline uint64_t rt_get_varint(struct rt_cursor *cursor)
{
	uint64_t value = 0;

	if (rt_likely(cursor->at < cursor->end && *cursor->at < 0x80))
		return *cursor->at++;
	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (*cursor->at++ < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t rt_unfold_sign(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static inline uint64_t rt_get_signed(struct rt_cursor *cursor)
{
	return rt_unfold_sign(rt_get_varint(cursor));
}

/* A value above `max` sets `failed`, and gives 0. */
static inline uint64_t rt_get_bounded(struct rt_cursor *cursor, uint64_t max)
{
	uint64_t value = rt_get_varint(cursor);

	cursor->failed |= value > max;
	return value > max ? 0 : value;
}

/* Returns a pointer into the cursor's data. Sets `failed` unless a NUL is within `size` bytes. */
static inline const char *rt_get_string(struct rt_cursor *cursor, size_t size)
{
	const unsigned char *start = cursor->at;
	const unsigned char *end = memchr(start, 0, MIN(size, (size_t)(cursor->end - start)));

	cursor->failed |= !end;
	cursor->at = end ? end + 1 : cursor->end;
	return end ? (const char *)start : "";
}

#define RT_GET_STRING(cursor, array) RT_COPY(array, rt_get_string(cursor, sizeof(array)))
