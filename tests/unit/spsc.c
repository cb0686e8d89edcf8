#include "libcore/ring/spsc.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/check.h"

#define SIZE ((size_t)64 << 10)
#define MESSAGES 200000

static size_t expect_next(void *next, const void *data, size_t length)
{
	CHECK(length >= 8 && *(const uint64_t *)data == (*(uint64_t *)next)++);
	return 8;
}

static void fill_and_drain(struct rt_spsc *writer, struct rt_spsc *reader)
{
	uint64_t written = 0, read = 0, *slot;

	for (int round = 0; round < 4; round++) {
		uint64_t start = written;

		for (; (slot = rt_spsc_reserve(writer, 8, 0)); rt_spsc_commit(writer, 8)) {
			CHECK((uintptr_t)slot % 8 == 0 && slot == rt_spsc_reserve(writer, 8, 0));
			*slot = written++;
		}
		CHECK(errno == EAGAIN && written - start == SIZE / 8 && !rt_spsc_is_empty(reader));
		CHECK(rt_spsc_drain(reader, expect_next, &read) == 0 && read == written);
		/* One reservation in three steps, which also moves the wrap. */
		slot = rt_spsc_reserve(writer, 64, 0);
		CHECK(slot);
		for (int i = 0; i < 3; i++) {
			slot[i] = written++;
			CHECK(rt_spsc_commit(writer, 8) == 0);
		}
		CHECK(rt_spsc_drain(reader, expect_next, &read) == 0 && rt_spsc_is_empty(reader));
	}
	CHECK(read == written && rt_spsc_lost(reader) == 4);
}

TEST(spsc_fills_drains_and_wraps_on_one_handle_and_on_two)
{
	struct rt_spsc *reader, *writer;

	CHECK(rt_spsc_create(&reader, SIZE) == 0);
	fill_and_drain(reader, reader);
	rt_spsc_unref(reader);
	CHECK(rt_spsc_create(&reader, SIZE) == 0 &&
	      rt_spsc_attach(&writer, rt_spsc_fd(reader)) == 0);
	CHECK(rt_spsc_fd(writer) == -1 && fcntl(rt_spsc_fd(reader), F_GETFD) == FD_CLOEXEC);
	CHECK(ftruncate(rt_spsc_fd(reader), 0) == -1);
	rt_spsc_close_fd(reader);
	rt_spsc_unref(rt_spsc_ref(writer));
	fill_and_drain(writer, reader);
	rt_spsc_unref(writer);
	rt_spsc_unref(reader);
}

static size_t claim(void *amount, const void *data, size_t length)
{
	(void)data, (void)length;
	return *(size_t *)amount;
}

TEST(spsc_refuses_misuse_and_corruption)
{
	int unsealed = memfd_create("test", 0);
	struct rt_spsc *ring, *other;
	struct rt_spsc_header *header;

	CHECK(rt_spsc_create(&ring, SIZE + 8) == -EINVAL &&
	      rt_spsc_attach(&ring, unsealed) == -EINVAL);
	CHECK(!ftruncate(unsealed, (off_t)(2 * rt_page_size())) &&
	      rt_spsc_attach(&ring, unsealed) == -EPERM);
	CHECK(rt_spsc_create(&ring, 3 * SIZE) == 0);
	CHECK(!rt_spsc_reserve(ring, 0, 0) && !rt_spsc_reserve(ring, 12, 0) && errno == EINVAL);
	CHECK(rt_spsc_reserve(ring, 2 * SIZE, SIZE) && rt_spsc_commit(ring, 2 * SIZE) == 0);
	CHECK(!rt_spsc_reserve(ring, 8, SIZE) && errno == EAGAIN && rt_spsc_reserve(ring, 8, 0));
	CHECK(rt_spsc_drain(ring, claim, &(size_t){ 0 }) == -ECANCELED);
	CHECK(rt_spsc_drain(ring, claim, &(size_t){ 4 }) == -EINVAL);
	CHECK(rt_spsc_drain(ring, claim, &(size_t){ 3 * SIZE }) == -EINVAL &&
	      !rt_spsc_is_empty(ring));
	rt_spsc_clear(ring);
	CHECK(rt_spsc_is_empty(ring) && rt_spsc_wait_data(ring, rt_now() + RT_MS) == -ETIMEDOUT);
	header = ring->map.header;
	header->write_pos += 4 * SIZE;
	CHECK(rt_spsc_drain(ring, claim, &(size_t){ 8 }) == -EBADMSG);
	header->size++;
	CHECK(rt_spsc_attach(&other, rt_spsc_fd(ring)) == -EBADMSG);
	rt_spsc_unref(ring);
}

static size_t length_of(uint64_t message)
{
	return 16 + message * 2654435761U % 31 * 8;
}

static void *produce(void *ring)
{
	for (uint64_t message = 0; message < MESSAGES; message++) {
		size_t length = length_of(message);
		uint64_t *words;

		while (!(words = rt_spsc_reserve(ring, length, 0)))
			CHECK(rt_spsc_wait_room(ring, length, rt_now() + 20 * RT_SEC) == 0);
		for (size_t i = 0; i < length / 8; i++)
			words[i] = message + i;
		rt_spsc_commit(ring, length);
		rt_spsc_notify(ring);
	}
	return NULL;
}

static size_t verify(void *next, const void *data, size_t available)
{
	uint64_t message = (*(uint64_t *)next)++;
	size_t length = length_of(message);

	CHECK(available >= length);
	for (size_t i = 0; i < length / 8; i++)
		CHECK(((const uint64_t *)data)[i] == message + i);
	return length;
}

/* Both sides sleep, so a lost wake-up is a time-out. */
THREAD_TEST(spsc_carries_every_record_between_threads)
{
	struct rt_spsc *ring;
	pthread_t thread;
	uint64_t next = 0;

	CHECK(rt_spsc_create(&ring, rt_page_size()) == 0);
	CHECK(pthread_create(&thread, NULL, produce, ring) == 0);
	while (next < MESSAGES)
		CHECK(!rt_spsc_wait_data(ring, rt_now() + 20 * RT_SEC) &&
		      !rt_spsc_drain(ring, verify, &next));
	pthread_join(thread, NULL);
	CHECK(rt_spsc_is_empty(ring));
	rt_spsc_unref(ring);
}
