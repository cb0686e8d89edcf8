/* The command after "--". It keeps its input, output, signals and limits, and we never end it. */
#pragma once

#include <sys/types.h>

#include "cmd/cli/log.h"

/*
 * For the supervisor. The child is forked at the start, so that the tracer can know its pid, and is
 * held back until both the supervisor and the worker have let go of it or the worker has ended.
 * Returns the pid, or -errno.
 */
pid_t child_fork(char **command);
void child_let_go(void);

/* The rest is for the worker. */
pid_t child_pid(void);
/* Gives the child a descriptor under the same number, unless the descriptor is close-on-exec. */
void child_pass_descriptor(int fd);
/* Starts the command, with the variables that the worker has set in its own environment. */
void child_release(void);
/* Keeps the command from starting. Only a mistake in the options is a reason to. */
void child_cancel(void);
/* The end of the command interrupts a wait, as any signal would. */
bool child_running(void);
void child_wait(void);

/* As fail(), for a mistake in the options that only the command's own code can find. */
#define fail_usage(...) (child_cancel(), fail(__VA_ARGS__))
