/* The command after "--". It keeps its input, output, signals and limits, and we never end it. */
#pragma once

#include <sys/types.h>

#include "libcore/util/base.h"

/* Forks the one job, and holds it back until job_release(). Returns a status. */
int job_start(char **command);
void job_release(void);
pid_t job_pid(void);
/* Its end interrupts a wait, as any signal would. */
bool job_running(void);
void job_wait(void);
/* Waits for the job, if it was released. Its failure wins, and our 1 to 3 become 121 to 123. */
int job_status(int own);

/* Before job_start(): a process of the job whose parent ends is to become our child, not init's. */
void job_adopt_orphans(void);
/* 0, or the -errno for which that could not be arranged. */
int job_adoption_error(void);
/* After the job has ended: whether any process that it started is still alive. */
bool job_has_orphans(void);
/* Then one of those, or 0 if /proc shows none. */
pid_t job_find_orphan(void);
/* Whether a process exists and descends from the job. */
bool job_includes(pid_t pid);
