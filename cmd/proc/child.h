/* The command after "--". It keeps its input, output, signals and limits, and we never end it. */
#pragma once

#include <sys/types.h>

#include "libcore/util/base.h"

/* Forks the one job, and holds it back until child_release(). Returns a status. */
int child_start(char **command);
void child_release(void);
pid_t child_pid(void);
/* Its end interrupts a wait, as any signal would. */
bool child_running(void);
void child_wait(void);
/* Waits for the job, if it was released. Its failure wins, and our 1 to 3 become 121 to 123. */
int child_status(int own);

/* Before child_start(): a process of the job whose parent ends is to become our child, not init's.
 */
void child_adopt_orphans(void);
/* 0, or the -errno for which that could not be arranged. */
int child_adoption_error(void);
/* After the job has ended: whether any process that it started is still alive. */
bool child_has_orphans(void);
/* Then one of those, or 0 if /proc shows none. */
pid_t child_find_orphan(void);
/* Whether a process exists and descends from the job. */
bool child_includes(pid_t pid);
