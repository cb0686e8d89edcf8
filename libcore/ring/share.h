/*
 * Lets a job find a memfd through its environment, since launchers close inherited descriptors.
 * The variable holds "PID:FD:NAME". The name is random, so a reused pid leads nowhere.
 */
#pragma once

#include "libcore/util/base.h"

#define RT_MARKS_VARIABLE "RDMATOP_MARKS"
#define RT_SHARE_NAME_MAX 32

/* A name for memfd_create(). */
void rt_share_name(char *name);
/* Sets `variable` so that this process's descendants can find `fd`. */
int rt_share_offer(const char *variable, int fd, const char *name);
/* Returns a new descriptor, -ENOENT if the memfd is gone, or -EACCES if it may not be opened. */
int rt_share_find(const char *variable);
