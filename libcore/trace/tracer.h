/* Traces the kernel's control-path events with BPF, and gives them in order of time. */
#pragma once

#include <stdarg.h>

#include "bpf/trace.h"
#include "libcore/device/host.h"

#define RT_TRACE_RING_SIZE ((size_t)8 << 20)

struct rt_tracer;

enum rt_transport {
	RT_TRANSPORT_ANY,
	RT_TRANSPORT_RINGBUF,
	RT_TRANSPORT_PERF
};

enum rt_gap_cause {
	RT_GAP_NO_MODULE, /* harmless, like the next: such events cannot happen either */
	RT_GAP_NO_FEATURE,
	RT_GAP_NO_FUNCTION,
	RT_GAP_NO_TYPES,
	RT_GAP_ARGUMENTS,
	RT_GAP_NEW_MODULE,
	RT_GAP_NEW_PORT,
	RT_GAP_UNVERIFIED, /* events are shown, but nothing has confirmed their values */
	RT_GAP_ERROR
};

/* Something that the trace lacks. `culprit` is a function, a module or a device. */
struct rt_trace_gap {
	const char *what, *culprit;
	enum rt_gap_cause cause;
	int error;
};

struct rt_tracer_config {
	struct rt_selection selection;
	enum rt_transport transport;
	size_t ring_size;
	uint32_t pid; /* 0 for all */
	bool children, only_failed;
	/* Called while opening, and later for what goes missing. */
	void (*on_gap)(void *context, const struct rt_trace_gap *gap);
	void *context;
	void (*on_stuck)(void); /* a hung card has kept a thread; may be NULL */
	int (*log)(const char *format, va_list args); /* gets libbpf's warnings; may be NULL */
};

typedef void rt_event_fn(void *context, const struct trace_event *event);

/*
 * Returns -EPERM without privilege, and -ENOENT without ib_core. Without its types it returns
 * -ENODATA, or -ENOEXEC if it was built out of tree; and -EPROTO if netlink shows them to be wrong.
 */
int rt_tracer_open(struct rt_tracer **tracer, struct rt_host *host,
		   const struct rt_tracer_config *config);
/* Waits briefly, until `deadline` at most. Calls `fn` for the events whose order is settled. */
void rt_tracer_poll(struct rt_tracer *tracer, uint64_t deadline, rt_event_fn *fn, void *context);
/* Detaches the probes, and calls `fn` for all remaining events. */
void rt_tracer_finish(struct rt_tracer *tracer, rt_event_fn *fn, void *context);
const char *rt_tracer_transport(const struct rt_tracer *tracer);
void rt_tracer_close(struct rt_tracer *tracer);
