#include "libcore/store/input_buffer.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

#include "libcore/util/bytes.h"
#include "tests/unit/check.h"

static void put_gzip(struct rt_bytes *out, unsigned char *data, size_t length)
{
	z_stream zlib = { .next_in = data, .avail_in = (unsigned)length };

	CHECK(deflateInit2(&zlib, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	zlib.avail_out = (unsigned)deflateBound(&zlib, length) + 32;
	CHECK(rt_bytes_room(out, zlib.avail_out));
	zlib.next_out = out->data + out->used;
	CHECK(deflate(&zlib, Z_FINISH) == Z_STREAM_END);
	out->used += zlib.total_out;
	deflateEnd(&zlib);
}

static void open_bytes(struct rt_feed *feed, const void *data, size_t length)
{
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/input", check_folder());
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	CHECK(write(fd, data, length) == (ssize_t)length);
	close(fd);
	CHECK(rt_feed_open(feed, path) == 0);
}

/* As a parser does, with every letter a record, and wishes of any size. */
static int read_letters(struct rt_feed *feed, struct rt_bytes *out)
{
	for (;;) {
		int err = rt_feed_need(feed, 4 + (check_random() % 400000 >> check_random() % 20));
		size_t length;

		if (err || !rt_feed_left(feed))
			return err;
		CHECK(rt_feed_offset(feed) == out->used);
		CHECK(*feed->end == '\0');
		if (rt_feed_at_gzip(feed)) {
			CHECK(rt_feed_enter_gzip(feed) == 0);
			continue;
		}
		length = strspn(feed->at, "abcd");
		if (!length)
			return rt_feed_complain(feed, "not a letter");
		rt_put_bytes(out, feed->at, length);
		feed->at += length;
	}
}

static unsigned char *put_letters(struct rt_bytes *text, size_t length)
{
	CHECK(rt_bytes_room(text, length + 1));
	for (size_t i = 0; i < length; i++)
		text->data[text->used++] = (unsigned char)('a' + check_random() % 4);
	return text->data + text->used - length;
}

TEST(plain_and_gzip_parts_read_as_one_in_any_order)
{
	for (int round = 0; round < 40; round++) {
		struct rt_bytes text = { 0 }, file = { 0 }, back = { 0 };
		struct rt_feed feed;

		for (int part = 0; part < 40; part++) {
			size_t length = check_random() % 400000 >> check_random() % 20;
			unsigned char *letters = put_letters(&text, length);

			if (check_random() % 2)
				put_gzip(&file, letters, length);
			else if (length)
				rt_put_bytes(&file, letters, length);
		}
		open_bytes(&feed, file.data, file.used);
		CHECK(read_letters(&feed, &back) == 0);
		CHECK(back.used == text.used);
		CHECK(!text.used || memcmp(back.data, text.data, text.used) == 0);
		rt_feed_close(&feed);
		free(text.data);
		free(file.data);
		free(back.data);
	}
}

static void check_refused(const struct rt_bytes *file, size_t length, const char *why)
{
	struct rt_bytes back = { 0 };
	struct rt_feed feed;

	open_bytes(&feed, file->data, length);
	CHECK(read_letters(&feed, &back) == -EBADMSG);
	feed.problem[strlen(why)] = '\0';
	CHECK_TEXT(feed.problem, why);
	rt_feed_close(&feed);
	free(back.data);
}

TEST(gzip_that_is_cut_anywhere_or_damaged_is_refused_as_such)
{
	struct rt_bytes text = { 0 }, file = { 0 };

	put_gzip(&file, put_letters(&text, 500), 500);
	for (size_t length = 1; length < file.used; length++)
		check_refused(&file, length, "its gzip data is cut off");

	/* The parser meets the wrong byte long before zlib meets the checksum. */
	file.used = text.used = 0;
	put_letters(&text, 2000000)[10] = '?';
	put_gzip(&file, text.data, text.used);
	check_refused(&file, file.used, "not a letter");
	file.data[file.used - 8] ^= 1;
	check_refused(&file, file.used, "its gzip data is damaged (incorrect data check)");
	free(text.data);
	free(file.data);
}

TEST(a_feed_waits_for_no_more_than_was_asked)
{
	struct rt_bytes text = { 0 }, file = { 0 };
	struct rt_feed feed;
	int ends[2];

	put_gzip(&file, put_letters(&text, 100), 100);
	CHECK(pipe(ends) == 0);
	CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	CHECK(rt_feed_open(&feed, "-") == 0);
	CHECK(write(ends[1], file.data, file.used) == (ssize_t)file.used);
	CHECK(rt_feed_need(&feed, 100) == 0);
	CHECK(write(ends[1], "abc", 3) == 3);
	CHECK(rt_feed_need(&feed, 103) == 0);
	CHECK_TEXT(feed.at + 100, "abc");
	rt_feed_close(&feed);
	free(text.data);
	free(file.data);
}

TEST(a_look_at_the_start_of_a_file_reads_one_page)
{
	static char zeros[60000];
	struct rt_feed feed;
	int ends[2], unread;

	CHECK(pipe(ends) == 0);
	CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	CHECK(write(ends[1], zeros, sizeof(zeros)) == sizeof(zeros));
	close(ends[1]);
	CHECK(rt_feed_open(&feed, "-") == 0);
	CHECK(rt_feed_need(&feed, 64) == 0);
	CHECK(ioctl(ends[0], FIONREAD, &unread) == 0);
	CHECK(unread == sizeof(zeros) - 4096);
	rt_feed_close(&feed);
}
