/* Scribbles on the shared rings between ordinary writes and reads. */
#include "libcore/ring/mpsc.h"
#include "libcore/ring/spsc.h"
#include "tests/fuzz/fuzz.h"

static void touch(void *sum, const void *data, size_t length)
{
	for (size_t i = 0; i < length; i += 61)
		*(unsigned *)sum += ((const unsigned char *)data)[i];
}

static size_t touch_some(void *sum, const void *data, size_t length)
{
	touch(sum, data, length);
	return *(const unsigned char *)data & 0xf9;
}

static void scribble(const struct rt_mirror *map, const uint8_t *step)
{
	unsigned char *area = step[0] & 8 ? map->body : map->header;

	REQUIRE(area);
	area[(step[1] | (step[0] & 0x30) << 4)] = step[2];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rt_mpsc reader, writer;
	struct rt_spsc *single;
	unsigned sum = 0;

	REQUIRE(!rt_mpsc_create(&reader, "fuzz", rt_page_size()) &&
		!rt_mpsc_attach(&writer, reader.map.fd));
	REQUIRE(!rt_spsc_create(&single, rt_page_size()));
	for (; size >= 3; data += 3, size -= 3) {
		size_t length = data[1] * (size_t)8;
		void *place;

		switch (data[0] % 4) {
		case 0:
			scribble(&reader.map, data);
			scribble(&single->map, data);
			break;
		case 1:
			if ((place = rt_mpsc_reserve(&writer, length)) &&
			    memset(place, data[2], length))
				rt_mpsc_commit(&writer);
			if ((place = rt_spsc_reserve(single, length, 0)) &&
			    memset(place, data[2], length))
				rt_spsc_commit(single, length);
			break;
		default:
			rt_mpsc_drain(&reader, touch, &sum);
			rt_mpsc_stats(&reader);
			rt_spsc_drain(single, touch_some, &sum);
		}
	}
	rt_mpsc_destroy(&writer);
	rt_mpsc_destroy(&reader);
	rt_spsc_unref(single);
	return 0;
}
