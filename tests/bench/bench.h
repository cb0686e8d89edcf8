/* Timing for the benchmarks. Rivals take turns in one run, and each is given its median. */
#pragma once

#include <stdio.h>

#include "libcore/util/base.h"

#define ROUNDS 5

static inline int bench_compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static inline double bench_median(double *figures, size_t count)
{
	qsort(figures, count, sizeof(*figures), bench_compare);
	return figures[count / 2];
}

#define MUST(condition)          \
	((condition) ? (void)0 : \
		       (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
