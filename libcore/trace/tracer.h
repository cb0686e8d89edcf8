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

struct rt_tracer_config {
	struct rt_selection selection;
	enum rt_transport transport;
	size_t ring_size;
	uint32_t pid; /* 0 for all */
	bool children, only_failed;
	/* Called for each kind of event that this kernel cannot give. */
	void (*missing)(void *context, const char *what, const char *symbol, int error);
	void *context;
	int (*log)(const char *format, va_list args); /* gets libbpf's warnings; may be NULL */
};

typedef void rt_event_fn(void *context, const struct trace_event *event);

/* -EPERM without privilege, -ENOENT without ib_core, and -ENODATA without its BTF. */
int rt_tracer_open(struct rt_tracer **tracer, struct rt_host *host,
		   const struct rt_tracer_config *config);
/* Waits briefly, until `deadline` at most. Calls `fn` for the events whose order is settled. */
void rt_tracer_poll(struct rt_tracer *tracer, uint64_t deadline, rt_event_fn *fn, void *context);
/* Detaches the probes, and calls `fn` for all remaining events. */
void rt_tracer_finish(struct rt_tracer *tracer, rt_event_fn *fn, void *context);
const char *rt_tracer_transport(const struct rt_tracer *tracer);
void rt_tracer_close(struct rt_tracer *tracer);
