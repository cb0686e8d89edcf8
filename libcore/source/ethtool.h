/* A network device's own statistics, which is where RoCE's pause frames are counted. */
#pragma once

#include "libcore/util/base.h"

struct rt_ethtool;

typedef int rt_ethtool_fn(void *context, const char *name, uint64_t value);

int rt_ethtool_open(struct rt_ethtool **ethtool, unsigned ifindex);
void rt_ethtool_close(struct rt_ethtool *ethtool);
/*
 * Goes through the statistics about pause and priority flow control. Without `values` they are
 * given as 0, and the card is not asked. Either way this takes the kernel's RTNL lock.
 */
int rt_ethtool_pause(struct rt_ethtool *ethtool, bool values, rt_ethtool_fn *fn, void *context);
/* Whether a name is one of those. */
bool rt_ethtool_gives(const char *name);
