#include "cmd/proc/orphans.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "cmd/cli/log.h"
#include "cmd/proc/shared_state.h"
#include "libcore/device/sysfs.h"

struct pid_list {
	pid_t *all;
	size_t count;
};

/* Our own processes, and those that a shell left us when it ran us, as for 2> >(tee log). */
static struct pid_list excluded;
static int first_error;

static bool contains(const struct pid_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->all[i] == pid)
			return true;
	return false;
}

/* Unlike a walk through /proc, this file also shows the processes that `hidepid` hides. */
static int list_children(struct pid_list *list)
{
	FILE *file = fopen("/proc/thread-self/children", "re");
	char word[16];
	int err = 0;

	list->count = 0;
	if (!file)
		return rt_errno();
	while (!err && fscanf(file, "%15s", word) == 1) {
		void *grown = list->all;

		err = rt_grow(&grown, list->count, sizeof(*list->all));
		list->all = grown;
		if (!err)
			list->all[list->count++] = (pid_t)strtol(word, NULL, 10);
	}
	if (ferror(file))
		err = -EIO;
	fclose(file);
	return err;
}

void orphans_exclude_children(void)
{
	if (!first_error)
		first_error = list_children(&excluded);
}

void orphans_adopt(void)
{
	first_error = prctl(PR_SET_CHILD_SUBREAPER, 1) ? rt_errno() : 0;
	orphans_exclude_children();
}

pid_t orphans_find(void)
{
	static struct pid_list children;
	int err = first_error ? first_error : list_children(&children);

	if (err)
		return err;
	/* The pid of a child that has been reaped may be given to a process of the job. */
	for (size_t i = 0; i < excluded.count; i++)
		if (!contains(&children, excluded.all[i]))
			excluded.all[i] = 0;
	for (size_t i = 0; i < children.count; i++)
		if (!contains(&excluded, children.all[i]))
			return children.all[i];
	return 0;
}

bool orphans_include(pid_t pid)
{
	while (pid > 1 && !contains(&excluded, pid)) {
		char path[32], text[512];
		const char *after_name;

		/* The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything. */
		snprintf(path, sizeof(path), "/proc/%d/stat", pid);
		rt_read_text(AT_FDCWD, path, text, sizeof(text));
		after_name = strrchr(text, ')');
		if (!after_name || strlen(after_name) < strlen(") S 1"))
			return false;
		pid = (pid_t)strtol(after_name + strlen(") S "), NULL, 10);
		if (pid == shared_state->supervisor)
			return true;
	}
	return false;
}
