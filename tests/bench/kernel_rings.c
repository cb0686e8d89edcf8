/* Drains real kernel rings, half full, against libbpf at its best: no wake-ups, and `consume`. */
#include "libcore/ring/kernel.h"
#include "tests/bench/bench.h"
#include "tests/bpf/filler.h"

#define SIZE ((size_t)1 << 20)
#define TURNS 41

static inline void add(void *sum, const void *data, size_t length)
{
	(void)length;
	*(uint64_t *)sum += *(const uint32_t *)data;
}

static int add_record(void *sum, void *data, size_t length)
{
	add(sum, data, length);
	return 0;
}

static enum bpf_perf_event_ret add_event(void *sum, int cpu, struct perf_event_header *event)
{
	(void)cpu;
	if (event->type == PERF_RECORD_SAMPLE)
		add(sum, (char *)(event + 1) + 4, event->size);
	return LIBBPF_PERF_EVENT_CONT;
}

static void compare(bool perf, uint32_t least, uint32_t spread)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE,
					sizeof(attr),
					PERF_COUNT_SW_BPF_OUTPUT,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_RAW,
					.wakeup_events = 1 << 30 };
	struct filler_bpf *fillers[2] = { filler_open(perf, SIZE), filler_open(perf, SIZE) };
	uint64_t records = SIZE / 2 / (least + 4 * spread + 16), theirs = 0, ours = 0;
	struct perf_buffer *perf_buffer = NULL;
	struct ring_buffer *ring_buffer = NULL;
	double figures[2][TURNS], medians[2];
	struct rt_kring ring;

	MUST(fillers[0] && fillers[1] && !rt_kring_open(&ring, filler_map(fillers[1]), SIZE));
	if (perf)
		perf_buffer =
			perf_buffer__new_raw(filler_map(fillers[0]), SIZE / (size_t)getpagesize(),
					     &attr, add_event, &theirs, NULL);
	else
		ring_buffer = ring_buffer__new(filler_map(fillers[0]), add_record, &theirs, NULL);
	for (int turn = 0; turn < 2 * TURNS; turn++) {
		struct filler_bpf *filler = fillers[turn % 2];
		uint64_t start, sum = 0;

		filler->bss->least = least;
		filler->bss->spread = spread;
		filler->bss->flags = BPF_RB_NO_WAKEUP;
		MUST(!filler_run(filler, records) && !filler->bss->drops);
		start = rt_now();
		if (turn % 2)
			rt_kring_drain(&ring, add, &sum);
		else
			MUST((perf ? perf_buffer__consume(perf_buffer) :
				     ring_buffer__consume(ring_buffer)) >= 0);
		figures[turn % 2][turn / 2] = (double)(rt_now() - start) / (double)records;
		ours += sum;
	}
	MUST(ours == theirs);
	for (int side = 0; side < 2; side++)
		medians[side] = bench_median(figures[side], TURNS);
	printf("  %-7s %4u to %4u B: libbpf %5.1f  ours %5.1f  %4.1fx\n", perf ? "perf" : "ringbuf",
	       least, least + 8 * spread, medians[0], medians[1], medians[0] / medians[1]);
	perf_buffer__free(perf_buffer);
	ring_buffer__free(ring_buffer);
	rt_kring_close(&ring);
	filler_bpf__destroy(fillers[0]);
	filler_bpf__destroy(fillers[1]);
}

int main(void)
{
	static const uint32_t shapes[][2] = { { 16 },	{ 32 },	   { 64 },    { 256 },
					      { 1024 }, { 16, 1 }, { 16, 30 } };

	puts("kernel rings, ns a record");
	for (int perf = 0; perf < 2; perf++)
		for (size_t i = 0; i < RT_COUNT(shapes); i++)
			compare(perf, shapes[i][0], shapes[i][1]);
	return 0;
}
