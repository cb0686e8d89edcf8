#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "libcore/owner/resource_query.h"
#include "libcore/util/process_name.h"

#define SLURM_PREFIX "/job_"
#define SLURM_STEP "/step_"
#define SLUID_DIGITS 13
#define UID_DIGITS 32
#define UID_LENGTH 36 /* with its dashes */

/* From 26.05 Slurm names a job's cgroup by its SLUID, which is "s" and a number in base 32. */
static bool find_slurm_job(const char *cgroups, char *job, size_t size)
{
	const char *at = strstr(cgroups, SLURM_PREFIX);

	if (at) {
		at += strlen(SLURM_PREFIX);
		rt_copy(job, MIN(size, strspn(at, "0123456789") + 1), at);
	}
	for (at = cgroups; !job[0] && (at = strstr(at, "/s")); at++)
		if (strspn(at + 2, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_DIGITS &&
		    strncmp(at + 2 + SLUID_DIGITS, SLURM_STEP, strlen(SLURM_STEP)) == 0)
			snprintf(job, size, "%.*s", 1 + SLUID_DIGITS, at + 1);
	return job[0];
}

/*
 * A pod's cgroup is "pod" and its uid, in which systemd turns dashes to underscores. From inside
 * another pod's cgroup namespace, ".." stands for the "kubepods" above it.
 */
static void find_pod(const char *cgroups, char *job, size_t size)
{
	const char *at = strstr(cgroups, "kubepods");

	for (at = at ? at : strstr(cgroups, "/../"); at && (at = strstr(at + 1, "pod"));) {
		size_t length = strspn(at + 3, "0123456789abcdef-_");

		if ((at[-1] != '/' && at[-1] != '-') || length < UID_DIGITS)
			continue;
		snprintf(job, size, "%.*s", (int)MIN(length, UID_LENGTH), at + 3);
		for (char *bar = job; (bar = strchr(bar, '_'));)
			*bar = '-';
		return;
	}
}

void rt_job_of_cgroups(const char *cgroups, char *job, size_t size)
{
	job[0] = '\0';
	if (!find_slurm_job(cgroups, job, size))
		find_pod(cgroups, job, size);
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
