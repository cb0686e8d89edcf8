/*
 * Writer processes to one reader: our ring against one with a spinlock, whose lock, positions and
 * statistics share a line. Its reader takes the lock too in the first design, and not in the
 * second.
 */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libcore/ring/mpsc.h"
#include "tests/bench/bench.h"

#define SIZE ((size_t)1 << 20)
#define RECORDS 1000000

enum design {
	LOCKED_READER,
	FREE_READER,
	OURS,
	DESIGNS
};

struct locked {
	_Atomic bool lock;
	_Atomic uint64_t read_pos, write_pos;
	uint64_t bytes, writes, overflows, reads;
};

static struct rt_mpsc ours;
static struct rt_mirror theirs;
static uint64_t next[4], received;

static void lock(struct locked *ring)
{
	for (unsigned spins = 1; ring->lock || atomic_exchange(&ring->lock, true); spins++)
		if (spins % 1024 == 0)
			usleep(1000);
}

static void unlock(struct locked *ring)
{
	atomic_store_explicit(&ring->lock, false, memory_order_release);
}

static _Atomic uint32_t *header_at(uint64_t pos)
{
	return (void *)(theirs.body + (pos & (SIZE - 1)));
}

static uint64_t *reserve_locked(size_t length)
{
	struct locked *ring = theirs.header;
	_Atomic uint32_t *header = NULL;
	uint64_t pos;

	lock(ring);
	pos = ring->write_pos;
	if (pos - ring->read_pos + length + 8 <= SIZE) {
		header = header_at(pos);
		atomic_store_explicit(header, 0, memory_order_relaxed);
		atomic_store_explicit(&ring->write_pos, pos + length + 8, memory_order_release);
		ring->bytes += length;
		ring->writes++;
	} else {
		ring->overflows++;
	}
	unlock(ring);
	return header ? (void *)(header + 2) : NULL;
}

static void receive(void *context, const void *data, size_t length)
{
	const uint64_t *words = data;

	(void)context;
	MUST(words[1] == next[words[0] & 3]++ && length >= 16);
	received++;
}

static void drain_locked(bool locking)
{
	struct locked *ring = theirs.header;

	for (;;) {
		uint64_t pos;
		uint32_t length;

		if (locking)
			lock(ring);
		pos = ring->read_pos;
		length = pos == ring->write_pos ? 0 : *header_at(pos);
		if (locking)
			unlock(ring);
		if (!length)
			return;
		receive(NULL, (const void *)(header_at(pos) + 2), length);
		if (locking)
			lock(ring);
		atomic_store_explicit(&ring->read_pos, pos + length + 8, memory_order_release);
		ring->reads++;
		if (locking)
			unlock(ring);
	}
}

static _Noreturn void write_all(enum design design, uint64_t id, size_t length, uint64_t count)
{
	struct rt_mpsc writer;

	MUST(design == OURS ? !rt_mpsc_attach(&writer, ours.map.fd) :
			      !rt_mirror_attach(&theirs, 64, theirs.fd));
	for (uint64_t number = 0; number < count; number++) {
		uint64_t *words;

		while (!(words = design == OURS ? rt_mpsc_reserve(&writer, length) :
						  reserve_locked(length)))
			sched_yield();
		for (size_t i = 0; i < length / 8; i += 2) {
			words[i] = id;
			words[i + 1] = number;
		}
		if (design == OURS)
			rt_mpsc_commit(&writer);
		else
			atomic_store_explicit((_Atomic uint32_t *)(void *)(words - 1),
					      (uint32_t)length, memory_order_release);
	}
	_exit(0);
}

static double run(enum design design, uint64_t writers, size_t length, uint64_t pause)
{
	uint64_t start, took;

	MUST(!rt_mpsc_create(&ours, "bench", SIZE) &&
	     !rt_mirror_create(&theirs, "bench", 64, SIZE));
	memset(next, 0, sizeof(next));
	received = 0;
	start = rt_now();
	for (uint64_t id = 0; id < writers; id++)
		if (!fork())
			write_all(design, id, length, RECORDS / writers);
	while (received < RECORDS) {
		if (design == OURS)
			rt_mpsc_drain(&ours, receive, NULL);
		else
			drain_locked(design == LOCKED_READER);
		for (uint64_t until = rt_now() + pause; rt_now() < until;)
			if (writers > 1)
				sched_yield();
	}
	took = rt_now() - start;
	while (wait(NULL) > 0)
		continue;
	rt_mpsc_destroy(&ours);
	rt_mirror_destroy(&theirs);
	return (double)took / RECORDS;
}

/* What either ring must pay for a record, even with nobody else about. */
static double bare_swap(void)
{
	static _Atomic uint64_t word;
	uint64_t start = rt_now();

	for (uint64_t seen = 0; seen < RECORDS; seen++)
		atomic_compare_exchange_strong(&word, &seen, seen + 1);
	return (double)(rt_now() - start) / RECORDS;
}

int main(void)
{
	static const uint64_t pauses[] = { 1, 20 * RT_US };

	printf("many-writer ring, ns a record, each at its best pause between drains (a bare swap: %.1f)\n",
	       bare_swap());
	for (uint64_t writers = 1; writers <= 4; writers *= 4) {
		for (size_t length = 16; length <= 256; length *= 4) {
			double best[DESIGNS] = { 1e9, 1e9, 1e9 }, figures[DESIGNS][ROUNDS];

			for (size_t pause = 0; pause < RT_COUNT(pauses); pause++) {
				for (int turn = 0; turn < DESIGNS * ROUNDS; turn++)
					figures[turn % DESIGNS][turn / DESIGNS] =
						run(turn % DESIGNS, writers, length, pauses[pause]);
				for (int design = 0; design < DESIGNS; design++)
					best[design] = MIN(best[design],
							   bench_median(figures[design], ROUNDS));
			}
			printf("  %d writers, %3zu B: spinlock %5.1f, with a lock-free reader %5.1f, ours %5.1f: %4.1fx, %4.1fx\n",
			       (int)writers, length, best[0], best[1], best[OURS],
			       best[0] / best[OURS], best[1] / best[OURS]);
		}
	}
	return 0;
}
