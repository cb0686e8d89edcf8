/* The capabilities that BPF needs. These calls exist in a build without BPF too. */
#pragma once

#include "libcore/util/base.h"

/* Whether BPF has any chance: trying without one costs time and fills the audit log. */
bool rt_probe_permitted(bool needs_module_types);
/* Makes the calling thread's permitted capabilities effective, and returns the earlier set. */
uint64_t rt_capabilities_raise(void);
/* Sets the effective set of the calling thread. */
int rt_capabilities_set(uint64_t effective);
