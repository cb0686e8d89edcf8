/* Records between two threads: our single-writer ring against sysprof's. */
#include <pthread.h>

#include "libcore/ring/spsc.h"
#include "tests/bench/bench.h"

#define SIZE ((size_t)1 << 20)
#define RECORDS 2000000

/* From libsysprof-capture, which installs no header for them. */
void *mapped_ring_buffer_new_readwrite(size_t size);
void mapped_ring_buffer_unref(void *ring);
void *mapped_ring_buffer_allocate(void *ring, size_t length);
void mapped_ring_buffer_advance(void *ring, size_t length);
bool mapped_ring_buffer_drain(void *ring, bool (*fn)(const void *, size_t *, void *),
			      void *context);

struct race {
	void *ring;
	size_t length;
	alignas(RT_CACHE_LINE) uint64_t next;
};

static inline void fill(uint64_t *words, size_t length, uint64_t number)
{
	for (size_t i = 0; i < length / 8; i += 2) {
		words[i] = number;
		words[i + 1] = length;
	}
}

static void *write_ours(void *context)
{
	const struct race race = { ((struct race *)context)->ring,
				   ((struct race *)context)->length };

	for (uint64_t number = 0; number < RECORDS; number++) {
		uint64_t *words;

		while (!(words = rt_spsc_reserve(race.ring, race.length, 0)))
			rt_spsc_wait_room(race.ring, race.length, RT_NEVER);
		fill(words, race.length, number);
		rt_spsc_commit(race.ring, race.length);
	}
	return NULL;
}

static void *write_theirs(void *context)
{
	const struct race race = { ((struct race *)context)->ring,
				   ((struct race *)context)->length };

	for (uint64_t number = 0; number < RECORDS; number++) {
		uint64_t *words;

		while (!(words = mapped_ring_buffer_allocate(race.ring, race.length)))
			continue;
		fill(words, race.length, number);
		mapped_ring_buffer_advance(race.ring, race.length);
	}
	return NULL;
}

static size_t read_ours(void *context, const void *data, size_t available)
{
	struct race *race = context;
	const uint64_t *words = data;

	MUST(words[0] == race->next++ && words[1] == race->length && available >= race->length);
	return race->length;
}

static bool read_theirs(const void *data, size_t *length, void *context)
{
	*length = read_ours(context, data, *length);
	return true;
}

/* The reader rests for `pause` between drains. */
static double run(bool ours, size_t length, uint64_t pause)
{
	struct race race = { .length = length };
	struct rt_spsc *ring = NULL;
	pthread_t writer;
	uint64_t start, took;

	MUST(!ours || rt_spsc_create(&ring, SIZE) == 0);
	race.ring = ours ? ring : mapped_ring_buffer_new_readwrite(SIZE);
	start = rt_now();
	MUST(race.ring && !pthread_create(&writer, NULL, ours ? write_ours : write_theirs, &race));
	while (race.next < RECORDS) {
		if (ours)
			rt_spsc_drain(ring, read_ours, &race);
		else
			mapped_ring_buffer_drain(race.ring, read_theirs, &race);
		for (uint64_t until = rt_now() + pause; pause && rt_now() < until;)
			continue;
	}
	took = rt_now() - start;
	pthread_join(writer, NULL);
	if (ours)
		rt_spsc_unref(ring);
	else
		mapped_ring_buffer_unref(race.ring);
	return (double)took / RECORDS;
}

int main(void)
{
	static const uint64_t pauses[] = { 0, 5 * RT_US, 20 * RT_US };

	puts("single-writer ring, ns a record, each at its best pause between drains");
	for (size_t length = 16; length <= 256; length *= 2) {
		double best[2] = { 1e9, 1e9 };

		for (size_t pause = 0; pause < RT_COUNT(pauses); pause++) {
			double figures[2][ROUNDS];

			for (int round = 0; round < 2 * ROUNDS; round++)
				figures[round % 2][round / 2] =
					run(round % 2, length, pauses[pause]);
			for (int side = 0; side < 2; side++)
				best[side] = MIN(best[side], bench_median(figures[side], ROUNDS));
		}
		printf("  %3zu B: sysprof %6.1f  ours %5.1f  %4.1fx\n", length, best[0], best[1],
		       best[0] / best[1]);
	}
	return 0;
}
