#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/owner/resource_query.h"
#include "libcore/util/process_name.h"

#define SLURM_PREFIX "/job_"
#define UID_DIGITS 32
#define UID_LENGTH 36 /* with its dashes */

void rt_job_of_cgroups(const char *cgroups, char *job, size_t size)
{
	const char *at = strstr(cgroups, SLURM_PREFIX);

	job[0] = '\0';
	if (at) {
		at += strlen(SLURM_PREFIX);
		rt_copy(job, MIN(size, strspn(at, "0123456789") + 1), at);
	}
	if (job[0])
		return;
	/* A pod's cgroup is "pod" and its uid, in which systemd turns dashes to underscores. */
	for (at = strstr(cgroups, "kubepods"); at && (at = strstr(at + 1, "pod"));) {
		size_t length = strspn(at + 3, "0123456789abcdef-_");

		if (length < UID_DIGITS)
			continue;
		snprintf(job, size, "%.*s", (int)MIN(length, UID_LENGTH), at + 3);
		for (char *bar = job; (bar = strchr(bar, '_'));)
			*bar = '-';
		return;
	}
}

/* The kernel escapes newlines in the process's name, so the name cannot pass for a label. */
static int64_t status_number(const char *status, const char *label)
{
	const char *at = strstr(status, label);

	return at ? strtoll(at + strlen(label), NULL, 10) : -1;
}

bool rt_owner_of_thread(struct rt_owner *owner, int64_t tid)
{
	int dir = rt_dir_open(AT_FDCWD, "/proc/%lld", (long long)tid);
	struct passwd entry, *found = NULL;
	char text[4096];
	int64_t uid;

	rt_read_text(dir, "status", text, sizeof(text));
	rt_close(&dir);
	*owner = (struct rt_owner){ .pid = status_number(text, "\nTgid:") };
	uid = status_number(text, "\nUid:");
	if (owner->pid < 0)
		return false;
	getpwuid_r((uid_t)uid, &entry, text, sizeof(text), &found);
	if (found)
		RT_COPY(owner->user, found->pw_name);
	else
		snprintf(owner->user, sizeof(owner->user), "%lld", (long long)uid);
	dir = rt_dir_open(AT_FDCWD, "/proc/%lld", (long long)owner->pid);
	rt_read_comm(dir, "comm", owner->comm, sizeof(owner->comm));
	rt_read_text(dir, "cgroup", text, sizeof(text));
	rt_job_of_cgroups(text, owner->job, sizeof(owner->job));
	rt_close(&dir);
	return true;
}
