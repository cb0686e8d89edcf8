/*
 * Signed numbers of which only the size can be predicted. Each one's width in bits is a byte of one
 * stream, which compresses well. Its bits below the highest go to another, which cannot.
 */
#pragma once

#include <endian.h>

#include "libcore/util/bytes.h"

/* All zeros is an empty one. */
struct rt_noise_writer {
	struct rt_bytes widths, bits;
	unsigned spare; /* bits of the last byte */
};

struct rt_noise_reader {
	const unsigned char *widths, *bits; /* the widths end where the bits begin */
	size_t position;		    /* in bits */
};

static inline void rt_noise_put(struct rt_noise_writer *noise, uint64_t value)
{
	uint64_t folded = rt_fold_sign(value);
	uint8_t width = folded ? (uint8_t)(64 - __builtin_clzll(folded)) : 0;
	struct rt_bytes *bits = &noise->bits;

	rt_put_bytes(&noise->widths, &width, 1);
	if (width < 2 || !rt_bytes_room(bits, sizeof(folded)))
		return;
	for (unsigned left = width - 1U, step; left; left -= step, folded >>= step) {
		if (!noise->spare) {
			bits->data[bits->used++] = 0;
			noise->spare = 8;
		}
		step = MIN(left, noise->spare);
		bits->data[bits->used - 1] |=
			(unsigned char)((folded & ((1U << step) - 1)) << (8 - noise->spare));
		noise->spare -= step;
	}
}

static inline void rt_noise_clear(struct rt_noise_writer *noise)
{
	noise->widths.used = noise->bits.used = noise->spare = 0;
}

/* Returns whether there are as many bits as the widths call for. 16 bytes must follow `end`. */
static inline bool rt_noise_open(struct rt_noise_reader *noise, const unsigned char *widths,
				 const unsigned char *bits, const unsigned char *end)
{
	size_t needed = 0, count = (size_t)(bits - widths);
	uint8_t widest = 0;

	*noise = (struct rt_noise_reader){ widths, bits };
	/* Blocks of a fixed length become vector instructions. */
	for (size_t done = 0; done < count; done += 256) {
		uint8_t block[256] = { 0 };
		uint16_t sum = 0;

		memcpy(block, widths + done, MIN(count - done, sizeof(block)));
		for (size_t i = 0; i < sizeof(block); i++) {
			sum += (uint8_t)(block[i] - (block[i] != 0));
			widest = MAX(widest, block[i]);
		}
		needed += sum;
	}
	return widest <= 64 && needed <= 8 * (size_t)(end - bits);
}

static inline size_t rt_noise_left(const struct rt_noise_reader *noise)
{
	return (size_t)(noise->bits - noise->widths);
}

/* There must be one left. */
static inline uint64_t rt_noise_get(struct rt_noise_reader *noise)
{
	unsigned width = *noise->widths++, any = width != 0, skip = noise->position % 8;
	const unsigned char *at = noise->bits + noise->position / 8;
	uint64_t word, top = (uint64_t)any << (width - any);

	memcpy(&word, at, sizeof(word));
	word = le64toh(word) >> skip;
	if (rt_unlikely(width > 56))
		word |= (uint64_t)at[8] << 1 << (63 - skip);
	noise->position += width - any;
	return rt_unfold_sign(top | (word & (top - any)));
}
