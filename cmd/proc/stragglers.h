/* Processes of the job that outlive its command, and so do things that we will not see. */
#pragma once

#include <sys/types.h>

#include "cmd/cond/conditions.h"

struct straggler_ops {
	/* Returns a living process of the job that holds a queue pair, or 0. */
	pid_t (*find_holder)(void *context);
	/* Goes on with the command's work until `deadline`. NULL means to sleep. */
	void (*work)(void *context, uint64_t deadline);
};

/*
 * Once the job has ended, gives such processes a moment to end too. One that stays leaves the gates
 * undecided. Without a gate, one that holds a queue pair gets a warning.
 */
void stragglers_check(struct conditions *conditions, const struct straggler_ops *ops,
		      void *context);
