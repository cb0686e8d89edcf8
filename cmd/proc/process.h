/* What rdmatop changes about its own processes, and puts back for a command that it runs. */
#pragma once

#include <signal.h>

#include "libcore/util/base.h"

enum worker_kind {
	WORKER_ALONE,
	WORKER_BESIDE_JOB, /* signals are meant for the job, so the worker blocks them */
};

/* Refuses setuid, lowers file capabilities, and calls process_ignore_write_signals(). */
int process_prepare(void);
/* Makes a failed write an error rather than a signal. */
void process_ignore_write_signals(void);
/* As sigaction(), but remembers the action that we inherited. */
void process_set_signal(int signal, const struct sigaction *action);
bool process_was_ignoring(int signal);
/* Takes the signal's default action now. It returns after a stop, or if we are pid 1. */
void process_raise_default(int signal);
/* These put back what we inherited. process_restore_signals() includes the mask. */
void process_restore_mask(void);
void process_restore_signals(void);
void process_restore_limits(void);

/* Blocks all signals, and maps `shared_state`. Returns 0 or -errno. */
int process_become_supervisor(void);
/* Zeroed memory that stays shared after a fork, or NULL. */
void *process_map_shared(size_t size);
/* As fork(), but returns -errno, and the new process is killed when the supervisor ends. */
pid_t process_fork_helper(void);
void process_become_worker(enum worker_kind kind);
void process_wake_supervisor(void);

/* From now on SIGINT, SIGTERM and SIGHUP only ask to stop. A second of the same kind kills. */
void process_catch_stop(void);
bool process_stopping(void);

/* A device still holds a thread of ours, so the supervisor must not wait for us to end. */
void process_note_stuck(void);
_Noreturn void process_exit(int status);
