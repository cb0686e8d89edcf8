#include "cmd/proc/stragglers.h"

#include <stdio.h>

#include "cmd/cli/log.h"
#include "cmd/proc/shared_state.h"
#include "libcore/util/process_name.h"

/* Helpers such as Python's resource tracker end only when they see that their parent has. */
#define GRACE_NS RT_SEC
#define RECHECK_NS (10 * RT_MS)

/* Returns an orphan that is still there after GRACE_NS, or else 0 or -errno as orphans_find(). */
static pid_t outlast_grace(const struct straggler_ops *ops, void *context)
{
	for (uint64_t end = rt_now() + GRACE_NS;;) {
		pid_t orphan = shared_state->orphan;
		uint64_t now = rt_now();

		if (orphan <= 0 || now >= end)
			return orphan;
		if (ops->work)
			ops->work(context, now + RECHECK_NS);
		else
			rt_sleep_until(now + RECHECK_NS);
	}
}

static void name_process(pid_t pid, char *name, size_t size)
{
	char path[32], comm[16];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	rt_read_comm(AT_FDCWD, path, comm, sizeof(comm));
	snprintf(name, size, "process %d (%s)", pid, *comm ? comm : "?");
}

void stragglers_check(struct conditions *conditions, const struct straggler_ops *ops, void *context)
{
	char name[64];
	pid_t orphan, holder;

	if (!shared_state->orphan || (!conditions->n_gates && !ops->find_holder(context)))
		return;
	orphan = outlast_grace(ops, context);
	if (orphan < 0 && conditions->n_gates)
		conditions_undecided(conditions,
				     "cannot tell whether a process outlives the command: %s",
				     strerror(-orphan));
	if (orphan <= 0)
		return;
	holder = ops->find_holder(context);
	name_process(holder ? holder : orphan, name, sizeof(name));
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
