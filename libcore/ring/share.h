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
int rt_share_offer(const char *variable, int fd, const char *name);
/* A new descriptor; -ENOENT if nothing is on offer any more, or -EACCES if it is out of reach. */
int rt_share_find(const char *variable);
