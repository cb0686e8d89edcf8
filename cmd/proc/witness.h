/*
 * A signal does not say whether it was sent to rdmatop alone or to the job as well. Two idle
 * processes find out. One stays in our process group. The other has a group of its own, and so gets
 * only what is sent to every process, as Slurm and systemd do.
 */
#pragma once

#include <sys/types.h>

#include "libcore/util/base.h"

/* A witness that cannot start, or that dies, sees nothing, so every signal is then passed on. */
void witnesses_start(char **command);
void witnesses_stop(void);
/* Tells the module of any child that the supervisor has reaped. */
void witnesses_note_reaped(pid_t pid);
void witnesses_continue(void);
/* Takes note of what the witnesses have seen. They send SIGCHLD when there is something new. */
void witnesses_collect(void);
/* Whether a signal that we got at `received_ns` has reached `job` without our help. */
bool witnesses_saw(int signal, uint64_t received_ns, pid_t job);
