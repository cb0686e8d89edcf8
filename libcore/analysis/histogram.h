/* Weighted quantiles to 0.2%, in memory that does not grow with the number of values. */
#pragma once

#include "libcore/util/base.h"

#define RT_HISTOGRAM_OCTAVES 80 /* from 2^-40 */
#define RT_HISTOGRAM_STEP_BITS 8

/* All zeros is an empty one. An octave gets its memory with its first value. */
struct rt_histogram {
	uint64_t *octaves[RT_HISTOGRAM_OCTAVES];
	uint64_t zeros, total;
	double least, most;
};

/* `value` is finite and not negative. */
static inline int rt_histogram_add(struct rt_histogram *histogram, double value, uint64_t weight)
{
	uint64_t bits, octave;

	if (rt_unlikely(value < histogram->least || !histogram->total))
		histogram->least = value;
	histogram->total += weight;
	if (value == 0) {
		histogram->zeros += weight;
		return 0;
	}
	histogram->most = MAX(histogram->most, value);
	memcpy(&bits, &value, sizeof(bits));
	octave = MIN(MAX(bits >> 52, 1023 - 40) - (1023 - 40), RT_HISTOGRAM_OCTAVES - 1);
	if (rt_unlikely(!histogram->octaves[octave]) &&
	    !(histogram->octaves[octave] = calloc(1 << RT_HISTOGRAM_STEP_BITS, sizeof(uint64_t))))
		return -ENOMEM;
	histogram->octaves[octave][bits >> (52 - RT_HISTOGRAM_STEP_BITS) &
				   ((1 << RT_HISTOGRAM_STEP_BITS) - 1)] += weight;
	return 0;
}

/* The least value with that share of the weight at or below it. There must be some weight. */
double rt_histogram_quantile(const struct rt_histogram *histogram, double share);
void rt_histogram_free(struct rt_histogram *histogram);
