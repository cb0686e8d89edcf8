#include "cmd/proc/stragglers.h"

#include <stdio.h>

#include "cmd/cli/log.h"
#include "cmd/proc/child.h"
#include "libcore/util/process_name.h"

/* Helpers such as Python's resource tracker end only when they see that their parent has. */
#define GRACE_NS RT_SEC
#define RECHECK_NS (10 * RT_MS)

static bool outlast_grace(const struct straggler_ops *ops, void *context)
{
	for (uint64_t end = rt_now() + GRACE_NS; child_has_orphans();) {
		uint64_t now = rt_now();

		if (now >= end)
			return true;
		if (ops->work)
			ops->work(context, now + RECHECK_NS);
		else
			rt_sleep_until(now + RECHECK_NS);
	}
	return false;
}

static void name_process(pid_t pid, char *name, size_t size)
{
	char path[32], comm[16];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	rt_read_comm(AT_FDCWD, path, comm, sizeof(comm));
	if (pid)
		snprintf(name, size, "process %d (%s)", pid, *comm ? comm : "?");
	else
		rt_copy(name, size, "a process that /proc does not show");
}

void stragglers_check(struct conditions *conditions, const struct straggler_ops *ops, void *context)
{
	int err = child_adoption_error();
	char name[64];
	pid_t holder;

	if (err && conditions->n_gates)
		conditions_undecided(conditions,
				     "cannot tell whether a process outlives the command: %s",
				     strerror(-err));
	if (err || !child_has_orphans() || (!conditions->n_gates && !ops->find_holder(context)) ||
	    !outlast_grace(ops, context))
		return;
	holder = ops->find_holder(context);
	name_process(holder ? holder : child_find_orphan(), name, sizeof(name));
	if (conditions->n_gates)
		conditions_undecided(
			conditions,
			"%s outlives the command, and what it does later cannot be judged; make the command wait for it",
			name);
	else if (holder)
		log_warn(
			"%s outlives the command and holds a queue pair; what it does later is not seen",
			name);
}
