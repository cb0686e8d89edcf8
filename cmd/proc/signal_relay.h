/* Passes the supervisor's signals on to the job, or to the worker if there is no job. */
#pragma once

#include <signal.h>

#include "libcore/util/base.h"

/* With a `command`, witnesses make sure that a signal which reached `target` is not sent again. */
void relay_open(pid_t target, char **command);
void relay_close(void);
/* Waits for the next signal, and meanwhile sends those that are due. All must be blocked. */
void relay_wait(siginfo_t *info);
void relay_pass_on(const siginfo_t *info);

static inline bool is_stop_signal(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}
