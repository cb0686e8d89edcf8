#include "libcore/ring/share.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

#define MEMFD_PREFIX "/memfd:"
#define MIN_NAME_LENGTH 15 /* a shorter prefix of a name could match another job's memfd */

void rt_share_name(char *name)
{
	unsigned long long random;

	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = rt_clock(CLOCK_REALTIME);
	snprintf(name, RT_SHARE_NAME_MAX, "rdmatop-%016llx", random);
}

int rt_share_offer(const char *variable, int fd, const char *name)
{
	char value[RT_SHARE_NAME_MAX + 32];

	if (fd < 0)
		return -EFBIG;
	/* Under file capabilities our /proc is closed to the job, which then inherits the file. */
	if (getauxval(AT_SECURE))
		fcntl(fd, F_SETFD, 0);
	snprintf(value, sizeof(value), "%d:%d:%s", getpid(), fd, name);
	return setenv(variable, value, 1) ? rt_errno() : 0;
}

static int open_if_named(const char *process, const char *fd, const char *name)
{
	char path[64], target[RT_SHARE_NAME_MAX + 32] = "";
	size_t prefix = strlen(MEMFD_PREFIX);
	int opened;

	snprintf(path, sizeof(path), "/proc/%.*s/fd/%.*s", (int)strcspn(process, ":"), process,
		 (int)strcspn(fd, ":"), fd);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return rt_errno();
	if (strncmp(target, MEMFD_PREFIX, prefix) != 0 ||
	    strncmp(target + prefix, name, strlen(name)) != 0)
		return -ENOENT;
	opened = open(path, O_RDWR | O_CLOEXEC);
	return opened < 0 ? rt_errno() : opened;
}

/* Returns what follows "NUMBER:", or NULL. The shim cannot call strtol(), which glibc 2.38 renames.
 */
static const char *after_number(const char *text)
{
	size_t digits = text ? strspn(text, "0123456789") : 0;

	return digits && text[digits] == ':' ? text + digits + 1 : NULL;
}

int rt_share_find(const char *variable)
{
	const char *pid = getauxval(AT_SECURE) ? NULL : getenv(variable);
	const char *fd = after_number(pid), *name = after_number(fd);
	int found, inherited;

	if (!name || strlen(name) < MIN_NAME_LENGTH)
		return -ENOENT;
	found = open_if_named(pid, fd, name);
	inherited = found < 0 ? open_if_named("self", fd, name) : found;
	return inherited >= 0 ? inherited : found;
}
