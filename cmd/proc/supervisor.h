/*
 * A thread that waits for a hung card cannot be killed, and its process cannot end. So the process
 * that the user started only supervises: a worker reads the devices, and the supervisor exits as
 * soon as the worker has reported its status. The supervisor is also the parent of the command
 * after "--", whose status therefore survives whatever happens to the worker.
 */
#pragma once

#include "libcore/util/base.h"

/* With a command after "--", our own statuses 1 to 3 become 121 to 123. */
#define OWN_STATUS_BASE 120

/*
 * Call it before there are threads. It returns in the worker, and never in the supervisor.
 * `command` may be NULL. See orphans.h for `adopt_orphans`.
 */
void supervisor_start(char **command, bool adopt_orphans);
