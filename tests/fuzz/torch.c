#include "libcore/store/pytorch_trace.h"

#include "tests/fuzz/fuzz.h"

static int keep(void *copy, const void *data, size_t length)
{
	rt_put_bytes(copy, data, length);
	return 0;
}

/* What is accepted must be copied exactly, but for a byte order mark. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rt_bytes copy = { 0 };
	struct rt_pytorch_trace torch;
	struct rt_input_buffer input;

	REQUIRE(rt_input_from_memory(&input, data, size) == 0);
	if (rt_pytorch_trace_copy(&torch, &input, keep, &copy) == 0) {
		REQUIRE(torch.tail.data[0] == ']');
		keep(&copy, torch.tail.data, torch.tail.used);
		REQUIRE(copy.data && size - copy.used <= 3 &&
			!memcmp(copy.data, data + size - copy.used, copy.used));
	}
	free(copy.data);
	free(torch.tail.data);
	rt_input_close(&input);
	return 0;
}
