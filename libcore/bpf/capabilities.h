/* The capabilities that BPF needs. These calls exist in a build without BPF too. */
#pragma once

#include "libcore/util/base.h"

enum rt_probe_needs {
	RT_NEEDS_KPROBES,
	RT_NEEDS_MODULE_TYPES
};

/* Whether we have the capabilities. Trying without them costs time and fills the audit log. */
bool rt_probe_permitted(enum rt_probe_needs needs);
/* Makes the calling thread's permitted capabilities effective, and returns the earlier set. */
uint64_t rt_capabilities_raise(void);
/* Sets the effective set of the calling thread. */
int rt_capabilities_set(uint64_t effective);
