/* The tracer, for a command: its options and its messages. */
#pragma once

#include "cmd/cond/fail_if.h"
#include "libcore/trace/tracer.h"
#include "libcore/verbs/names.h"

#define DETAIL_MAX 200

struct tracing_options {
	bool failed;
	const char *transport; /* or NULL */
	uint64_t ring_size;    /* or 0 */
};

/* Follows the job, if one has been started. Returns a status. */
int tracing_open(struct rt_tracer **tracer, struct rt_host *host, const struct options *options,
		 const struct tracing_options *own, struct conditions *conditions);
/* Such as "ENOMEM". */
const char *errno_name(int number, char *text, size_t size);
