/* The command after "--". It keeps its input, output, signals and limits, and we never end it. */
#pragma once

#include <sys/types.h>

#include "libcore/base.h"

/* Forks the one job, and holds it back until job_release(). Returns a status. */
int job_start(char **command);
void job_release(void);
pid_t job_pid(void);
/* Its end interrupts a wait, as any signal would. */
bool job_running(void);
void job_wait(void);
/* Waits for the job, if it was released. Its failure wins, and our 1 to 3 become 121 to 123. */
int job_status(int own);
