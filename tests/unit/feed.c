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

static void open_bytes(struct rt_input_buffer *input, const void *data, size_t length)
{
	char path[256];
	int fd;

	snprintf(path, sizeof(path), "%s/input", check_folder());
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	CHECK(write(fd, data, length) == (ssize_t)length);
	close(fd);
	CHECK(rt_input_open(input, path) == 0);
}

/* As a parser does, with every letter a record, and wishes of any size. */
static int read_letters(struct rt_input_buffer *input, struct rt_bytes *out)
{
	for (;;) {
		int err =
			rt_input_need(input, 4 + (check_random() % 400000 >> check_random() % 20));
		size_t length;

		if (err || !rt_input_left(input))
			return err;
		CHECK(rt_input_offset(input) == out->used);
		CHECK(*input->end == '\0');
		if (rt_input_at_gzip(input)) {
			CHECK(rt_input_enter_gzip(input) == 0);
			continue;
		}
		length = strspn(input->at, "abcd");
		if (!length)
			return rt_input_complain(input, "not a letter");
		rt_put_bytes(out, input->at, length);
		input->at += length;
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
		struct rt_input_buffer input;

		for (int part = 0; part < 40; part++) {
			size_t length = check_random() % 400000 >> check_random() % 20;
			unsigned char *letters = put_letters(&text, length);

			if (check_random() % 2)
				put_gzip(&file, letters, length);
			else if (length)
				rt_put_bytes(&file, letters, length);
		}
		open_bytes(&input, file.data, file.used);
		CHECK(read_letters(&input, &back) == 0);
		CHECK(back.used == text.used);
		CHECK(!text.used || memcmp(back.data, text.data, text.used) == 0);
		rt_input_close(&input);
		free(text.data);
		free(file.data);
		free(back.data);
	}
}

static void check_refused(const struct rt_bytes *file, size_t length, const char *why)
{
	struct rt_bytes back = { 0 };
	struct rt_input_buffer input;

	open_bytes(&input, file->data, length);
	CHECK(read_letters(&input, &back) == -EBADMSG);
	input.problem[strlen(why)] = '\0';
	CHECK_TEXT(input.problem, why);
	rt_input_close(&input);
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
	struct rt_input_buffer input;
	int ends[2];

	put_gzip(&file, put_letters(&text, 100), 100);
	CHECK(pipe(ends) == 0);
	CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	CHECK(rt_input_open(&input, "-") == 0);
	CHECK(write(ends[1], file.data, file.used) == (ssize_t)file.used);
	CHECK(rt_input_need(&input, 100) == 0);
	CHECK(write(ends[1], "abc", 3) == 3);
	CHECK(rt_input_need(&input, 103) == 0);
	CHECK_TEXT(input.at + 100, "abc");
	rt_input_close(&input);
	free(text.data);
	free(file.data);
}

TEST(a_look_at_the_start_of_a_file_reads_one_page)
{
	static char zeros[60000];
	struct rt_input_buffer input;
	int ends[2], unread;

	CHECK(pipe(ends) == 0);
	CHECK(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
	CHECK(write(ends[1], zeros, sizeof(zeros)) == sizeof(zeros));
	close(ends[1]);
	CHECK(rt_input_open(&input, "-") == 0);
	CHECK(rt_input_need(&input, 64) == 0);
	CHECK(ioctl(ends[0], FIONREAD, &unread) == 0);
	CHECK(unread == sizeof(zeros) - 4096);
	rt_input_close(&input);
}
