#include "libcore/ring/mpsc.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/check.h"

#define WRITERS 4
#define RECORDS 20000

static struct rt_mpsc reader, writer;
static size_t size;

static void set_up(size_t pages)
{
	size = pages * rt_page_size();
	CHECK(rt_mpsc_create(&reader, "test", size) == 0 &&
	      rt_mpsc_attach(&writer, reader.map.fd) == 0);
}

static bool put(size_t length)
{
	void *place = rt_mpsc_reserve(&writer, length);

	if (place) {
		memset(place, (int)length, length);
		rt_mpsc_commit(&writer);
	}
	return place;
}

static void expect(void *lengths, const void *data, size_t length)
{
	CHECK(length == *(*(const size_t **)lengths)++);
	for (size_t i = 0; i < length; i++)
		CHECK(((const unsigned char *)data)[i] == (unsigned char)length);
}

#define DRAINS(...)                                                                             \
	CHECK(rt_mpsc_drain(&reader, expect, &(const size_t *){ (size_t[]){ __VA_ARGS__ } }) == \
	      RT_COUNT(((size_t[]){ __VA_ARGS__ })))

TEST(mpsc_keeps_lengths_and_order_and_uses_every_byte)
{
	struct rt_mpsc_stats stats;

	CHECK(rt_mpsc_create(&reader, "test", 4 * rt_page_size() + 1) == -EINVAL);
	CHECK(rt_mpsc_create(&reader, "test", 3 * rt_page_size()) == -EINVAL);
	set_up(4);
	CHECK(ftruncate(reader.map.fd, 0) == -1 && rt_mpsc_drain(&reader, expect, NULL) == 0);
	CHECK(put(1) && put(2) && put(0) && rt_mpsc_reserve(&writer, 9));
	rt_mpsc_abort(&writer);
	CHECK(put(3) && put(5) && put(7));
	DRAINS(1, 2, 0, 3, 5, 7);
	for (int round = 0; round < 3; round++) {
		CHECK(put(size - 8) && !put(1) && errno == EAGAIN && !rt_mpsc_free_space(&writer));
		DRAINS(size - 8);
	}
	CHECK(put(size / 4 * 3) && !put(size / 4 * 3));
	DRAINS(size / 4 * 3);
	for (int i = 0; i < 4; i++)
		CHECK(put(size / 4 - 8));
	DRAINS(size / 4 - 8, size / 4 - 8, size / 4 - 8, size / 4 - 8);
	CHECK(!put(size) && errno == EINVAL && !put(SIZE_MAX - 3) && errno == EINVAL);
	stats = rt_mpsc_stats(&reader);
	CHECK(stats.writes == 14 && stats.reads == 14 && stats.overflows == 4 &&
	      stats.empty_reads == 1);
	CHECK(rt_mpsc_reserve(&writer, size - 8));
	rt_mpsc_destroy(&reader);
	rt_mpsc_commit(&writer);
	CHECK(!put(8) && errno == ESHUTDOWN);
	rt_mpsc_destroy(&writer);
}

/* Leaves a stopped child with a claim open; without `header`, as if it had only just won it. */
static pid_t stall(bool header)
{
	pid_t child = fork();

	if (!child) {
		CHECK(rt_mpsc_attach(&writer, reader.map.fd) == 0 && rt_mpsc_reserve(&writer, 100));
		if (!header)
			*writer.open = (struct rt_mpsc_record){ 12345, 678 };
		raise(SIGSTOP);
	}
	CHECK(waitpid(child, NULL, WUNTRACED) == child);
	return child;
}

TEST(mpsc_waits_for_a_paused_writer_and_steps_over_a_dead_one)
{
	set_up(4);
	for (int header = 0; header < 2; header++) {
		pid_t child;

		CHECK(put(1));
		child = stall(header);
		CHECK(put(2));
		DRAINS(1);
		CHECK(rt_mpsc_wait(&reader, rt_now() + 50 * RT_MS) == -ETIMEDOUT);
		CHECK(!kill(child, SIGKILL) && rt_mpsc_wait(&reader, rt_now() + 20 * RT_SEC) == 0);
		DRAINS(2);
		waitpid(child, NULL, 0);
	}
	CHECK(rt_mpsc_stats(&reader).abandoned == 2);
}

struct message {
	uint64_t writer, number, words[];
};

static size_t words_in(uint64_t number)
{
	return number % 100 ? number % 13 : number * 7 % 4000;
}

static void send_messages(uint64_t id, uint64_t count)
{
	struct rt_mpsc own;

	CHECK(rt_mpsc_attach(&own, reader.map.fd) == 0);
	/* TSan follows addresses, so its threads must use the reader's. */
	if (count == RECORDS) {
		own.map.header = reader.map.header;
		own.map.body = reader.map.body;
		own.slot = &((struct rt_mpsc_header *)reader.map.header)->slots[own.writer];
	}
	for (uint64_t number = 0; number < count; number++) {
		struct message *message;

		while (!(message = rt_mpsc_reserve(&own, sizeof(*message) + 8 * words_in(number))))
			CHECK(errno == EAGAIN && !sched_yield());
		*message = (struct message){ id, number };
		for (size_t i = 0; i < words_in(number); i++)
			message->words[i] = id ^ (number + i);
		rt_mpsc_commit(&own);
		if (count == RECORDS)
			rt_mpsc_notify(&own);
	}
}

static void check_message(void *next, const void *data, size_t length)
{
	const struct message *message = data;

	CHECK(message->writer < 256 && message->number == ((uint64_t *)next)[message->writer]++);
	CHECK(length == sizeof(*message) + 8 * words_in(message->number));
	for (size_t i = 0; i < words_in(message->number); i++)
		CHECK(message->words[i] == (message->writer ^ (message->number + i)));
}

static void *send_all(void *id)
{
	send_messages(*(uint64_t *)id, RECORDS);
	return NULL;
}

THREAD_TEST(mpsc_carries_every_record_of_four_threads)
{
	uint64_t next[256] = { 0 }, ids[WRITERS];
	pthread_t threads[WRITERS];

	set_up(32);
	for (uint64_t i = 0; i < WRITERS; i++) {
		ids[i] = i;
		CHECK(pthread_create(&threads[i], NULL, send_all, &ids[i]) == 0);
	}
	while (reader.stats.reads < WRITERS * RECORDS)
		CHECK(!rt_mpsc_wait(&reader, rt_now() + 20 * RT_SEC) &&
		      rt_mpsc_drain(&reader, check_message, next) >= 0);
	for (size_t i = 0; i < WRITERS; i++)
		CHECK(!pthread_join(threads[i], NULL) && next[i] == RECORDS);
}

TEST(mpsc_survives_writers_killed_at_random_moments)
{
	uint64_t next[256] = { 0 };

	set_up(4096);
	for (uint64_t id = 0; id < 200; id += 2) {
		pid_t children[2];

		for (uint64_t i = 0; i < 2; i++)
			if (!(children[i] = fork()))
				send_messages(id + i, UINT64_MAX);
		for (uint64_t goal = check_random() % 2000; next[id] <= goal || !next[id + 1];)
			CHECK(rt_mpsc_drain(&reader, check_message, next) >= 0);
		for (size_t i = 0; i < 2; i++)
			CHECK(!kill(children[i], SIGKILL) && waitpid(children[i], NULL, 0) > 0);
	}
	while (rt_mpsc_free_space(&reader) < size)
		CHECK(rt_mpsc_drain(&reader, check_message, next) >= 0);
	CHECK(rt_mpsc_stats(&reader).abandoned > 0);
}
