/*
 * Finds what is left of the job after its command has ended. The supervisor adopts the job's
 * orphans, so every such process descends from a child of the supervisor.
 */
#pragma once

#include <sys/types.h>

#include "libcore/util/base.h"

/* In the supervisor, before it forks. */
void orphans_adopt(void);
/* The supervisor's present children are no orphans of the job. Call it before the job starts. */
void orphans_exclude_children(void);
/* In the supervisor, after it has reaped: an orphan's pid, 0 if there is none, or -errno. */
pid_t orphans_find(void);
/* In the worker: whether a process exists and descends from the job. */
bool orphans_include(pid_t pid);
