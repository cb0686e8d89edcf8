/* The memory through which the supervisor, the worker and the held child talk to each other. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "libcore/util/base.h"

enum child_order {
	CHILD_HELD,
	CHILD_RELEASED,
	CHILD_CANCELLED,
};

/* A process that changes a field sends SIGCHLD to the process that waits for the change. */
struct shared_state {
	pid_t supervisor; /* 0 if this command runs in a single process */

	/* Written by the worker. */
	_Atomic enum child_order child_order;
	_Atomic uint32_t worker_reported;
	_Atomic int worker_status; /* in the form that waitpid() gives */

	/* Written by the supervisor. */
	_Atomic uint32_t child_ended;
	_Atomic bool worker_dismissed;
	_Atomic pid_t orphan; /* see orphans_find() */
};

extern struct shared_state *shared_state;
