/* Processes of the job that outlive its command, and so do things that we will not see. */
#pragma once

#include <sys/types.h>

#include "cmd/cond/fail_if.h"

struct straggler_ops {
	/* Returns a living process of the job that holds a queue pair, or 0. */
	pid_t (*find_holder)(void *context);
	/* Goes on with monitoring until `deadline`. NULL means to sleep. */
	void (*work)(void *context, uint64_t deadline);
};

/*
 * Call this once the command has ended. A process that is still there a moment later leaves the
 * gates undecided. Without a gate, there is a warning if the process holds a queue pair.
 */
void stragglers_check(struct conditions *conditions, const struct straggler_ops *ops,
		      void *context);
