#include "libcore/analysis/histogram.h"

#include <math.h>

#define STEPS (1 << RT_HISTOGRAM_STEP_BITS)

double rt_histogram_quantile(const struct rt_histogram *histogram, double share)
{
	double wanted = share * (double)histogram->total;
	uint64_t below = histogram->zeros;

	if (below && (double)below >= wanted)
		return 0;
	for (int octave = 0; octave < RT_HISTOGRAM_OCTAVES; octave++) {
		for (int step = 0; histogram->octaves[octave] && step < STEPS; step++) {
			below += histogram->octaves[octave][step];
			if (below && (double)below >= wanted)
				return fmin(fmax(ldexp(1 + (step + 0.5) / STEPS, octave - 40),
						 histogram->least),
					    histogram->most);
		}
	}
	return histogram->most;
}

void rt_histogram_free(struct rt_histogram *histogram)
{
	for (int octave = 0; octave < RT_HISTOGRAM_OCTAVES; octave++)
		free(histogram->octaves[octave]);
	*histogram = (struct rt_histogram){ 0 };
}
