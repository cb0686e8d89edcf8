/*
 * Copies a PyTorch profiler trace up to the end of its events, in constant memory, and finds the
 * time that they span. This does not validate JSON. It checks that strings end and that brackets
 * match, but copies such mistakes as `"x":tru` or a missing comma.
 */
#pragma once

#include "libcore/store/recording.h"
#include "libcore/util/bytes.h"

#define RT_TORCH_TAIL_MAX ((size_t)32 << 20)

struct rt_pytorch_trace {
	uint64_t base_ns;	   /* baseTimeNanoseconds, or 0 */
	int64_t first_ns, last_ns; /* the span of the events, relative to base_ns */
	uint64_t events;
	bool timed;	      /* some event has a time */
	struct rt_bytes tail; /* from the bracket that closes the events; the caller frees it */
};

/* `sink` gets all but the tail, where base_ns may be. -EBADMSG sets input->problem. */
int rt_pytorch_trace_copy(struct rt_pytorch_trace *trace, struct rt_input_buffer *input,
			  rt_sink_fn *sink, void *context);
