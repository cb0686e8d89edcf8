/*
 * Packs residuals: signed numbers whose size is predictable, though their low bits are random. Each
 * number's width in bits is a byte of `widths`, which compresses well. Its bits below the highest
 * go to `bits`, which does not.
 */
#pragma once

#include <endian.h>

#include "libcore/util/bytes.h"

/* A zeroed writer is empty. */
struct rt_residual_writer {
	struct rt_bytes widths, bits;
	unsigned spare; /* unused bits in the last byte of `bits` */
};

struct rt_residual_reader {
	const unsigned char *widths, *bits; /* the widths end where the bits begin */
	size_t position;		    /* in bits */
};

static inline void rt_residual_put(struct rt_residual_writer *residuals, uint64_t value)
{
	uint64_t folded = rt_fold_sign(value);
	uint8_t width = folded ? (uint8_t)(64 - __builtin_clzll(folded)) : 0;
	struct rt_bytes *bits = &residuals->bits;

	rt_put_bytes(&residuals->widths, &width, 1);
	if (width < 2 || !rt_bytes_room(bits, sizeof(folded)))
		return;
	for (unsigned left = width - 1U, step; left; left -= step, folded >>= step) {
		if (!residuals->spare) {
			bits->data[bits->used++] = 0;
			residuals->spare = 8;
		}
		step = MIN(left, residuals->spare);
		bits->data[bits->used - 1] |=
			(unsigned char)((folded & ((1U << step) - 1)) << (8 - residuals->spare));
		residuals->spare -= step;
	}
}

static inline void rt_residual_clear(struct rt_residual_writer *residuals)
{
	residuals->widths.used = residuals->bits.used = residuals->spare = 0;
}

/* Returns whether `bits` is as long as `widths` needs. RT_CHUNK_PADDING bytes must follow `end`. */
static inline bool rt_residual_open(struct rt_residual_reader *residuals,
				    const unsigned char *widths, const unsigned char *bits,
				    const unsigned char *end)
{
	size_t needed = 0, count = (size_t)(bits - widths);
	uint8_t widest = 0;

	*residuals = (struct rt_residual_reader){ widths, bits };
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

static inline size_t rt_residual_left(const struct rt_residual_reader *residuals)
{
	return (size_t)(residuals->bits - residuals->widths);
}

/* rt_residual_left() must not be 0. */
static inline uint64_t rt_residual_get(struct rt_residual_reader *residuals)
{
	unsigned width = *residuals->widths++, any = width != 0, skip = residuals->position % 8;
	const unsigned char *at = residuals->bits + residuals->position / 8;
	uint64_t word, top = (uint64_t)any << (width - any);

	memcpy(&word, at, sizeof(word));
	word = le64toh(word) >> skip;
	if (rt_unlikely(width > 56))
		word |= (uint64_t)at[8] << 1 << (63 - skip);
	residuals->position += width - any;
	return rt_unfold_sign(top | (word & (top - any)));
}
