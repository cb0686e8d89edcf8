#include "libcore/ring/kernel.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "libcore/ring/mirror.h"
#include "tests/bpf/filler.h"
#include "tests/unit/check.h"

static struct filler_bpf *filler;
static struct rt_kring ring;
static _Atomic uint64_t received;

static void set_up(bool perf)
{
	filler = filler_open(perf, 4 * rt_page_size());
	if (!filler)
		check_skip("BPF is not permitted here");
	CHECK(rt_kring_open(&ring, filler_map(filler), 4 * rt_page_size()) == 0);
	filler->bss->least = 8;
}

static void verify(void *context, const void *data, size_t length)
{
	uint64_t first, word;

	(void)context;
	memcpy(&first, data, sizeof(first));
	CHECK(first >> 16 == received && length == (first & 0xffff) + (ring.perf ? 4 : 0));
	for (size_t i = 1; i < length / 8; i++) {
		memcpy(&word, (const char *)data + 8 * i, sizeof(word));
		CHECK(word == first + i);
	}
	received++;
}

static void stress(bool perf)
{
	set_up(perf);
	CHECK(filler_stay_on_this_cpu() == 0);
	filler->bss->flags = BPF_RB_NO_WAKEUP;
	for (int round = 0; round < 4000; round++) {
		filler->bss->least = (uint32_t)(8 + check_random() % 30 * 8);
		filler->bss->spread = (uint32_t)(check_random() % 2 ? 0 : check_random() % 90);
		filler->bss->discard_every = (uint32_t)(perf ? 0 : check_random() % 9);
		CHECK(filler_run(filler, 1 + check_random() % 200) == 0);
		rt_kring_drain(&ring, verify, NULL);
		CHECK(received == filler->bss->next);
	}
	CHECK(!filler_run(filler, 1) && rt_kring_drain(&ring, verify, NULL) == 1);
	CHECK(filler->bss->drops > 0 && (!perf || ring.lost == filler->bss->drops));
}

TEST(ringbuf_gives_every_record_in_order_across_wraps_and_discards)
{
	stress(false);
}

TEST(perf_ring_gives_every_record_in_order_across_wraps_and_counts_losses)
{
	stress(true);
}

#define ROUNDS 5000

/* Each burst comes just as the reader catches up and goes to sleep. */
static void *produce(void *unused)
{
	CHECK(filler_stay_on_this_cpu() == 0);
	for (int round = 0; round < ROUNDS; round++) {
		/* A perf ring wakes its reader at a quarter, and so needs more than that. */
		CHECK(filler_run(filler,
				 ring.perf ? ring.size / 4 / 24 + 2 : 1 + check_random() % 3) == 0);
		while (filler->bss->next - received > (ring.perf ? ring.size / 4 / 24 : 0))
			sched_yield();
	}
	return unused;
}

static void sleep_between_records(bool perf)
{
	pthread_t producer;

	set_up(perf);
	CHECK(pthread_create(&producer, NULL, produce, NULL) == 0);
	while (received < (perf ? (ROUNDS - 1) * (ring.size / 4 / 24 + 2) : ROUNDS)) {
		CHECK(rt_kring_wait(&ring, rt_now() + 10 * RT_SEC) == 0);
		rt_kring_drain(&ring, verify, NULL);
	}
	while (pthread_tryjoin_np(producer, NULL))
		rt_kring_drain(&ring, verify, NULL);
}

TEST(ringbuf_loses_no_wake_up)
{
	sleep_between_records(false);
}

TEST(perf_ring_loses_no_wake_up)
{
	sleep_between_records(true);
}

static void ignore(int signal)
{
	(void)signal;
}

/* The commit sees a position that is not yet stored, and so wakes nobody. */
static void refill(void *context, const void *data, size_t length)
{
	verify(context, data, length);
	CHECK(filler_run(filler, 1) == 0);
}

TEST(a_kernel_ring_bounds_its_drain_sees_silent_records_and_heeds_time_and_signals)
{
	set_up(false);
	CHECK(rt_kring_wait(&ring, rt_now() + RT_MS) == -ETIMEDOUT);
	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50000 }, NULL));
	CHECK(rt_kring_wait(&ring, RT_NEVER) == -EINTR);
	CHECK(filler_run(filler, 3) == 0 && rt_kring_drain(&ring, refill, NULL) == 3);
	CHECK(rt_kring_wait(&ring, rt_now() + RT_SEC) == 0 &&
	      rt_kring_drain(&ring, verify, NULL) == 3);
	rt_kring_close(&ring);
	CHECK(rt_kring_open(&ring, bpf_map__fd(filler->maps.bss), 0) == -EINVAL);
}
